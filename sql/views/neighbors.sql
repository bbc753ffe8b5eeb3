create or replace view neighbors as
with ordered as (
    select
        landscape_id,
        mask,
        fitness,
        neighbor_mask,
        neighbor_fitness
    from neighbor_pairs
    union all
    select
        landscape_id,
        neighbor_mask as mask,
        neighbor_fitness as fitness,
        mask as neighbor_mask,
        fitness as neighbor_fitness
    from neighbor_pairs
)

select
    landscapes.landscape_id,
    landscapes.dataset,
    landscapes.model,
    ordered.* exclude (landscape_id)
from ordered
inner join landscapes on ordered.landscape_id = landscapes.landscape_id;

comment on view neighbors is 'One row per ordered pair of neighbors. Live.';
