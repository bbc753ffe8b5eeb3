create or replace view sample_estimates as
select
    samples.sample_id,
    samples.dataset,
    samples.model,
    samples.n_scored,
    stored_estimates.* exclude (sample_id),
    samples.scoring,
    samples.positive,
    samples.empty_fitness
from stored_estimates
inner join samples on stored_estimates.sample_id = samples.sample_id;

comment on view sample_estimates is
'One row per sample and measure. These are estimates, not exact values.';
comment on column sample_estimates.sample_id is 'Number of the sample in this file.';
comment on column sample_estimates.dataset is 'Name of the dataset.';
comment on column sample_estimates.model is
'Label of the model and its protocol, such as knn or cfs.';
comment on column sample_estimates.n_scored is 'Distinct subsets scored.';
comment on column sample_estimates.measure is 'neutrality, ruggedness or n_local_optima.';
comment on column sample_estimates.estimate is 'The estimate; not an exact value.';
comment on column sample_estimates.low is 'Lower end of its 95% confidence interval.';
comment on column sample_estimates.high is
'Upper end of that interval; null where the sample cannot bound it.';
comment on column sample_estimates.scoring is 'What fitness measures, such as accuracy.';
comment on column sample_estimates.positive is 'The class that counts as positive, if one does.';
comment on column sample_estimates.empty_fitness is 'Score of a constant prediction.';
