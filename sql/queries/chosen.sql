-- The landscapes that the queries in sql/charts/ draw: those of the ids $1 that have been
-- measured, in that order. Scores of different kinds get panels of their own.
create temporary table chosen as
select
    landscape_id,
    dataset,
    model,
    scoring,
    dataset || ' / ' || model as title,
    dataset || case
        when count(distinct scoring) over (partition by dataset) > 1 then ' (' || scoring || ')'
        else ''
    end as panel,
    list_position($1::integer[], landscape_id) as place
from landscapes
where
    list_contains($1::integer[], landscape_id)
    and landscape_id in (select best_by_size.landscape_id from best_by_size);
