-- Where failed runs ended.
select
    chosen.panel,
    chosen.title,
    chosen.scoring,
    search_traps.algorithm || coalesce(', budget ' || search_traps.budget, '') as search,
    search_traps.* replace (
        array_to_string(search_traps.optimum_features, ', ') as optimum_features
    )
from chosen
inner join search_traps on chosen.landscape_id = search_traps.landscape_id
order by
    chosen.place asc,
    search_traps.n_runs desc,
    search_traps.regret asc,
    search_traps.final_mask asc;
