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
