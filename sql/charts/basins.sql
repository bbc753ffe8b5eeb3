-- Up to 100 local optima of each landscape, evenly spaced in fitness rank from the best. Those
-- that would be drawn on one spot are counted.
with spots as (
    select
        chosen.*,
        optima.fitness,
        optima.basin_size,
        count(*) as n_optima
    from chosen
    inner join stored_optima as optima on chosen.landscape_id = optima.landscape_id
    group by all
)

select *
from spots
qualify
    (row_number() over (partition by landscape_id order by fitness desc, basin_size desc) - 1)
    % ceil(count(*) over (partition by landscape_id) / 100) = 0
order by place, fitness, basin_size;
