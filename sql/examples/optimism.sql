-- How much of each best score is luck?
select
    dataset,
    model,
    best_fitness - nested_score as optimism,
    nested_score - all_features_score as real_gain
from honest_scores
where nested_score is not null
order by optimism desc;
