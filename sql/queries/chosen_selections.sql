-- The selections that the queries in sql/charts/ draw: those of the datasets $1, or of all if
-- that is empty.
create temporary table chosen_selections as
select
    selection_id,
    dataset,
    method,
    objective,
    protocol,
    decisions,
    concat_ws(
        ', ',
        method,
        nullif(objective, 'cfs'),
        'judged by ' || nullif(nullif(classifier, 'nb'), objective),
        'at most ' || max_features,
        'seed ' || nullif(seed, 0)
    ) as variant
from selections
where len($1::varchar[]) = 0 or list_contains($1::varchar[], dataset);
