create or replace view search_anytime as
with reached as (
    select
        points.*,
        traces.run,
        max(traces.best_fitness) as fitness
    from search_checkpoints as points
    inner join stored_search_traces as traces
        on
            points.landscape_id = traces.landscape_id
            and points.algorithm = traces.algorithm
            and points.budget is not distinct from traces.budget
            and points.evaluations >= traces.evaluations
    group by all
)

select
    reached.* exclude (run, fitness),
    avg(reached.fitness) as mean_fitness,
    quantile_cont(reached.fitness, 0.25) as low,
    quantile_cont(reached.fitness, 0.75) as high,
    avg(searches.best_fitness - reached.fitness) as mean_regret
from reached
inner join stored_searches as searches
    on
        reached.landscape_id = searches.landscape_id
        and reached.algorithm = searches.algorithm
        and reached.budget is not distinct from searches.budget
group by all;

comment on view search_anytime is
'One row per landscape, search, budget and checkpoint: the anytime curve.';
comment on column search_anytime.landscape_id is 'Number of the landscape in this file.';
comment on column search_anytime.dataset is 'Name of the dataset.';
comment on column search_anytime.model is
'Label of the model and its protocol, such as knn or knn-scaled.';
comment on column search_anytime.algorithm is 'Name of the search.';
comment on column search_anytime.budget is 'Most evaluations of a run; null if none was set.';
comment on column search_anytime.evaluations is
'Evaluations allowed so far. A run that has ended keeps its best.';
comment on column search_anytime.mean_fitness is 'Mean, over the runs, of the best fitness so far.';
comment on column search_anytime.low is 'Its lower quartile.';
comment on column search_anytime.high is 'Its upper quartile.';
comment on column search_anytime.mean_regret is 'The landscape''s best fitness less that mean.';
