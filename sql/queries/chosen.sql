-- The landscapes that the queries in sql/charts/ draw: those of the ids $1 that are analyzed,
-- or bounded and finished, in that order. Different scores get panels of their own.
create temporary table chosen as
select
    landscape_id,
    dataset,
    model,
    scoring,
    max_features is not null as is_bounded,
    dataset || ' / ' || model as title,
    dataset || case
        when count(distinct scoring) over (partition by dataset) > 1 then ' (' || scoring || ')'
        else ''
    end as panel,
    list_position($1::integer[], landscape_id) as place
from landscapes
where
    list_contains($1::integer[], landscape_id)
    and (
        landscape_id in (select stored_measures.landscape_id from stored_measures)
        or (finished and max_features is not null)
    );
