create or replace view neighbor_pairs as
with points as not materialized (
    select
        landscapes.landscape_id,
        landscapes.dataset,
        landscapes.model,
        fitness.mask,
        fitness.fitness
    from landscapes
    inner join fitness on landscapes.landscape_id = fitness.landscape_id
),

removals as (
    select
        points.*,
        points.mask - bits.bit_value as neighbor_mask
    from points
    cross join bits
    where points.mask & bits.bit_value > 0
)

-- Joining on the dataset and the model too carries a filter on them to both sides.
select
    removals.*,
    smaller.fitness as neighbor_fitness
from removals
inner join points as smaller
    on
        removals.landscape_id = smaller.landscape_id
        and removals.dataset = smaller.dataset
        and removals.model = smaller.model
        and removals.neighbor_mask = smaller.mask;

comment on view neighbor_pairs is 'One row per pair of neighbors, the larger subset first. Live.';
comment on column neighbor_pairs.landscape_id is 'Number of the landscape in this file.';
comment on column neighbor_pairs.dataset is 'Name of the dataset.';
comment on column neighbor_pairs.model is
'Label of the model and its protocol, such as knn or knn-scaled.';
comment on column neighbor_pairs.mask is 'The subset: bit i is set if feature i is in it.';
comment on column neighbor_pairs.fitness is
'The subset''s mean cross-validated score. Higher is better.';
comment on column neighbor_pairs.neighbor_mask is 'A subset that differs from mask in one feature.';
comment on column neighbor_pairs.neighbor_fitness is 'The neighbor''s fitness.';
