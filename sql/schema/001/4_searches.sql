-- What `search` and `assess` save.

create table stored_searches (
    landscape_id integer not null,
    algorithm varchar not null,
    seed bigint not null,
    n_runs integer not null,
    success_probability double
);
comment on table stored_searches is 'One row per landscape and search algorithm replayed on it.';
comment on column stored_searches.algorithm is 'sfs-forward, sfs-backward, ga, ss or pgss.';
comment on column stored_searches.seed is 'Seed of the search''s random draws.';
comment on column stored_searches.n_runs is 'Seeded runs.';
comment on column stored_searches.success_probability is
'Exact chance of evaluating a best subset; for SFS only.';

create table stored_runs (
    landscape_id integer not null,
    algorithm varchar not null,
    run integer not null,
    final_mask integer not null,
    final_fitness double,
    evaluations integer not null,
    evaluations_to_best integer,
    success boolean not null
);
comment on table stored_runs is 'One row per run of a search.';
comment on column stored_runs.run is 'Number of the run, from 0.';
comment on column stored_runs.final_mask is 'The subset that the run returned.';
comment on column stored_runs.final_fitness is
'Its fitness; null if the search had no feature to work with.';
comment on column stored_runs.evaluations is 'Distinct subsets evaluated.';
comment on column stored_runs.evaluations_to_best is
'Distinct subsets evaluated when a best one first was.';
comment on column stored_runs.success is 'Whether the run evaluated a subset of best fitness.';

create table stored_nested_folds (
    landscape_id integer not null,
    fold integer not null,
    features varchar[] not null,
    inner_fitness double,
    held_out_score double not null,
    all_features_score double not null
);
comment on table stored_nested_folds is
'One row per landscape and outer fold of its nested estimate.';
comment on column stored_nested_folds.features is 'Names of the features in the subset.';
comment on column stored_nested_folds.inner_fitness is
'Best fitness of the landscape of this fold''s training rows.';
comment on column stored_nested_folds.held_out_score is
'Score of that best subset on this fold''s test rows.';
comment on column stored_nested_folds.all_features_score is
'Score of all the landscape''s features on those rows.';

create table stored_permutations (
    landscape_id integer not null,
    permutation integer not null,
    best_fitness double
);
comment on table stored_permutations is 'One row per landscape and shuffle of its labels.';
comment on column stored_permutations.permutation is 'Number and seed of the shuffle.';
comment on column stored_permutations.best_fitness is
'Best fitness of the landscape with shuffled labels.';

create table stored_reshuffles (
    landscape_id integer not null,
    reshuffle integer not null,
    features varchar[] not null,
    best_fitness double not null,
    winner_fitness double not null,
    winner_rank integer not null,
    overlap double not null
);
comment on table stored_reshuffles is 'One row per landscape and reshuffle of its folds.';
comment on column stored_reshuffles.reshuffle is 'Number of the reshuffle, from 0.';
comment on column stored_reshuffles.features is 'The best subset under the reshuffled folds.';
comment on column stored_reshuffles.best_fitness is 'Its fitness under them.';
comment on column stored_reshuffles.winner_fitness is
'Fitness of the landscape''s own best subset under them.';
comment on column stored_reshuffles.winner_rank is '1 plus the subsets that beat it under them.';
comment on column stored_reshuffles.overlap is 'Jaccard similarity of the two subsets.';
