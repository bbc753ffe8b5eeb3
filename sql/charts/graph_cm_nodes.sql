-- The nodes of the CM-LON of landscape $1, with all that is known of them.
select
    cm_node_id as node,
    * exclude (landscape_id, dataset, model, cm_node_id)
    replace (array_to_string(features, ', ') as features)
from cm_lon_nodes
where landscape_id = $1
order by cm_node_id;
