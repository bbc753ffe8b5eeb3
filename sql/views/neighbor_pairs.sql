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
comment on column neighbor_pairs.neighbor_mask is 'A subset that differs from mask in one feature.';
comment on column neighbor_pairs.neighbor_fitness is 'The neighbor''s fitness.';
