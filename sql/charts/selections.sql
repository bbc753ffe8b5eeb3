-- Held-out results of each selection.
with folds as (
    select
        selection_id,
        stddev_samp(all_features_score) as all_features_score_sd
    from stored_selection_folds
    where fold is not null
    group by selection_id
)

select
    chosen.variant,
    chosen.protocol,
    coalesce(chosen.decisions, []) as decisions,
    datasets.task,
    summary.*,
    folds.all_features_score_sd,
    stability.stability
from chosen_selections as chosen
inner join datasets on chosen.dataset = datasets.dataset
inner join selection_summary as summary on chosen.selection_id = summary.selection_id
left join folds on chosen.selection_id = folds.selection_id
left join selection_stability as stability on chosen.selection_id = stability.selection_id
order by min(chosen.selection_id) over (partition by chosen.dataset), chosen.variant;
