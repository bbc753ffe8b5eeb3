-- The features that each selection chose on all rows, the most relevant first.
select
    chosen.selection_id,
    chosen.dataset,
    chosen.variant,
    list(picked.feature order by picked.relevance desc, picked.position asc) as features
from chosen_selections as chosen
inner join stored_selected as picked on chosen.selection_id = picked.selection_id
where picked.fold is null
group by chosen.selection_id, chosen.dataset, chosen.variant
order by chosen.selection_id;
