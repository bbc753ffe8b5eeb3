-- The 15 features of each dataset that folds chose most often.
with counted as (
    select
        chosen.*,
        features.feature,
        features.position,
        features.frequency,
        sum(features.n_chosen) over (partition by chosen.dataset, features.feature) as n_chosen
    from chosen_selections as chosen
    inner join selection_frequency as features on chosen.selection_id = features.selection_id
)

select *
from counted
qualify dense_rank() over (partition by dataset order by n_chosen desc, position asc) <= 15
order by selection_id, position;
