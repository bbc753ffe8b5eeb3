create or replace view sampled_lon_edges as
select
    samples.sample_id,
    samples.dataset,
    samples.model,
    stored_sampled_edges.* exclude (sample_id)
from stored_sampled_edges
inner join samples on stored_sampled_edges.sample_id = samples.sample_id;

comment on view sampled_lon_edges is 'One row per sample and LON edge that it observed.';
