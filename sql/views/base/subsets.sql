create or replace view subsets as
select
    landscapes.landscape_id,
    landscapes.dataset,
    landscapes.model,
    fitness.mask,
    (bit_count(fitness.mask) + len(landscapes.kept))::integer as size,
    landscapes.kept || list_select(
        landscapes.feature_names,
        list_filter(range(1, 25), lambda i: (fitness.mask >> (i - 1)) & 1 = 1)
    ) as features,
    fitness.fitness
from fitness
inner join landscapes on fitness.landscape_id = landscapes.landscape_id;

comment on view subsets is 'One row per scored subset.';
comment on column subsets.landscape_id is 'Number of the landscape in this file.';
comment on column subsets.dataset is 'Name of the dataset.';
comment on column subsets.model is
'Label of the model and its protocol, such as knn or knn-scaled.';
comment on column subsets.mask is 'The subset: bit i is set if feature i is in it.';
comment on column subsets.size is 'Features in the subset, kept ones included.';
comment on column subsets.features is 'Names of the features in the subset, kept ones first.';
comment on column subsets.fitness is 'The subset''s mean cross-validated score. Higher is better.';
