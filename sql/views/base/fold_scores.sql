create or replace view fold_scores as
select
    subsets.landscape_id,
    subsets.dataset,
    subsets.model,
    subsets.mask,
    subsets.size,
    subsets.features,
    (generate_subscripts(stored.scores, 1) - 1)::integer as fold,
    unnest(stored.scores) as score,
    subsets.fitness,
    subsets.rank
from stored_fold_scores as stored
inner join subsets on stored.landscape_id = subsets.landscape_id and stored.rank = subsets.rank;

comment on view fold_scores is
'One row per subset and fold: all of up to 65,536 subsets, otherwise the best 1,000 of each size.';
comment on column fold_scores.landscape_id is 'Number of the landscape in this file.';
comment on column fold_scores.dataset is 'Name of the dataset.';
comment on column fold_scores.model is
'Label of the model and its protocol, such as knn or knn-scaled.';
comment on column fold_scores.mask is
'The subset: bit i is set if feature i is in it. Null past 63 features.';
comment on column fold_scores.size is 'Features in the subset, kept ones included.';
comment on column fold_scores.features is 'Names of the features in the subset, kept ones first.';
comment on column fold_scores.fold is 'Number of the fold, from 0, as in splits.';
comment on column fold_scores.score is 'The score on that fold''s test rows, averaged over runs.';
comment on column fold_scores.fitness is 'The mean of the subset''s fold scores.';
comment on column fold_scores.rank is 'The subset''s key at any width, as in subsets.';
