-- Bins of fitness.
select
    chosen.panel,
    chosen.title,
    chosen.scoring,
    fitness_histogram.*
from chosen
inner join fitness_histogram on chosen.landscape_id = fitness_histogram.landscape_id
order by chosen.place, fitness_histogram.low;
