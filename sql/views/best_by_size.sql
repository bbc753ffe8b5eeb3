create or replace view best_by_size as
select
    landscapes.landscape_id,
    landscapes.dataset,
    landscapes.model,
    stored_sizes.* exclude (landscape_id),
    landscapes.kept || list_select(
        landscapes.feature_names,
        list_filter(range(1, 25), lambda i: (stored_sizes.best_mask >> (i - 1)) & 1 = 1)
    ) as features
from stored_sizes
inner join landscapes on stored_sizes.landscape_id = landscapes.landscape_id;

comment on view best_by_size is 'One row per landscape and subset size.';
