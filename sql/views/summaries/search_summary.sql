create or replace view search_summary as
with best as (
    select
        landscape_id,
        max(best_fitness) as fitness
    from stored_sizes
    group by landscape_id
),

horizons as (
    select
        hits.*,
        1 + coalesce(hits.budget, landscapes.n_features ** 2) as horizon
    from search_hits as hits
    inner join landscapes on hits.landscape_id = landscapes.landscape_id
),

areas as (
    select
        landscape_id,
        algorithm,
        budget,
        avg(greatest(coalesce(1 - ln(evaluations) / ln(horizon), 0), 0)) as anytime_score
    from horizons
    group by all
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
    avg(coalesce(searches.best_fitness, best.fitness) - runs.final_fitness) as mean_regret,
    searches.budget,
    sum(coalesce(runs.evaluations_to_best, runs.evaluations))
    / nullif(count(runs.evaluations_to_best), 0) as expected_running_time,
    round(any_value(areas.anytime_score), 12) as anytime_score
from stored_runs as runs
inner join stored_searches as searches
    on
        runs.landscape_id = searches.landscape_id
        and runs.algorithm = searches.algorithm
        and runs.budget is not distinct from searches.budget
inner join landscapes on runs.landscape_id = landscapes.landscape_id
left join best on runs.landscape_id = best.landscape_id
left join areas
    on
        runs.landscape_id = areas.landscape_id
        and runs.algorithm = areas.algorithm
        and runs.budget is not distinct from areas.budget
group by all;

comment on view search_summary is 'One row per landscape, search and budget.';
comment on column search_summary.landscape_id is 'Number of the landscape in this file.';
comment on column search_summary.dataset is 'Name of the dataset.';
comment on column search_summary.model is
'Label of the model and its protocol, such as knn or knn-scaled.';
comment on column search_summary.algorithm is 'Name of the search.';
comment on column search_summary.n_runs is 'Seeded runs.';
comment on column search_summary.success_probability is
'Exact chance of evaluating a best subset; for SFS on a complete landscape, without a budget.';
comment on column search_summary.success_rate is
'Share of the runs that evaluated a subset of best fitness.';
comment on column search_summary.success_within_n2 is
'Share that did so within n squared evaluations.';
comment on column search_summary.mean_evaluations is 'Mean evaluations of a run.';
comment on column search_summary.mean_final_fitness is
'Mean fitness of the subset that a run returned.';
comment on column search_summary.mean_regret is 'The best fitness less that mean.';
comment on column search_summary.budget is 'Most evaluations of a run; null if none was set.';
comment on column search_summary.expected_running_time is
'Evaluations to find a best subset, with a restart after each failed run; null if no run did.';
comment on column search_summary.anytime_score is
'Area under the ECDF, from 0 to 1, on a log scale up to the budget or else n squared.';
