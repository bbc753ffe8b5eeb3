-- Which subset of each dataset has the best worst rank among the models?
with ranked as (
    select
        dataset,
        features,
        rank() over (partition by landscape_id order by fitness desc) as place
    from subsets
)

select
    dataset,
    features,
    max(place) as worst_rank
from ranked
group by dataset, features
qualify row_number() over (partition by dataset order by max(place), len(features), features) = 1;
