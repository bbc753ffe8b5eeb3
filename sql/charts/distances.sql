-- Fitness at each distance from the best subsets.
select
    chosen.panel,
    chosen.title,
    chosen.scoring,
    fitness_by_distance.*
from chosen
inner join fitness_by_distance on chosen.landscape_id = fitness_by_distance.landscape_id
order by chosen.place, fitness_by_distance.distance;
