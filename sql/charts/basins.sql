-- Up to 100 local optima of each landscape, evenly spaced in fitness rank from the best.
select
    chosen.*,
    optima.fitness,
    optima.basin_size
from chosen
inner join stored_optima as optima on chosen.landscape_id = optima.landscape_id
qualify
    (row_number() over (
        partition by chosen.landscape_id order by optima.fitness desc, optima.optimum_id asc
    ) - 1) % ceil(count(*) over (partition by chosen.landscape_id) / 100) = 0
order by chosen.place, optima.fitness, optima.basin_size;
