-- Which local optimum, short of the best, catches the most hill climbs?
select
    dataset,
    model,
    features,
    fitness,
    basin_size
from local_optima
where not is_global
qualify row_number() over (partition by landscape_id order by basin_size desc, optimum_id asc) = 1
order by basin_size desc;
