-- The measures of the landscapes $1. Of a bounded one, only the best fitness is defined.
select
    landscapes.landscape_id,
    landscapes.dataset,
    landscapes.model,
    landscapes.n_features,
    honest_scores.best_fitness,
    landscape_summary.* exclude (landscape_id, dataset, model, n_features, best_fitness)
from landscapes
inner join honest_scores on landscapes.landscape_id = honest_scores.landscape_id
left join landscape_summary on landscapes.landscape_id = landscape_summary.landscape_id
where list_contains($1, landscapes.landscape_id)
order by landscapes.landscape_id;
