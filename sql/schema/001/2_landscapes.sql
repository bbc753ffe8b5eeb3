create table landscapes (
    landscape_id integer not null,
    dataset varchar not null,
    model varchar not null,
    digest varchar not null,
    feature_names varchar[] not null,
    kept varchar[] not null,
    n_features integer not null,
    n_subsets integer not null,
    scoring varchar not null,
    score_unit double not null,
    protocol varchar not null,
    layout_digest varchar not null,
    folds_digest varchar,
    empty_fitness double,
    best_mask integer,
    best_fold_scores double[],
    finished boolean not null
);
comment on table landscapes is
'One row per landscape: a dataset scored by one model under one protocol.';
comment on column landscapes.landscape_id is 'Number of the landscape in this file.';
comment on column landscapes.model is
'Label of the model and its protocol, such as knn or knn-scaled.';
comment on column landscapes.feature_names is
'The feature that each bit of a mask stands for, lowest bit first.';
comment on column landscapes.kept is 'Features that are in every subset and have no bit.';
comment on column landscapes.n_features is 'Bits in a mask.';
comment on column landscapes.n_subsets is
'Feasible subsets: all but the empty one, which counts if kept has features.';
comment on column landscapes.scoring is 'What fitness measures, such as accuracy.';
comment on column landscapes.score_unit is 'Fitness is rounded to 1e-9 of this power of ten.';
comment on column landscapes.protocol is
'The model, its parameters, runs, scaling, folds and scorer, as JSON.';
comment on column landscapes.layout_digest is 'Hash of the columns that each bit switches.';
comment on column landscapes.folds_digest is
'Hash of the rows in each fold; null for a filter, which has no folds.';
comment on column landscapes.empty_fitness is
'Score of a constant prediction, which stands for the empty subset.';
comment on column landscapes.best_mask is
'The smallest subset of best fitness, then the lowest mask.';
comment on column landscapes.best_fold_scores is 'Its score on each fold, averaged over runs.';
comment on column landscapes.finished is 'Whether every subset is stored.';

create table fitness (
    landscape_id integer not null,
    mask integer not null,
    fitness double not null
);
comment on table fitness is 'One row per scored subset.';
comment on column fitness.mask is 'The subset: bit i is set if feature i is in it.';
comment on column fitness.fitness is 'The subset''s mean cross-validated score. Higher is better.';

create table chunks (
    landscape_id integer not null,
    first_mask integer not null,
    last_mask integer not null,
    engine varchar not null,
    n_unconverged integer not null,
    seconds double not null,
    environment varchar not null,
    libraries varchar not null
);
comment on table chunks is 'One row per range of masks stored: the ledger that a run resumes from.';
comment on column chunks.first_mask is 'Lowest mask of the range.';
comment on column chunks.last_mask is 'Highest mask of the range.';
comment on column chunks.engine is 'What scored it: an engine''s name, sklearn or import.';
comment on column chunks.n_unconverged is 'Fits whose solver stopped at its iteration limit.';
comment on column chunks.seconds is 'Computing time, summed over workers.';
comment on column chunks.environment is 'The scikit-learn version and the platform.';
comment on column chunks.libraries is 'Versions of Python and the other libraries.';
