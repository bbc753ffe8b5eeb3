create or replace view monotonic_lon_edges as
select * exclude (is_monotonic)
from lon_edges
where is_monotonic;

comment on view monotonic_lon_edges is
'One row per LON edge whose target is at least as fit as its source.';
comment on column monotonic_lon_edges.landscape_id is 'Number of the landscape in this file.';
comment on column monotonic_lon_edges.dataset is 'Name of the dataset.';
comment on column monotonic_lon_edges.model is
'Label of the model and its protocol, such as knn or knn-scaled.';
comment on column monotonic_lon_edges.source is 'The local optimum that the edge leaves.';
comment on column monotonic_lon_edges.target is 'The local optimum that the edge enters.';
comment on column monotonic_lon_edges.weight is
'Share of the source''s two-bit flips whose climb ends in the target.';
