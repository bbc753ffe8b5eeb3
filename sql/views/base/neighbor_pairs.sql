create or replace view neighbor_pairs as
with removals as (
    select
        larger.landscape_id,
        larger.mask,
        larger.fitness,
        larger.mask - bits.bit_value as neighbor_mask
    from focused_fitness as larger
    cross join bits
    where larger.mask & bits.bit_value > 0
)

select
    removals.landscape_id,
    removals.mask,
    removals.fitness,
    removals.neighbor_mask,
    smaller.fitness as neighbor_fitness
from removals
inner join focused_fitness as smaller
    on removals.landscape_id = smaller.landscape_id and removals.neighbor_mask = smaller.mask;

comment on view neighbor_pairs is 'One row per pair of neighbors, the larger subset first. Live.';
comment on column neighbor_pairs.landscape_id is 'Number of the landscape in this file.';
comment on column neighbor_pairs.mask is 'The subset: bit i is set if feature i is in it.';
comment on column neighbor_pairs.fitness is
'The subset''s mean cross-validated score. Higher is better.';
comment on column neighbor_pairs.neighbor_mask is 'A subset that differs from mask in one feature.';
comment on column neighbor_pairs.neighbor_fitness is 'The neighbor''s fitness.';
