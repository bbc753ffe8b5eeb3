-- The nodes of the LON of landscape $1, with all that is known of them.
select
    optimum_id as node,
    * exclude (landscape_id, dataset, model, optimum_id)
    replace (array_to_string(features, ', ') as features)
from local_optima
where landscape_id = $1
order by optimum_id;
