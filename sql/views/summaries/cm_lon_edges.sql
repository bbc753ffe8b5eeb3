create or replace view cm_lon_edges as
select
    edges.landscape_id,
    edges.dataset,
    edges.model,
    sources.cm_node_id as source,
    targets.cm_node_id as target,
    sum(edges.weight) as weight
from monotonic_lon_edges as edges
inner join stored_optima as sources
    on edges.landscape_id = sources.landscape_id and edges.source = sources.optimum_id
inner join stored_optima as targets
    on edges.landscape_id = targets.landscape_id and edges.target = targets.optimum_id
group by all;

comment on view cm_lon_edges is 'One row per edge of the compressed monotonic LON (CM-LON).';
comment on column cm_lon_edges.landscape_id is 'Number of the landscape in this file.';
comment on column cm_lon_edges.dataset is 'Name of the dataset.';
comment on column cm_lon_edges.model is
'Label of the model and its protocol, such as knn or knn-scaled.';
comment on column cm_lon_edges.source is 'The node that the edge leaves, by its cm_node_id.';
comment on column cm_lon_edges.target is 'The node that the edge enters, by its cm_node_id.';
comment on column cm_lon_edges.weight is 'Sum of the weights of the LON edges that it stands for.';
