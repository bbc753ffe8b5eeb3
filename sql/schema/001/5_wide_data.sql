-- What `select` and `sample` save.

create table selections (
    selection_id integer not null,
    dataset varchar not null,
    method varchar not null,
    objective varchar not null,
    classifier varchar not null,
    scoring varchar not null,
    max_features integer,
    seed bigint not null,
    digest varchar not null,
    request varchar not null,
    protocol varchar not null,
    folds_digest varchar not null,
    environment varchar not null
);
comment on table selections is 'One row per run of select with one method.';
comment on column selections.selection_id is 'Number of the selection in this file.';
comment on column selections.method is 'pgss, ss or sfs-forward.';
comment on column selections.objective is
'What the search maximized: cfs, or a model''s cross-validated score.';
comment on column selections.classifier is 'The model scored on held-out rows.';
comment on column selections.max_features is 'Most features allowed.';
comment on column selections.request is 'The method, objective, limit and seed, as JSON.';

create table stored_selection_folds (
    selection_id integer not null,
    fold integer,
    n_selected integer not null,
    merit double,
    evaluations bigint not null,
    accuracy double,
    balanced_accuracy double,
    baseline_accuracy double
);
comment on table stored_selection_folds is
'One row per selection and outer fold, and one for all rows.';
comment on column stored_selection_folds.fold is
'Number of the outer fold; null for the selection on all rows.';
comment on column stored_selection_folds.n_selected is 'Features chosen.';
comment on column stored_selection_folds.merit is 'The objective''s value for them.';
comment on column stored_selection_folds.accuracy is
'Held-out accuracy, from 0 to 1; for regression, R squared.';
comment on column stored_selection_folds.balanced_accuracy is 'Held-out balanced accuracy.';
comment on column stored_selection_folds.baseline_accuracy is
'Held-out accuracy with all features.';

create table stored_selected (
    selection_id integer not null,
    fold integer,
    position integer not null,
    feature varchar not null,
    relevance double
);
comment on table stored_selected is 'One row per selection, fold and chosen feature.';
comment on column stored_selected.fold is
'Number of the outer fold; null for the selection on all rows.';
comment on column stored_selected.relevance is
'Symmetrical uncertainty of the feature with the class.';

create table stored_groups (
    selection_id integer not null,
    predominant varchar not null,
    feature varchar not null,
    uncertainty double not null,
    relevance double not null
);
comment on table stored_groups is
'One row per selection, predominant feature and member, on all rows.';
comment on column stored_groups.predominant is
'The feature that leads the group. It is its own first member.';
comment on column stored_groups.uncertainty is
'Symmetrical uncertainty of the member with the predominant feature.';

create table stored_traces (
    selection_id integer not null,
    fold integer,
    step integer not null,
    evaluations bigint not null,
    merit double not null
);
comment on table stored_traces is 'One row per selection, fold and step of the search.';
comment on column stored_traces.fold is
'Number of the outer fold; null for the selection on all rows.';
comment on column stored_traces.step is 'Number of the point: a new best, or the end of a round.';
comment on column stored_traces.merit is 'Best value of the objective so far.';

create table samples (
    sample_id integer not null,
    dataset varchar not null,
    model varchar not null,
    n_features integer not null,
    budget integer not null,
    seed bigint not null,
    n_scored integer not null,
    digest varchar not null,
    scoring varchar not null,
    protocol varchar not null,
    folds_digest varchar,
    environment varchar not null
);
comment on table samples is 'One row per sample of a landscape that was not enumerated.';
comment on column samples.sample_id is 'Number of the sample in this file.';
comment on column samples.budget is 'Most subsets that could be scored.';
comment on column samples.n_scored is 'Distinct subsets scored.';

create table stored_sampled_subsets (
    sample_id integer not null,
    bits varchar not null,
    fitness double not null
);
comment on table stored_sampled_subsets is 'One row per sample and scored subset.';
comment on column stored_sampled_subsets.bits is
'The subset: a 1 or a 0 for each feature, the first feature first.';

create table stored_estimates (
    sample_id integer not null,
    measure varchar not null,
    estimate double,
    low double,
    high double
);
comment on table stored_estimates is 'One row per sample and estimated measure.';
comment on column stored_estimates.measure is 'neutrality, ruggedness or n_local_optima.';
comment on column stored_estimates.estimate is 'The estimate; not an exact value.';
comment on column stored_estimates.low is 'Lower end of its 95% confidence interval.';
comment on column stored_estimates.high is
'Upper end of that interval; null where the sample cannot bound it.';

create table stored_sampled_optima (
    sample_id integer not null,
    optimum_id integer not null,
    features varchar[] not null,
    fitness double not null,
    hits integer not null
);
comment on table stored_sampled_optima is 'One row per sample and local optimum found.';
comment on column stored_sampled_optima.optimum_id is 'Number of the optimum in its sample.';
comment on column stored_sampled_optima.hits is 'Climbs that ended in it.';

create table stored_sampled_edges (
    sample_id integer not null,
    source integer not null,
    target integer not null,
    weight double not null
);
comment on table stored_sampled_edges is 'One row per sample and observed LON edge.';
comment on column stored_sampled_edges.weight is
'Share of the sampled two-bit flips whose climb ended in the target.';
