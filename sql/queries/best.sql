-- What `best` lists for the landscape $1. It needs no analysis.
with candidates as materialized (
    select
        mask,
        size,
        fitness
    from subsets
    where landscape_id = $1
),

sizes as materialized (
    select
        size,
        max(fitness) as fitness
    from candidates
    group by size
),

threshold as (
    select
        max(sizes.fitness) as best_fitness,
        max(sizes.fitness) - any_value(
            list_stddev_samp(landscapes.best_fold_scores) / sqrt(len(landscapes.best_fold_scores))
        ) as within_one_error
    from sizes
    inner join landscapes on landscapes.landscape_id = $1
),

best_of_size as materialized (
    select
        candidates.size,
        candidates.fitness,
        min(candidates.mask) as mask
    from candidates
    inner join sizes on candidates.size = sizes.size and candidates.fitness = sizes.fitness
    group by all
),

listed as (
    select
        'best' as kind,
        candidates.mask
    from candidates
    inner join threshold on candidates.fitness = threshold.best_fitness
    union all
    select
        'best of size' as kind,
        mask
    from best_of_size
    union all
    select
        'within one SE' as kind,
        arg_min(best_of_size.mask, best_of_size.size) as mask
    from best_of_size
    inner join threshold on best_of_size.fitness >= threshold.within_one_error
)

select
    subsets.dataset,
    subsets.model,
    listed.kind,
    subsets.size,
    subsets.fitness,
    subsets.mask,
    subsets.features
from listed
inner join subsets on listed.mask = subsets.mask
where subsets.landscape_id = $1
order by listed.kind, subsets.size, subsets.mask;
