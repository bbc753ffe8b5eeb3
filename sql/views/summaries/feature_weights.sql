create or replace view feature_weights as
with candidates as (
    select
        totals.landscape_id,
        totals.dataset,
        totals.model,
        totals.max_missing_weight,
        unnest(landscapes.kept || landscapes.feature_names) as feature
    from akaike_totals as totals
    inner join landscapes on totals.landscape_id = landscapes.landscape_id
),

shares as (
    select
        landscape_id,
        dataset,
        model,
        weight,
        unnest(features) as feature
    from akaike_weights
    -- All that this leaves out of 2^24 subsets is under 1e-12.
    where weight > 1e-20
),

sums as (
    select
        landscape_id,
        dataset,
        model,
        feature,
        least(sum(weight), 1) as weight
    from shares
    group by landscape_id, dataset, model, feature
)

select
    candidates.landscape_id,
    candidates.dataset,
    candidates.model,
    candidates.feature,
    coalesce(sums.weight, 0) as weight,
    candidates.max_missing_weight
from candidates
left join sums
    on
        candidates.landscape_id = sums.landscape_id
        and candidates.dataset = sums.dataset
        and candidates.model = sums.model
        and candidates.feature = sums.feature;

comment on view feature_weights is
'One row per feature of an aic or bic landscape, as MuMIn''s sw gives them.';
comment on column feature_weights.landscape_id is 'Number of the landscape in this file.';
comment on column feature_weights.dataset is 'Name of the dataset.';
comment on column feature_weights.model is 'Label of the model and its protocol.';
comment on column feature_weights.feature is 'Name of the feature.';
comment on column feature_weights.weight is
'Summed Akaike weight of the models that have it, among those of up to max_features.';
comment on column feature_weights.max_missing_weight is
'Where only the best subsets are stored, the most that the others could change it; otherwise 0.';
