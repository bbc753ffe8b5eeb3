-- Among all ordered neighbor pairs a subset appears once per neighbor, so ranking subsets with
-- their degree as weight gives the pairs' ranks without listing the pairs.
create or replace view ruggedness as
with degrees as materialized (
    select
        points.landscape_id,
        points.mask,
        points.fitness,
        landscapes.n_features
        - landscapes.first_mask * (bit_count(points.mask) = 1)::integer as degree
    from focused_fitness as points
    inner join focused_landscapes as landscapes on points.landscape_id = landscapes.landscape_id
),

totals as materialized (
    select
        landscape_id,
        sum(degree)::double as total_degree,
        sum(degree * fitness) / nullif(sum(degree), 0) as mean_fitness
    from degrees
    group by landscape_id
),

levels as (
    select
        landscape_id,
        fitness,
        sum(degree)::double as degree
    from degrees
    group by landscape_id, fitness
),

-- Ranks and fitness are centered on their means.
ranked_levels as materialized (
    select
        levels.landscape_id,
        levels.fitness,
        levels.degree,
        levels.fitness - totals.mean_fitness as deviation,
        sum(levels.degree) over (
            partition by levels.landscape_id order by levels.fitness rows unbounded preceding
        ) - (levels.degree + totals.total_degree) / 2 as mid_rank
    from levels
    inner join totals on levels.landscape_id = totals.landscape_id
),

ranked as materialized (
    select
        degrees.landscape_id,
        degrees.mask,
        ranked_levels.mid_rank,
        ranked_levels.deviation
    from degrees
    inner join ranked_levels
        on
            degrees.landscape_id = ranked_levels.landscape_id
            and degrees.fitness = ranked_levels.fitness
),

removals as (
    select
        ranked.landscape_id,
        ranked.mid_rank,
        ranked.deviation,
        ranked.mask - bits.bit_value as neighbor_mask
    from ranked
    cross join bits
    where ranked.mask & bits.bit_value > 0
),

products as materialized (
    select
        removals.landscape_id,
        2 * sum(removals.mid_rank * ranked.mid_rank) as of_ranks,
        2 * sum(removals.deviation * ranked.deviation) as of_fitness
    from removals
    inner join ranked
        on removals.landscape_id = ranked.landscape_id and removals.neighbor_mask = ranked.mask
    group by removals.landscape_id
),

squares as materialized (
    select
        landscape_id,
        sum(degree * mid_rank * mid_rank) as of_ranks,
        sum(degree * deviation * deviation) as of_fitness
    from ranked_levels
    group by landscape_id
    having count(*) > 1
)

select
    landscapes.landscape_id,
    landscapes.dataset,
    landscapes.model,
    products.of_ranks / squares.of_ranks as ruggedness,
    products.of_fitness / squares.of_fitness as autocorrelation
from focused_landscapes as landscapes
left join products on landscapes.landscape_id = products.landscape_id
left join squares on landscapes.landscape_id = squares.landscape_id;

comment on view ruggedness is
'One row per finished landscape: how alike neighbors'' fitness is. Live.';
comment on column ruggedness.landscape_id is 'Number of the landscape in this file.';
comment on column ruggedness.dataset is 'Name of the dataset.';
comment on column ruggedness.model is
'Label of the model and its protocol, such as knn or knn-scaled.';
comment on column ruggedness.ruggedness is
'Spearman correlation of neighbors'' fitness. High is smooth.';
comment on column ruggedness.autocorrelation is
'Correlation of fitness one step apart on a long random walk.';
