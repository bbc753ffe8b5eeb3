-- The smallest best subset of each of the landscapes $1. A bounded one has 0 for its optima.
select
    best_by_size.dataset,
    best_by_size.model,
    best_by_size.best_fitness,
    best_by_size.features,
    landscape_summary.global_basin_share,
    coalesce(landscape_summary.n_local_optima, 0) as n_local_optima
from best_by_size
left join landscape_summary on best_by_size.landscape_id = landscape_summary.landscape_id
where list_contains($1, best_by_size.landscape_id)
qualify
    row_number() over (
        partition by best_by_size.landscape_id
        order by best_by_size.best_fitness desc, best_by_size.size asc
    ) = 1
order by best_by_size.landscape_id;
