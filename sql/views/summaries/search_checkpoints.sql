create or replace view search_checkpoints as
with horizons as (
    select distinct
        landscape_id,
        dataset,
        model,
        algorithm,
        budget,
        coalesce(budget, max(evaluations) over (partition by landscape_id, budget)) as horizon
    from search_runs
)

select distinct
    horizons.* exclude (horizon),
    least(round(10 ** (steps.step / 8))::bigint, horizons.horizon) as evaluations
from horizons
cross join range(81) as steps (step);

comment on view search_checkpoints is
'One row per landscape, search, budget and count of evaluations at which runs are compared.';
comment on column search_checkpoints.landscape_id is 'Number of the landscape in this file.';
comment on column search_checkpoints.dataset is 'Name of the dataset.';
comment on column search_checkpoints.model is
'Label of the model and its protocol, such as knn or knn-scaled.';
comment on column search_checkpoints.algorithm is 'Name of the search.';
comment on column search_checkpoints.budget is 'Most evaluations of a run; null if none was set.';
comment on column search_checkpoints.evaluations is
'Eight counts to each power of ten, up to the budget or the longest run.';
