create or replace view sampled_lon_edges as
select
    samples.sample_id,
    samples.dataset,
    samples.model,
    stored_sampled_edges.* exclude (sample_id)
from stored_sampled_edges
inner join samples on stored_sampled_edges.sample_id = samples.sample_id;

comment on view sampled_lon_edges is 'One row per sample and LON edge that it observed.';
comment on column sampled_lon_edges.sample_id is 'Number of the sample in this file.';
comment on column sampled_lon_edges.dataset is 'Name of the dataset.';
comment on column sampled_lon_edges.model is
'Label of the model and its protocol, such as knn or cfs.';
comment on column sampled_lon_edges.source is
'The sampled optimum that the edge leaves, by its optimum_id.';
comment on column sampled_lon_edges.target is
'The sampled optimum that the edge enters, by its optimum_id.';
comment on column sampled_lon_edges.weight is
'Share of the sampled two-bit flips whose climb ended in the target.';
