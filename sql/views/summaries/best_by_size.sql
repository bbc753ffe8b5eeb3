create or replace view best_by_size as
select
    landscapes.landscape_id,
    landscapes.dataset,
    landscapes.model,
    stored_sizes.* exclude (landscape_id, best_bits),
    landscapes.kept || list_select(
        landscapes.feature_names,
        coalesce(
            list_transform(stored_sizes.best_bits, lambda i: i + 1),
            list_filter(range(1, 64), lambda i: (stored_sizes.best_mask >> (i - 1)) & 1 = 1)
        )
    ) as features
from stored_sizes
inner join landscapes on stored_sizes.landscape_id = landscapes.landscape_id;

comment on view best_by_size is 'One row per landscape and subset size.';
comment on column best_by_size.landscape_id is 'Number of the landscape in this file.';
comment on column best_by_size.dataset is 'Name of the dataset.';
comment on column best_by_size.model is
'Label of the model and its protocol, such as knn or knn-scaled.';
comment on column best_by_size.size is 'Features in the subset, kept ones included.';
comment on column best_by_size.n_subsets is 'Subsets of this size.';
comment on column best_by_size.mean_fitness is 'Their mean fitness; null if not all are stored.';
comment on column best_by_size.best_fitness is 'Their highest fitness.';
comment on column best_by_size.best_mask is 'The lowest mask that has it; null past 63 features.';
comment on column best_by_size.features is 'Names of the features in that subset, kept ones first.';
