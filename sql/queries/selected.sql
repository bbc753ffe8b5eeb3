-- The selections $1, each with the features that it chose on all rows, the most relevant first.
with picks as (
    select
        selection_id,
        list(feature order by relevance desc, position asc) as features
    from stored_selected
    where fold is null
    group by selection_id
)

select
    summary.*,
    coalesce(picks.features, []) as features
from selection_summary as summary
left join picks on summary.selection_id = picks.selection_id
where list_contains($1, summary.selection_id)
order by summary.selection_id;
