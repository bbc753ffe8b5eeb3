create or replace view sampled_subsets as
select
    samples.sample_id,
    samples.dataset,
    samples.model,
    stored_sampled_subsets.* exclude (sample_id)
from stored_sampled_subsets
inner join samples on stored_sampled_subsets.sample_id = samples.sample_id;

comment on view sampled_subsets is 'One row per sample and subset that it scored.';
