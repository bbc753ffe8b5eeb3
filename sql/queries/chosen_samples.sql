-- The samples that the queries in sql/charts/ draw: those of the datasets $1, or of all if
-- that is empty, and of the models $2.
create temporary table chosen_samples as
select
    sample_id,
    dataset,
    model,
    scoring,
    protocol,
    positive,
    decisions,
    empty_fitness,
    dataset || ' / ' || model || ', sample ' || sample_id as title
from samples
where
    (len($1::varchar[]) = 0 or list_contains($1::varchar[], dataset))
    and list_contains($2::varchar[], model);
