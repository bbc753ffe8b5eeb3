-- Held-out results of each selection.
select
    chosen.variant,
    summary.*,
    stability.stability
from chosen_selections as chosen
inner join selection_summary as summary on chosen.selection_id = summary.selection_id
left join selection_stability as stability on chosen.selection_id = stability.selection_id
order by min(chosen.selection_id) over (partition by chosen.dataset), chosen.variant;
