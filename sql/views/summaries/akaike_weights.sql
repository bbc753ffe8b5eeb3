create or replace view akaike_weights as
with models as (
    select
        landscape_id,
        dataset,
        model,
        mask,
        size,
        features,
        -fitness as criterion
    from subsets
    union all
    select
        landscape_id,
        dataset,
        model,
        0 as mask,
        0 as size,
        []::varchar[] as features,
        -empty_fitness as criterion
    from landscapes
    where len(kept) = 0 and empty_fitness is not null
)

select
    models.*,
    models.criterion - totals.best_criterion as delta,
    totals.best_weight * exp((totals.best_criterion - models.criterion) / 2) as weight,
    totals.max_missing_weight
from models
inner join akaike_totals as totals
    on
        models.landscape_id = totals.landscape_id
        and models.dataset = totals.dataset
        and models.model = totals.model;

comment on view akaike_weights is
'One row per model of an aic or bic landscape. As in MuMIn''s dredge, the intercept alone is one.';
comment on column akaike_weights.landscape_id is 'Number of the landscape in this file.';
comment on column akaike_weights.dataset is 'Name of the dataset.';
comment on column akaike_weights.model is 'Label of the model and its protocol.';
comment on column akaike_weights.mask is
'The subset: bit i is set if feature i is in it. Past 63 features, null unless it is empty.';
comment on column akaike_weights.size is 'Features in the subset, kept ones included.';
comment on column akaike_weights.features is 'Names of those features, kept ones first.';
comment on column akaike_weights.criterion is
'Its AIC or BIC with the usual sign, so that lower is better: minus its fitness.';
comment on column akaike_weights.delta is 'That less the lowest of the landscape.';
comment on column akaike_weights.weight is
'exp(-delta / 2), as a share of the sum over the rows of this landscape.';
comment on column akaike_weights.max_missing_weight is
'Where only the best subsets are stored, the most weight that the others could hold; otherwise 0.';
