create or replace view cm_lon_nodes as
select
    optima.landscape_id,
    optima.dataset,
    optima.model,
    optima.cm_node_id,
    optima.fitness,
    optima.is_global,
    stored_funnels.sink_id is not null as is_sink,
    count(*)::integer as n_optima,
    sum(optima.basin_size)::integer as basin_size,
    arg_min(optima.features, optima.optimum_id) as features
from local_optima as optima
left join stored_funnels
    on
        optima.landscape_id = stored_funnels.landscape_id
        and optima.cm_node_id = stored_funnels.sink_id
group by all;

comment on view cm_lon_nodes is
'One row per CM-LON node: equally fit optima that LON edges connect.';
comment on column cm_lon_nodes.is_sink is 'Whether no edge leads to another node.';
comment on column cm_lon_nodes.n_optima is 'Local optima merged into it.';
