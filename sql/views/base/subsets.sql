create or replace view subsets as
with stored as (
    select
        landscape_id,
        mask,
        mask as rank,
        null::integer[] as bits,
        fitness
    from fitness
    union all
    select
        landscape_id,
        mask,
        rank,
        bits,
        fitness
    from bounded_fitness
)

select
    landscapes.landscape_id,
    landscapes.dataset,
    landscapes.model,
    stored.mask,
    (coalesce(bit_count(stored.mask), len(stored.bits)) + len(landscapes.kept))::integer as size,
    landscapes.kept || list_select(
        landscapes.feature_names,
        coalesce(
            list_transform(stored.bits, lambda i: i + 1),
            list_filter(
                range(1, least(landscapes.n_features, 63) + 1),
                lambda i: (stored.mask >> (i - 1)) & 1 = 1
            )
        )
    ) as features,
    stored.fitness,
    stored.rank,
    list_sort(features) as feature_set
from stored
inner join landscapes on stored.landscape_id = landscapes.landscape_id;

comment on view subsets is 'One row per stored subset.';
comment on column subsets.landscape_id is 'Number of the landscape in this file.';
comment on column subsets.dataset is 'Name of the dataset.';
comment on column subsets.model is
'Label of the model and its protocol, such as knn or knn-scaled.';
comment on column subsets.mask is
'The subset: bit i is set if feature i is in it. Null past 63 features.';
comment on column subsets.size is 'Features in the subset, kept ones included.';
comment on column subsets.features is 'Names of the features in the subset, kept ones first.';
comment on column subsets.fitness is 'The subset''s mean cross-validated score. Higher is better.';
comment on column subsets.rank is
'Its key at any width: the mask or, where some sizes are left out, its place by size and mask.';
comment on column subsets.feature_set is
'The same names, sorted, to find a subset: where feature_set = list_sort([...]).';
