create or replace view akaike_totals as
with criteria as (
    select
        landscape_id,
        dataset,
        model,
        scoring,
        -- With kept features, the subset of no others is stored like the rest.
        case when len(kept) = 0 then empty_fitness end as intercept_fitness
    from landscapes
    where finished and scoring in ('aic', 'bic')
),

stored as (
    select
        subsets.landscape_id,
        subsets.size,
        subsets.fitness
    from subsets
    inner join criteria on subsets.landscape_id = criteria.landscape_id
),

sizes as (
    select
        landscape_id,
        size,
        count(*) as n_stored,
        min(fitness) as lowest,
        max(fitness) as highest
    from stored
    group by landscape_id, size
),

bests as (
    select
        criteria.*,
        sum(sizes.n_stored)::bigint as n_stored,
        max(greatest(sizes.highest, criteria.intercept_fitness)) as best_fitness
    from criteria
    inner join sizes on criteria.landscape_id = sizes.landscape_id
    group by all
),

-- A subset that was not stored is below the top of its bin, and below the lowest one that was.
unstored as (
    select
        sizes.landscape_id,
        sum(bins.n_subsets * exp((least(bins.high, sizes.lowest) - bests.best_fitness) / 2))
        - sizes.n_stored * exp((sizes.lowest - bests.best_fitness) / 2) as most
    from sizes
    inner join bests on sizes.landscape_id = bests.landscape_id
    inner join histogram_by_size as bins
        on sizes.landscape_id = bins.landscape_id and sizes.size = bins.size
    group by sizes.landscape_id, sizes.size, sizes.n_stored, sizes.lowest, bests.best_fitness
    having sum(bins.n_subsets) > sizes.n_stored
),

bounds as (
    select
        landscape_id,
        greatest(sum(most), 0) as most
    from unstored
    group by landscape_id
),

sums as (
    select
        bests.*,
        sum(exp((stored.fitness - bests.best_fitness) / 2))
        + coalesce(max(exp((bests.intercept_fitness - bests.best_fitness) / 2)), 0) as total
    from bests
    inner join stored on bests.landscape_id = stored.landscape_id
    group by all
)

select
    sums.landscape_id,
    sums.dataset,
    sums.model,
    sums.scoring,
    sums.n_stored + (sums.intercept_fitness is not null)::integer as n_models,
    -sums.best_fitness as best_criterion,
    -sums.intercept_fitness as intercept_criterion,
    1 / sums.total as best_weight,
    coalesce(bounds.most / (bounds.most + sums.total), 0) as max_missing_weight
from sums
left join bounds on sums.landscape_id = bounds.landscape_id;

comment on view akaike_totals is 'One row per finished landscape that is scored by aic or bic.';
comment on column akaike_totals.landscape_id is 'Number of the landscape in this file.';
comment on column akaike_totals.dataset is 'Name of the dataset.';
comment on column akaike_totals.model is 'Label of the model and its protocol.';
comment on column akaike_totals.scoring is 'The criterion: aic or bic.';
comment on column akaike_totals.n_models is
'Models that share the weight: the stored subsets and, unless some are kept, no features at all.';
comment on column akaike_totals.best_criterion is 'Their lowest AIC or BIC, with its usual sign.';
comment on column akaike_totals.intercept_criterion is
'That of the model with only an intercept; null if features are kept.';
comment on column akaike_totals.best_weight is 'The Akaike weight of the best model.';
comment on column akaike_totals.max_missing_weight is
'Where only the best subsets are stored, the most weight that the others could hold; otherwise 0.';
