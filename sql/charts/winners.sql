-- The best subset of each landscape, with all that its sentences in a report need. A bounded
-- landscape has no measures.
with winners as materialized (
    select best_by_size.*
    from best_by_size
    inner join chosen on best_by_size.landscape_id = chosen.landscape_id
    qualify row_number() over (
        partition by best_by_size.landscape_id
        order by best_by_size.best_fitness desc, best_by_size.size asc
    ) = 1
),

bounded_ties as (
    select
        winners.landscape_id,
        count(*) as n_best_subsets
    from winners
    inner join bounded_fitness as stored
        on winners.landscape_id = stored.landscape_id and winners.best_fitness = stored.fitness
    group by winners.landscape_id
)

select
    chosen.title,
    chosen.scoring,
    honest.*,
    winners.features,
    coalesce(measures.n_best_subsets, bounded_ties.n_best_subsets) as n_best_subsets,
    measures.n_local_optima,
    measures.global_basin_share,
    datasets.selected_from,
    datasets.task,
    landscapes.protocol,
    landscapes.positive,
    coalesce(landscapes.decisions, []) as decisions,
    landscapes.n_subsets,
    landscapes.n_best_kept,
    landscapes.max_features + len(landscapes.kept) as max_size,
    landscapes.n_features + len(landscapes.kept) as n_candidates
from chosen
inner join landscapes on chosen.landscape_id = landscapes.landscape_id
inner join datasets on chosen.dataset = datasets.dataset
inner join honest_scores as honest on chosen.landscape_id = honest.landscape_id
inner join winners on chosen.landscape_id = winners.landscape_id
left join stored_measures as measures on chosen.landscape_id = measures.landscape_id
left join bounded_ties on chosen.landscape_id = bounded_ties.landscape_id
order by chosen.place;
