-- The ten fittest local optima of each landscape.
select
    chosen.*,
    optima.fitness,
    optima.basin_size,
    optima.plateau_size,
    array_to_string(optima.features, ', ') as features
from chosen
inner join local_optima as optima on chosen.landscape_id = optima.landscape_id
qualify
    row_number() over (
        partition by chosen.landscape_id
        order by optima.fitness desc, optima.basin_size desc, optima.optimum_id asc
    ) <= 10
order by chosen.place asc, optima.fitness desc, optima.basin_size desc, optima.optimum_id asc;
