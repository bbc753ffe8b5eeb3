create or replace view cm_lon_nodes as
select
    optima.landscape_id,
    optima.dataset,
    optima.model,
    optima.cm_node_id,
    optima.fitness,
    optima.is_global,
    stored_funnels.sink_id is not null as is_sink,
    count(*)::bigint as n_optima,
    sum(optima.basin_size)::bigint as basin_size,
    arg_min(optima.features, optima.optimum_id) as features
from local_optima as optima
left join stored_funnels
    on
        optima.landscape_id = stored_funnels.landscape_id
        and optima.cm_node_id = stored_funnels.sink_id
group by all;

comment on view cm_lon_nodes is
'One row per CM-LON node: equally fit optima that LON edges connect.';
comment on column cm_lon_nodes.landscape_id is 'Number of the landscape in this file.';
comment on column cm_lon_nodes.dataset is 'Name of the dataset.';
comment on column cm_lon_nodes.model is
'Label of the model and its protocol, such as knn or knn-scaled.';
comment on column cm_lon_nodes.cm_node_id is 'The node, known by its lowest optimum_id.';
comment on column cm_lon_nodes.fitness is 'Fitness of each of its optima.';
comment on column cm_lon_nodes.is_global is 'Whether it has the best fitness.';
comment on column cm_lon_nodes.basin_size is 'Subsets whose climb ends in one of its optima.';
comment on column cm_lon_nodes.features is
'Names of the features in its lowest mask, kept ones first.';
comment on column cm_lon_nodes.is_sink is 'Whether no edge leads to another node.';
comment on column cm_lon_nodes.n_optima is 'Local optima merged into it.';
