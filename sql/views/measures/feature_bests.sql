create or replace view feature_bests as
-- The best score of each half of a mask first, so that the scores are read once, not once a bit.
with halves as (
    select
        landscapes.landscape_id,
        landscapes.dataset,
        landscapes.model,
        landscapes.n_features,
        fitness.mask & 4095 as low,
        fitness.mask & ~4095 as high,
        max(fitness.fitness) as best
    from complete_landscapes as landscapes
    inner join fitness on landscapes.landscape_id = fitness.landscape_id
    group by
        landscapes.landscape_id,
        landscapes.dataset,
        landscapes.model,
        landscapes.n_features,
        grouping sets (low, high)
),

by_bit as (
    select
        *,
        unnest(
            case when low is null then range(12, n_features) else range(least(n_features, 12)) end
        )::integer as bit
    from halves
)

select
    landscape_id,
    dataset,
    model,
    bit,
    max(best) filter (where (coalesce(low, high) >> bit) & 1 = 1) as best_with,
    max(best) filter (where (coalesce(low, high) >> bit) & 1 = 0) as best_without
from by_bit
group by landscape_id, dataset, model, bit
union all
select
    landscapes.landscape_id,
    landscapes.dataset,
    landscapes.model,
    bests.bit,
    bests.best_with,
    bests.best_without
from stored_feature_bests as bests
inner join landscapes on bests.landscape_id = landscapes.landscape_id
where landscapes.finished;

comment on view feature_bests is
'One row per finished landscape, complete or bounded, and feature: the best with and without it.';
comment on column feature_bests.landscape_id is 'Number of the landscape in this file.';
comment on column feature_bests.dataset is 'Name of the dataset.';
comment on column feature_bests.model is
'Label of the model and its protocol, such as knn or knn-scaled.';
comment on column feature_bests.bit is 'The feature''s place in feature_names, from 0.';
comment on column feature_bests.best_with is 'Best fitness of a subset that has the feature.';
comment on column feature_bests.best_without is
'Best fitness of a subset that lacks it; null if it is the only feature.';
