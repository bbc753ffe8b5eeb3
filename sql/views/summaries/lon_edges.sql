create or replace view lon_edges as
select
    landscapes.landscape_id,
    landscapes.dataset,
    landscapes.model,
    stored_edges.* exclude (landscape_id)
from stored_edges
inner join landscapes on stored_edges.landscape_id = landscapes.landscape_id;

comment on view lon_edges is 'One row per edge of the local optima network (LON).';
comment on column lon_edges.landscape_id is 'Number of the landscape in this file.';
comment on column lon_edges.dataset is 'Name of the dataset.';
comment on column lon_edges.model is
'Label of the model and its protocol, such as knn or knn-scaled.';
comment on column lon_edges.source is 'The local optimum that the edge leaves.';
comment on column lon_edges.target is 'The local optimum that the edge enters.';
comment on column lon_edges.weight is
'Share of the source''s two-bit flips whose climb ends in the target.';
comment on column lon_edges.is_monotonic is 'Whether the target is at least as fit as the source.';
