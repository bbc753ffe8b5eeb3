create or replace view search_runs as
select
    landscapes.landscape_id,
    landscapes.dataset,
    landscapes.model,
    stored_runs.* exclude (landscape_id)
from stored_runs
inner join landscapes on stored_runs.landscape_id = landscapes.landscape_id;

comment on view search_runs is 'One row per run of a search replayed on a landscape.';
comment on column search_runs.landscape_id is 'Number of the landscape in this file.';
comment on column search_runs.dataset is 'Name of the dataset.';
comment on column search_runs.model is
'Label of the model and its protocol, such as knn or knn-scaled.';
comment on column search_runs.algorithm is 'Name of the search.';
comment on column search_runs.run is 'Number of the run, from 0.';
comment on column search_runs.final_mask is 'The subset that the run returned.';
comment on column search_runs.final_fitness is
'Its fitness; null if the search had no feature to work with.';
comment on column search_runs.evaluations is 'Evaluations spent.';
comment on column search_runs.evaluations_to_best is
'Evaluations up to the first of a best subset.';
comment on column search_runs.success is 'Whether the run evaluated a subset of best fitness.';
comment on column search_runs.budget is 'Most evaluations of a run; null if none was set.';
