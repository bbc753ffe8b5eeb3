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
    stddev_samp(folds.n_selected) as n_selected_sd
from stored_selection_folds as folds
inner join selections on folds.selection_id = selections.selection_id
where folds.fold is not null
group by all;

comment on view selection_summary is
'One row per dataset and method, for each objective, limit and seed tried.';
comment on column selection_summary.accuracy is
'Mean held-out accuracy over the outer folds, from 0 to 1; for regression, R squared.';
comment on column selection_summary.accuracy_sd is 'Its standard deviation over the folds.';
comment on column selection_summary.baseline_accuracy_sd is
'Standard deviation of the baseline over the folds.';
comment on column selection_summary.n_selected is 'Mean number of features chosen in a fold.';
comment on column selection_summary.n_selected_sd is 'Its standard deviation over the folds.';
