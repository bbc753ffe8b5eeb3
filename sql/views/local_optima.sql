create or replace view local_optima as
select
    landscapes.landscape_id,
    landscapes.dataset,
    landscapes.model,
    stored_optima.* exclude (landscape_id),
    landscapes.kept || list_select(
        landscapes.feature_names,
        list_filter(range(1, 25), lambda i: (stored_optima.optimum_id >> (i - 1)) & 1 = 1)
    ) as features
from stored_optima
inner join landscapes on stored_optima.landscape_id = landscapes.landscape_id;

comment on view local_optima is
'One row per local optimum. The features are those of its lowest mask.';
