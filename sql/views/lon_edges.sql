create or replace view lon_edges as
select
    landscapes.landscape_id,
    landscapes.dataset,
    landscapes.model,
    stored_edges.* exclude (landscape_id)
from stored_edges
inner join landscapes on stored_edges.landscape_id = landscapes.landscape_id;

comment on view lon_edges is 'One row per edge of the local optima network (LON).';
