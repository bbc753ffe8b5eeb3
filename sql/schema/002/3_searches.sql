-- Searches under a budget, users' own among them, and the trace of each run.

alter table stored_searches add column budget bigint;
alter table stored_searches add column best_fitness double;
alter table stored_searches add column mean_fitness double;
comment on table stored_searches is 'One row per landscape, search and budget.';
comment on column stored_searches.algorithm is
'sfs-forward, sfs-backward, ga, ss, pgss, or the name of a user''s function.';
comment on column stored_searches.budget is 'Most evaluations of a run; null if none was set.';
comment on column stored_searches.best_fitness is
'The landscape''s best fitness; null for runs of format 1, which have no traces.';
comment on column stored_searches.mean_fitness is
'The landscape''s mean fitness; null for runs of format 1.';

alter table stored_runs add column budget bigint;
comment on column stored_runs.budget is 'Most evaluations of the run; null if none was set.';
comment on column stored_runs.final_mask is
'The subset that the run returned, or else its best; null past 63 features.';
comment on column stored_runs.evaluations is
'Evaluations spent. A built-in search never evaluates a subset twice.';

create table stored_search_traces (
    landscape_id integer not null,
    algorithm varchar not null,
    budget bigint,
    run integer not null,
    evaluations bigint not null,
    best_fitness double not null
);
comment on table stored_search_traces is 'One row per improvement in a run of a search.';
comment on column stored_search_traces.landscape_id is 'Number of the landscape in this file.';
comment on column stored_search_traces.algorithm is 'Name of the search.';
comment on column stored_search_traces.budget is 'Most evaluations of the run, if any was set.';
comment on column stored_search_traces.run is 'Number of the run, from 0.';
comment on column stored_search_traces.evaluations is 'Evaluations so far, this one included.';
comment on column stored_search_traces.best_fitness is 'The new best fitness.';
