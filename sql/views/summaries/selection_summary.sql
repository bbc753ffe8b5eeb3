create or replace view selection_summary as
select
    selections.selection_id,
    selections.dataset,
    selections.method,
    selections.objective,
    selections.classifier,
    selections.max_features,
    selections.seed,
    avg(folds.accuracy) as accuracy,
    stddev_samp(folds.accuracy) as accuracy_sd,
    avg(folds.balanced_accuracy) as balanced_accuracy,
    avg(folds.baseline_accuracy) as baseline_accuracy,
    stddev_samp(folds.baseline_accuracy) as baseline_accuracy_sd,
    avg(folds.n_selected) as n_selected,
    stddev_samp(folds.n_selected) as n_selected_sd,
    selections.scoring,
    selections.positive,
    avg(folds.score) as score,
    stddev_samp(folds.score) as score_sd,
    avg(folds.baseline_score) as baseline_score,
    avg(folds.all_features_score) as all_features_score
from selections
left join stored_selection_folds as folds
    on selections.selection_id = folds.selection_id and folds.fold is not null
group by all;

comment on view selection_summary is
'One row per dataset and method, for each objective, limit and seed tried.';
comment on column selection_summary.selection_id is 'Number of the selection in this file.';
comment on column selection_summary.dataset is 'Name of the dataset.';
comment on column selection_summary.method is 'pgss, ss or sfs-forward.';
comment on column selection_summary.objective is
'What the search maximized: cfs, or a model''s cross-validated score.';
comment on column selection_summary.classifier is 'The model scored on held-out rows.';
comment on column selection_summary.max_features is 'Most features allowed.';
comment on column selection_summary.seed is 'Seed of the search''s random draws.';
comment on column selection_summary.balanced_accuracy is
'Mean held-out balanced accuracy over the outer folds.';
comment on column selection_summary.baseline_accuracy is
'Mean held-out accuracy with all features.';
comment on column selection_summary.accuracy is
'Mean held-out accuracy over the outer folds, from 0 to 1; null for regression.';
comment on column selection_summary.accuracy_sd is 'Its standard deviation over the folds.';
comment on column selection_summary.baseline_accuracy_sd is
'Standard deviation of the baseline over the folds.';
comment on column selection_summary.n_selected is 'Mean number of features chosen in a fold.';
comment on column selection_summary.n_selected_sd is 'Its standard deviation over the folds.';
comment on column selection_summary.scoring is 'What the scores measure, such as roc_auc.';
comment on column selection_summary.positive is 'The class that counts as positive, if one does.';
comment on column selection_summary.score is
'Mean held-out score of the chosen features over the outer folds.';
comment on column selection_summary.score_sd is 'Standard deviation of that score over the folds.';
comment on column selection_summary.baseline_score is
'Mean held-out score of a constant prediction.';
comment on column selection_summary.all_features_score is 'Mean held-out score with all features.';
