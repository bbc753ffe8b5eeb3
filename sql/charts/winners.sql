-- The best subset of each landscape, with all that its sentences in a report need.
select
    chosen.title,
    chosen.scoring,
    summary.*,
    honest.* exclude (landscape_id, dataset, model, best_fitness),
    datasets.selected_from,
    datasets.task,
    landscapes.protocol,
    winners.features,
    landscapes.n_subsets,
    landscapes.n_features + len(landscapes.kept) as n_candidates
from chosen
inner join landscapes on chosen.landscape_id = landscapes.landscape_id
inner join datasets on chosen.dataset = datasets.dataset
inner join landscape_summary as summary on chosen.landscape_id = summary.landscape_id
inner join honest_scores as honest on chosen.landscape_id = honest.landscape_id
inner join best_by_size as winners
    on landscapes.landscape_id = winners.landscape_id and landscapes.best_mask = winners.best_mask
order by chosen.place;
