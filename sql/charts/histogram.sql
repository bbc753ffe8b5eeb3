-- Bins of fitness.
select
    chosen.panel,
    chosen.title,
    chosen.scoring,
    fitness_histogram.*,
    (
        select max(sizes.best_fitness) from best_by_size as sizes
        where sizes.landscape_id = chosen.landscape_id
    ) as best_fitness
from chosen
inner join fitness_histogram on chosen.landscape_id = fitness_histogram.landscape_id
order by chosen.place, fitness_histogram.low;
