-- Among all ordered neighbor pairs a subset appears once per neighbor, so ranking subsets with
-- their degree as weight gives the pairs' ranks without listing the pairs.
create or replace view ruggedness as
with points as (
    select
        *,
        unnest(range(len(scores))) as mask
    from fitness_lists
),

-- An infeasible empty subset is a level without fitness, so it keeps its place in the lists.
levels as (
    select
        landscape_id,
        dataset,
        model,
        scores[mask + 1] as fitness,
        list(mask::integer) as masks,
        sum(
            len(bits) - first_mask * (bit_count(mask) = 1)::integer
        ) filter (where mask >= first_mask)::double as degree
    from points
    group by all
),

ranked as (
    select
        *,
        sum(degree) over (
            partition by landscape_id, dataset, model order by fitness rows unbounded preceding
        ) - degree / 2 as mid_rank
    from levels
),

spread as (
    select
        * exclude (masks),
        unnest(masks) as mask
    from ranked
),

listed as (
    select
        landscape_id,
        dataset,
        model,
        list(mid_rank order by mask) as ranks,
        list(fitness order by mask) as scores,
        bit_count(max(mask)) as n_features,
        min(fitness) < max(fitness) as varies
    from spread
    group by all
),

flips as (
    select
        *,
        1 << unnest(range(n_features)) as flip
    from listed
),

pairs as (
    select
        *,
        unnest(range(len(ranks) // 2)) as pair
    from flips
),

-- A pair's number, with a 0 put in at the flipped bit, is the smaller subset.
ends as (
    select
        *,
        pair + (pair & -flip) as mask,
        ranks[mask + 1] as one_rank,
        ranks[mask + flip + 1] as other_rank,
        scores[mask + 1] as one_score,
        scores[mask + flip + 1] as other_score
    from pairs
),

moments as (
    select
        landscape_id,
        dataset,
        model,
        varies,
        var_pop(one_rank + other_rank) as ranks_along,
        avg((one_rank - other_rank) * (one_rank - other_rank)) as ranks_across,
        var_pop(one_score + other_score) as scores_along,
        avg((one_score - other_score) * (one_score - other_score)) as scores_across
    from ends
    group by all
)

-- Pairs taken in both orders are symmetric about the diagonal, so their correlation follows from
-- their spread along it and across it.
select
    landscape_id,
    dataset,
    model,
    case
        when varies then (ranks_along - ranks_across) / (ranks_along + ranks_across)
    end as ruggedness,
    case
        when varies then (scores_along - scores_across) / (scores_along + scores_across)
    end as autocorrelation
from moments;

comment on view ruggedness is
'One row per complete landscape: how alike neighbors'' fitness is. Live.';
comment on column ruggedness.landscape_id is 'Number of the landscape in this file.';
comment on column ruggedness.dataset is 'Name of the dataset.';
comment on column ruggedness.model is
'Label of the model and its protocol, such as knn or knn-scaled.';
comment on column ruggedness.ruggedness is
'Spearman correlation of neighbors'' fitness. High is smooth.';
comment on column ruggedness.autocorrelation is
'Correlation of fitness one step apart on a long random walk.';
