-- Selections report the score that was asked for.

alter table selections add column positive varchar;
comment on column selections.positive is 'The class that counts as positive, if one does.';
alter table selections add column decisions varchar[];
comment on column selections.decisions is 'What the defaults decided, a sentence each.';
comment on column selections.request is
'The method, objective, limit, seed, shortlist and budget, as JSON.';

alter table samples add column empty_fitness double;
comment on column samples.empty_fitness is 'Score of a constant prediction on the same folds.';
alter table samples add column positive varchar;
comment on column samples.positive is 'The class that counts as positive, if one does.';
alter table samples add column decisions varchar[];
comment on column samples.decisions is 'What the defaults decided, a sentence each.';

alter table stored_selection_folds add column n_candidates integer;
alter table stored_selection_folds add column score double;
alter table stored_selection_folds add column baseline_score double;
alter table stored_selection_folds add column all_features_score double;
comment on column stored_selection_folds.n_candidates is 'Features that were left to the search.';
comment on column stored_selection_folds.score is 'Held-out score of the chosen features.';
comment on column stored_selection_folds.baseline_score is
'Held-out score of a constant prediction.';
comment on column stored_selection_folds.all_features_score is 'Held-out score with all features.';
comment on column stored_selection_folds.accuracy is 'Held-out accuracy; null for regression.';

-- Format 1 kept R squared in the accuracy columns. Only classes have a balanced accuracy.
update stored_selection_folds set
    score = accuracy,
    all_features_score = baseline_accuracy,
    accuracy = if(balanced_accuracy is null, null, accuracy),
    baseline_accuracy = if(balanced_accuracy is null, null, baseline_accuracy);
