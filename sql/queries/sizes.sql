-- The rows of stored_sizes for the landscape in focus. $1 is the number of kept features.
with sizes as materialized (
    select
        bit_count(mask) as n_bits,
        count(*) as n_subsets,
        avg(fitness) as mean_fitness,
        max(fitness) as best_fitness
    from focused_fitness
    group by all
)

select
    sizes.n_bits + $1::integer as size,
    sizes.n_subsets,
    sizes.mean_fitness,
    sizes.best_fitness,
    min(points.mask) as best_mask
from focused_fitness as points
inner join sizes on bit_count(points.mask) = sizes.n_bits and points.fitness = sizes.best_fitness
group by all
order by size;
