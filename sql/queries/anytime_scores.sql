-- The anytime score of each search under the budget $2, on each of the landscapes $1.
select
    landscape_id,
    algorithm,
    anytime_score
from search_summary
where
    list_contains($1::integer[], landscape_id)
    and budget is not distinct from $2
    and anytime_score is not null;
