-- Which is the smallest subset within one percent of each landscape's best?
select
    sizes.dataset,
    sizes.model,
    sizes.size,
    sizes.best_fitness,
    sizes.features
from best_by_size as sizes
inner join landscape_summary as summary on sizes.landscape_id = summary.landscape_id
where sizes.best_fitness >= summary.best_fitness - 0.01 * abs(summary.best_fitness)
qualify row_number() over (partition by sizes.landscape_id order by sizes.size) = 1
order by sizes.dataset, sizes.model;
