-- Held-out results of each selection.
select
    chosen.variant,
    chosen.protocol,
    datasets.task,
    summary.*,
    'accuracy' as scoring,
    summary.accuracy as score,
    summary.accuracy_sd as score_sd,
    summary.baseline_accuracy as baseline_score,
    summary.baseline_accuracy_sd as baseline_score_sd,
    stability.stability
from chosen_selections as chosen
inner join datasets on chosen.dataset = datasets.dataset
inner join selection_summary as summary on chosen.selection_id = summary.selection_id
left join selection_stability as stability on chosen.selection_id = stability.selection_id
order by min(chosen.selection_id) over (partition by chosen.dataset), chosen.variant;
