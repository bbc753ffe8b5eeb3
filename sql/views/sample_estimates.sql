create or replace view sample_estimates as
select
    samples.sample_id,
    samples.dataset,
    samples.model,
    samples.n_scored,
    stored_estimates.* exclude (sample_id)
from stored_estimates
inner join samples on stored_estimates.sample_id = samples.sample_id;

comment on view sample_estimates is
'One row per sample and measure. These are estimates, not exact values.';
