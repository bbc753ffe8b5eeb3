-- Which three pairs of features stand in for each other most?
select
    dataset,
    model,
    feature_a,
    feature_b,
    interaction
from feature_interactions
qualify row_number() over (partition by landscape_id order by interaction) <= 3
order by dataset, model, interaction;
