-- The edges of one network of landscape $1. $2 is its kind: lon, monotonic-lon or cm-lon.
select
    source,
    target,
    weight
from lon_edges
where landscape_id = $1 and ($2 = 'lon' or ($2 = 'monotonic-lon' and is_monotonic))
union all
select
    source,
    target,
    weight
from cm_lon_edges
where landscape_id = $1 and $2 = 'cm-lon'
order by source, target;
