create or replace view search_summary as
with best as (
    select
        landscape_id,
        max(best_fitness) as fitness
    from stored_sizes
    group by landscape_id
)

select
    landscapes.landscape_id,
    landscapes.dataset,
    landscapes.model,
    searches.algorithm,
    searches.n_runs,
    searches.success_probability,
    avg(runs.success::integer) as success_rate,
    count(*) filter (
        where runs.evaluations_to_best <= landscapes.n_features::bigint * landscapes.n_features
    ) / count(*) as success_within_n2,
    avg(runs.evaluations) as mean_evaluations,
    avg(runs.final_fitness) as mean_final_fitness,
    any_value(best.fitness) - avg(runs.final_fitness) as mean_regret
from stored_runs as runs
inner join stored_searches as searches
    on runs.landscape_id = searches.landscape_id and runs.algorithm = searches.algorithm
inner join landscapes on runs.landscape_id = landscapes.landscape_id
left join best on runs.landscape_id = best.landscape_id
group by all;

comment on view search_summary is 'One row per landscape and search algorithm.';
comment on column search_summary.landscape_id is 'Number of the landscape in this file.';
comment on column search_summary.dataset is 'Name of the dataset.';
comment on column search_summary.model is
'Label of the model and its protocol, such as knn or knn-scaled.';
comment on column search_summary.algorithm is 'Name of the search.';
comment on column search_summary.n_runs is 'Seeded runs.';
comment on column search_summary.success_probability is
'Exact chance of evaluating a best subset; for SFS only.';
comment on column search_summary.success_rate is
'Share of the runs that evaluated a subset of best fitness.';
comment on column search_summary.success_within_n2 is
'Share that did so within n squared distinct evaluations.';
comment on column search_summary.mean_evaluations is 'Mean distinct evaluations of a run.';
comment on column search_summary.mean_final_fitness is
'Mean fitness of the subset that a run returned.';
comment on column search_summary.mean_regret is 'The best fitness less that mean.';
