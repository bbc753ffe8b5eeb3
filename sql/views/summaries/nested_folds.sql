create or replace view nested_folds as
select
    landscapes.landscape_id,
    landscapes.dataset,
    landscapes.model,
    stored_nested_folds.* exclude (landscape_id)
from stored_nested_folds
inner join landscapes on stored_nested_folds.landscape_id = landscapes.landscape_id;

comment on view nested_folds is 'One row per landscape and outer fold of its nested estimate.';
comment on column nested_folds.landscape_id is 'Number of the landscape in this file.';
comment on column nested_folds.dataset is 'Name of the dataset.';
comment on column nested_folds.model is
'Label of the model and its protocol, such as knn or knn-scaled.';
comment on column nested_folds.fold is 'Number of the outer fold, from 0.';
comment on column nested_folds.features is 'The subset chosen on this fold''s training rows.';
comment on column nested_folds.inner_fitness is
'Best fitness of the landscape of this fold''s training rows.';
comment on column nested_folds.held_out_score is
'Score of that best subset on this fold''s test rows.';
comment on column nested_folds.all_features_score is
'Score of all the landscape''s features on those rows.';
