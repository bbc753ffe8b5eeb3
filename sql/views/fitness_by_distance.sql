create or replace view fitness_by_distance as
select
    landscapes.landscape_id,
    landscapes.dataset,
    landscapes.model,
    stored_distances.* exclude (landscape_id)
from stored_distances
inner join landscapes on stored_distances.landscape_id = landscapes.landscape_id;

comment on view fitness_by_distance is 'One row per landscape and distance from the best subsets.';
