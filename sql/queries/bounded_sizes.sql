-- The rows of stored_sizes for the bounded landscape $1.
with counted as (
    select
        n_bits,
        sum(n_subsets)::bigint as n_subsets
    from stored_bins
    where landscape_id = $1
    group by n_bits
),

points as (
    select
        coalesce(bit_count(mask), len(bits)) as n_bits,
        rank,
        fitness
    from bounded_fitness
    where landscape_id = $1
),

sizes as materialized (
    select
        n_bits,
        count(*) as n_stored,
        avg(fitness) as mean_fitness,
        max(fitness) as best_fitness
    from points
    group by n_bits
),

winners as materialized (
    select
        points.n_bits,
        min(points.rank) as rank
    from points
    inner join sizes on points.n_bits = sizes.n_bits and points.fitness = sizes.best_fitness
    group by points.n_bits
)

select
    sizes.n_bits + len(landscapes.kept) as size,
    counted.n_subsets,
    if(sizes.n_stored = counted.n_subsets, sizes.mean_fitness, null) as mean_fitness,
    sizes.best_fitness,
    best.mask as best_mask,
    best.bits as best_bits
from sizes
inner join counted on sizes.n_bits = counted.n_bits
inner join winners on sizes.n_bits = winners.n_bits
inner join bounded_fitness as best on best.landscape_id = $1 and winners.rank = best.rank
inner join landscapes on landscapes.landscape_id = $1
order by size;
