create or replace view fdc as
with recursive best as materialized (
    select
        points.landscape_id,
        landscapes.n_features,
        max(points.fitness) as fitness
    from focused_fitness as points
    inner join focused_landscapes as landscapes on points.landscape_id = landscapes.landscape_id
    group by points.landscape_id, landscapes.n_features
),

flips as materialized (
    select unnest(range(8))::integer as flip
),

-- A distance transform, three bits a stage. After a stage, distance is that to the nearest best
-- subset that differs only in the bits done so far.
stages (landscape_id, n_features, bits_done, mask, distance) as (
    select
        points.landscape_id,
        best.n_features::tinyint,
        0::tinyint,
        points.mask,
        0::tinyint
    from focused_fitness as points
    inner join best on points.landscape_id = best.landscape_id and points.fitness = best.fitness
    union all
    select
        stages.landscape_id,
        stages.n_features,
        (stages.bits_done + 3)::tinyint,
        xor(stages.mask, flips.flip << stages.bits_done),
        min(stages.distance + bit_count(flips.flip))::tinyint
    from stages
    cross join flips
    where
        stages.bits_done < stages.n_features
        and (flips.flip << stages.bits_done) >> stages.n_features = 0
    group by all
),

distances as materialized (
    select
        landscape_id,
        mask,
        distance
    from stages
    where bits_done >= n_features
),

shells as materialized (
    select
        points.landscape_id,
        distances.distance::integer as distance,
        count(*)::bigint as n_subsets,
        avg(points.fitness) as mean_fitness,
        stddev_pop(points.fitness) as sd_fitness,
        min(points.fitness) as worst_fitness,
        max(points.fitness) as best_fitness
    from focused_fitness as points
    inner join distances
        on points.landscape_id = distances.landscape_id and points.mask = distances.mask
    group by points.landscape_id, distances.distance
),

centered as (
    select
        shells as shell,
        shells.landscape_id,
        shells.n_subsets,
        shells.sd_fitness,
        shells.distance
        - sum(shells.distance * shells.n_subsets) over landscape
        / sum(shells.n_subsets) over landscape as distance,
        shells.mean_fitness
        - sum(shells.mean_fitness * shells.n_subsets) over landscape
        / sum(shells.n_subsets) over landscape as fitness
    from shells
    window landscape as (partition by shells.landscape_id)
),

-- The variance of fitness is that between the shells plus that within them.
correlations as (
    select
        landscape_id,
        sum(n_subsets * distance * fitness) / nullif(sqrt(
            sum(n_subsets * distance * distance)
            * sum(n_subsets * (fitness * fitness + sd_fitness * sd_fitness))
        ), 0) as fdc,
        list(shell order by distance) as by_distance
    from centered
    group by landscape_id
)

select
    landscapes.landscape_id,
    landscapes.dataset,
    landscapes.model,
    correlations.fdc,
    correlations.by_distance
from focused_landscapes as landscapes
inner join correlations on landscapes.landscape_id = correlations.landscape_id;

comment on view fdc is
'One row per finished landscape: whether fitness rises toward the best subsets. Live.';
comment on column fdc.landscape_id is 'Number of the landscape in this file.';
comment on column fdc.dataset is 'Name of the dataset.';
comment on column fdc.model is 'Label of the model and its protocol, such as knn or knn-scaled.';
comment on column fdc.fdc is
'Pearson correlation of fitness and distance to the nearest best subset.';
comment on column fdc.by_distance is
'Fitness at each distance, as in the view fitness_by_distance.';
