create or replace view feature_effects as
select
    landscapes.landscape_id,
    landscapes.dataset,
    landscapes.model,
    stored_effects.* exclude (landscape_id)
from stored_effects
inner join landscapes on stored_effects.landscape_id = landscapes.landscape_id;

comment on view feature_effects is 'One row per landscape and feature: what the feature is worth.';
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
