create or replace view basins as
select
    landscapes.landscape_id,
    landscapes.dataset,
    landscapes.model,
    stored_basins.* exclude (landscape_id)
from stored_basins
inner join landscapes on stored_basins.landscape_id = landscapes.landscape_id;

comment on view basins is 'One row per subset, with the local optimum that its climb ends in.';
