create or replace view search_hits as
with goals as (
    select
        searches.landscape_id,
        searches.algorithm,
        searches.budget,
        gaps.gap,
        searches.best_fitness - gaps.gap * (searches.best_fitness - searches.mean_fitness) as target
    from stored_searches as searches
    cross join unnest([1, 0.5, 0.2, 0.1, 0.05, 0.02, 0.01, 0]::double[]) as gaps (gap)
    where searches.mean_fitness is not null
)

select
    runs.landscape_id,
    runs.dataset,
    runs.model,
    runs.algorithm,
    runs.budget,
    runs.run,
    goals.gap,
    goals.target,
    runs.evaluations as spent,
    min(traces.evaluations) filter (where traces.best_fitness >= goals.target) as evaluations
from search_runs as runs
inner join goals
    on
        runs.landscape_id = goals.landscape_id
        and runs.algorithm = goals.algorithm
        and runs.budget is not distinct from goals.budget
left join stored_search_traces as traces
    on
        runs.landscape_id = traces.landscape_id
        and runs.algorithm = traces.algorithm
        and runs.budget is not distinct from traces.budget
        and runs.run = traces.run
group by all;

comment on view search_hits is 'One row per run of a search and each of eight targets.';
comment on column search_hits.landscape_id is 'Number of the landscape in this file.';
comment on column search_hits.dataset is 'Name of the dataset.';
comment on column search_hits.model is
'Label of the model and its protocol, such as knn or knn-scaled.';
comment on column search_hits.algorithm is 'Name of the search.';
comment on column search_hits.budget is 'Most evaluations of a run; null if none was set.';
comment on column search_hits.run is 'Number of the run, from 0.';
comment on column search_hits.gap is
'How far the target is below the best fitness, as a share of the way to the mean.';
comment on column search_hits.target is 'The fitness to reach.';
comment on column search_hits.spent is 'Evaluations of the whole run.';
comment on column search_hits.evaluations is
'Evaluations when the run reached the target; null if it never did.';
