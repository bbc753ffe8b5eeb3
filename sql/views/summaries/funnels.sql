create or replace view funnels as
select
    landscapes.landscape_id,
    landscapes.dataset,
    landscapes.model,
    stored_funnels.* exclude (landscape_id)
from stored_funnels
inner join landscapes on stored_funnels.landscape_id = landscapes.landscape_id;

comment on view funnels is 'One row per sink of the CM-LON, with the size of its funnel.';
comment on column funnels.landscape_id is 'Number of the landscape in this file.';
comment on column funnels.dataset is 'Name of the dataset.';
comment on column funnels.model is
'Label of the model and its protocol, such as knn or knn-scaled.';
comment on column funnels.sink_id is 'The CM-LON node that has no edge to another node.';
comment on column funnels.fitness is 'Fitness of the sink.';
comment on column funnels.is_global is 'Whether the sink has the best fitness.';
comment on column funnels.n_nodes is 'CM-LON nodes that can reach the sink, itself included.';
comment on column funnels.basin_share is
'Share of subsets in the basins of those nodes. Funnels may overlap.';
