-- Every improvement of every run on the landscapes $1, with the evaluations that the run spent.
select
    traces.landscape_id,
    traces.dataset || ' / ' || traces.model as title,
    landscapes.n_features,
    traces.algorithm || coalesce(', budget ' || traces.budget, '') as search,
    traces.run,
    traces.evaluations,
    traces.best_fitness,
    runs.evaluations as spent
from search_traces as traces
inner join landscapes on traces.landscape_id = landscapes.landscape_id
inner join stored_runs as runs
    on
        traces.landscape_id = runs.landscape_id
        and traces.algorithm = runs.algorithm
        and traces.budget is not distinct from runs.budget
        and traces.run = runs.run
where list_contains($1::integer[], traces.landscape_id)
order by all;
