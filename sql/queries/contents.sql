-- What `list` shows: one row per landscape, selection and sample, and per dataset without any.
with items as (
    select
        progress.dataset,
        'landscape' as kind,
        progress.model,
        progress.status,
        progress.n_features,
        progress.n_scored,
        progress.n_subsets,
        (
            select max(stored_sizes.best_fitness) from stored_sizes
            where stored_sizes.landscape_id = progress.landscape_id
        ) as best_fitness
    from landscape_progress as progress
    union all by name
    select
        dataset,
        'selection' as kind,
        method || ' on ' || objective as model,
        'done' as status
    from selections
    union all by name
    select
        dataset,
        'sample' as kind,
        model,
        'estimated' as status,
        n_features,
        n_scored
    from samples
)

select
    datasets.dataset,
    datasets.n_rows,
    coalesce(items.n_features, datasets.n_columns) as n_features,
    coalesce(items.kind, 'dataset') as kind,
    items.model,
    coalesce(items.status, 'loaded') as status,
    items.n_scored,
    items.n_subsets,
    items.best_fitness
from datasets
left join items on datasets.dataset = items.dataset
order by datasets.dataset, items.kind, items.model;
