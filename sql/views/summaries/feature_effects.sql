create or replace view feature_effects as
with features as (
    select
        landscape_id,
        dataset,
        model,
        unnest(range(n_features))::integer as bit,
        unnest(feature_names) as feature
    from landscapes
    where max_features is not null or landscape_id in (select landscape_id from stored_measures)
)

select
    features.*,
    effects.* exclude (landscape_id, bit, feature),
    greatest(bests.best_with, bests.best_without) - bests.best_without as loss_without
from features
inner join feature_bests as bests
    on
        features.landscape_id = bests.landscape_id
        and features.dataset = bests.dataset
        and features.model = bests.model
        and features.bit = bests.bit
left join stored_effects as effects
    on features.landscape_id = effects.landscape_id and features.bit = effects.bit;

comment on view feature_effects is
'One row per analyzed or bounded landscape and feature. A bounded one has only loss_without.';
comment on column feature_effects.landscape_id is 'Number of the landscape in this file.';
comment on column feature_effects.dataset is 'Name of the dataset.';
comment on column feature_effects.model is
'Label of the model and its protocol, such as knn or knn-scaled.';
comment on column feature_effects.bit is 'The feature''s bit in a mask.';
comment on column feature_effects.feature is 'Name of the feature.';
comment on column feature_effects.shapley is
'Exact Shapley value. They sum to the full set''s gain over the empty subset.';
comment on column feature_effects.mean_effect is
'Mean change in fitness from adding it, over all subsets without it.';
comment on column feature_effects.never_matters is
'Whether adding it to a feasible subset never changes fitness.';
comment on column feature_effects.local_optimum_share is
'How often it is in a local optimum, each optimum counting equally.';
comment on column feature_effects.global_optimum_share is
'How often it is in a global optimum, each counting equally.';
comment on column feature_effects.loss_without is
'The best fitness less the best of the subsets that lack it; null if it is the only feature.';
