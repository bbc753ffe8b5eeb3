create or replace view feature_interactions as
select
    landscapes.landscape_id,
    landscapes.dataset,
    landscapes.model,
    stored_interactions.* exclude (landscape_id)
from stored_interactions
inner join landscapes on stored_interactions.landscape_id = landscapes.landscape_id;

comment on view feature_interactions is
'One row per landscape and pair of features: synergy or redundancy.';
comment on column feature_interactions.landscape_id is 'Number of the landscape in this file.';
comment on column feature_interactions.dataset is 'Name of the dataset.';
comment on column feature_interactions.model is
'Label of the model and its protocol, such as knn or knn-scaled.';
comment on column feature_interactions.feature_a is 'The feature with the lower bit.';
comment on column feature_interactions.feature_b is 'The feature with the higher bit.';
comment on column feature_interactions.interaction is
'Mean gain from adding both, less each one''s gain. Below 0 is redundancy.';
