create or replace view monotonic_lon_edges as
select * exclude (is_monotonic)
from lon_edges
where is_monotonic;

comment on view monotonic_lon_edges is
'One row per LON edge whose target is at least as fit as its source.';
