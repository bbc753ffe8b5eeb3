-- One row per landscape, with the subsets that the explorer knows. Up to 16 features, those are
-- all of them, in mask order. Past that they are listed best first: all of up to 4,000, or else
-- the best of each size, 1,000 a size at most. `cut_sizes` are the sizes that have more.
with spaces as materialized (
    select
        chosen.*,
        landscapes.feature_names,
        landscapes.kept,
        landscapes.n_subsets,
        landscapes.n_features <= 16 as is_whole,
        coalesce(landscapes.max_features, landscapes.n_features) as n_sizes,
        case
            when landscapes.n_subsets <= 4000 then 4000
            else least(1000, 4000 // n_sizes, landscapes.n_best_kept)
        end as per_size,
        hash(landscapes.feature_names, landscapes.kept, n_sizes) as layout
    from chosen
    inner join landscapes on chosen.landscape_id = landscapes.landscape_id
),

whole as (
    select
        subsets.landscape_id,
        list(subsets.fitness order by subsets.mask) as scores
    from subsets
    inner join spaces on subsets.landscape_id = spaces.landscape_id and spaces.is_whole
    group by subsets.landscape_id
),

sizes as (
    select
        subsets.landscape_id,
        subsets.size,
        list_slice(
            min({ 'loss': -subsets.fitness, 'rank': subsets.rank }, 4000), 1, spaces.per_size
        ) as best
    from subsets
    inner join spaces on subsets.landscape_id = spaces.landscape_id and not spaces.is_whole
    group by subsets.landscape_id, subsets.size, spaces.per_size
),

leaders as (
    select
        landscape_id,
        size,
        unnest(best, recursive := true) -- noqa: AL03
    from sizes
),

parts as (
    select
        landscape_id,
        list(-loss order by loss, size, rank) as scores,
        list(rank order by loss, size, rank) as ranks
    from leaders
    group by landscape_id
),

cuts as (
    select
        best_by_size.landscape_id,
        list(best_by_size.size) as cut_sizes
    from best_by_size
    inner join spaces on best_by_size.landscape_id = spaces.landscape_id
    where best_by_size.n_subsets > spaces.per_size
    group by best_by_size.landscape_id
)

select
    spaces.*,
    coalesce(whole.scores, parts.scores) as scores,
    coalesce(parts.ranks, []) as ranks,
    coalesce(cuts.cut_sizes, []) as cut_sizes
from spaces
left join whole on spaces.landscape_id = whole.landscape_id
left join parts on spaces.landscape_id = parts.landscape_id
left join cuts on spaces.landscape_id = cuts.landscape_id
order by spaces.place;
