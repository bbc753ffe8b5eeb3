create or replace view search_traps as
with endings as (
    select
        landscape_id,
        dataset,
        model,
        algorithm,
        final_mask,
        final_fitness,
        count(*)::integer as n_runs,
        budget
    from search_runs
    where not success
    group by all
)

select
    endings.* exclude (budget),
    measures.best_fitness - endings.final_fitness as regret,
    optima.optimum_id,
    optima.fitness as optimum_fitness,
    optima.features as optimum_features,
    endings.budget
from endings
inner join stored_measures as measures on endings.landscape_id = measures.landscape_id
inner join stored_basins as basins
    on endings.landscape_id = basins.landscape_id and endings.final_mask = basins.mask
inner join local_optima as optima
    on basins.landscape_id = optima.landscape_id and basins.optimum_id = optima.optimum_id;

comment on view search_traps is
'One row per landscape, algorithm and subset on which failed runs ended.';
comment on column search_traps.landscape_id is 'Number of the landscape in this file.';
comment on column search_traps.dataset is 'Name of the dataset.';
comment on column search_traps.model is
'Label of the model and its protocol, such as knn or knn-scaled.';
comment on column search_traps.algorithm is 'Name of the search.';
comment on column search_traps.final_mask is 'The subset that those runs returned.';
comment on column search_traps.final_fitness is 'Its fitness.';
comment on column search_traps.n_runs is 'Failed runs that ended on this subset.';
comment on column search_traps.regret is 'Best fitness less the fitness that those runs returned.';
comment on column search_traps.optimum_id is 'The local optimum in whose basin they ended.';
comment on column search_traps.optimum_fitness is 'Its fitness.';
comment on column search_traps.optimum_features is 'Its features.';
comment on column search_traps.budget is 'Most evaluations of a run; null if none was set.';
