create or replace view sampled_optima as
select
    samples.sample_id,
    samples.dataset,
    samples.model,
    stored_sampled_optima.* exclude (sample_id)
from stored_sampled_optima
inner join samples on stored_sampled_optima.sample_id = samples.sample_id;

comment on view sampled_optima is 'One row per sample and local optimum that it found.';
