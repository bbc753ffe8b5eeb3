-- The rows of stored_sizes for the landscape $1, which has $2 kept features.
with sizes as materialized (
    select
        bit_count(mask) as n_bits,
        count(*) as n_subsets,
        avg(fitness) as mean_fitness,
        max(fitness) as best_fitness
    from fitness
    where landscape_id = $1
    group by all
)

select
    sizes.n_bits + $2::integer as size,
    sizes.n_subsets,
    sizes.mean_fitness,
    sizes.best_fitness,
    min(points.mask) as best_mask
from fitness as points
inner join sizes on bit_count(points.mask) = sizes.n_bits and points.fitness = sizes.best_fitness
where points.landscape_id = $1
group by all
order by size;
