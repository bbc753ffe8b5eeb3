-- What does the best score lose if one feature may not be used?
select
    dataset,
    model,
    feature,
    loss_without,
    shapley
from feature_effects
order by loss_without desc;
