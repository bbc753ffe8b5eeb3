-- The best subsets of the landscape $1, and the best one of each size. It needs no analysis.
with candidates as materialized (
    select
        rank,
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

listed as materialized (
    select
        'best' as kind,
        candidates.rank
    from candidates
    where candidates.fitness = (select max(sizes.fitness) from sizes)
    union all
    select
        'best of size' as kind,
        min(candidates.rank) as rank
    from candidates
    inner join sizes on candidates.size = sizes.size and candidates.fitness = sizes.fitness
    group by candidates.size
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
inner join subsets on listed.rank = subsets.rank
where subsets.landscape_id = $1
order by listed.kind, subsets.size, subsets.rank;
