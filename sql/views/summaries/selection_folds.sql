create or replace view selection_folds as
select
    selections.selection_id,
    selections.dataset,
    selections.method,
    stored_selection_folds.* exclude (selection_id)
from stored_selection_folds
inner join selections on stored_selection_folds.selection_id = selections.selection_id;

comment on view selection_folds is 'One row per selection and outer fold, and one for all rows.';
comment on column selection_folds.selection_id is 'Number of the selection in this file.';
comment on column selection_folds.dataset is 'Name of the dataset.';
comment on column selection_folds.method is 'pgss, ss or sfs-forward.';
comment on column selection_folds.n_selected is 'Features chosen.';
comment on column selection_folds.merit is 'The objective''s value for them.';
comment on column selection_folds.evaluations is 'Subsets that the search evaluated.';
comment on column selection_folds.accuracy is
'Held-out accuracy, from 0 to 1; null for regression.';
comment on column selection_folds.balanced_accuracy is 'Held-out balanced accuracy.';
comment on column selection_folds.baseline_accuracy is 'Held-out accuracy with all features.';
comment on column selection_folds.fold is
'Number of the outer fold; null for the selection on all rows.';
comment on column selection_folds.n_candidates is 'Features that were left to the search.';
comment on column selection_folds.score is 'Held-out score of the chosen features.';
comment on column selection_folds.baseline_score is 'Held-out score of a constant prediction.';
comment on column selection_folds.all_features_score is 'Held-out score with all features.';
