-- Which features are in the hundred best subsets most often?
with top as (
    select
        dataset,
        model,
        features
    from subsets
    qualify row_number() over (partition by landscape_id order by fitness desc, mask asc) <= 100
),

listed as (
    select
        dataset,
        model,
        unnest(features) as feature
    from top
)

select
    dataset,
    model,
    feature,
    count(*) as n_subsets
from listed
group by dataset, model, feature
order by dataset asc, model asc, n_subsets desc;
