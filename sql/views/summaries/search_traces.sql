create or replace view search_traces as
select
    landscapes.landscape_id,
    landscapes.dataset,
    landscapes.model,
    stored_search_traces.* exclude (landscape_id)
from stored_search_traces
inner join landscapes on stored_search_traces.landscape_id = landscapes.landscape_id;

comment on view search_traces is 'One row per improvement in a run of a search.';
comment on column search_traces.landscape_id is 'Number of the landscape in this file.';
comment on column search_traces.dataset is 'Name of the dataset.';
comment on column search_traces.model is
'Label of the model and its protocol, such as knn or knn-scaled.';
comment on column search_traces.algorithm is 'Name of the search.';
comment on column search_traces.budget is 'Most evaluations of a run; null if none was set.';
comment on column search_traces.run is 'Number of the run, from 0.';
comment on column search_traces.evaluations is 'Evaluations so far, this one included.';
comment on column search_traces.best_fitness is 'The new best fitness.';
