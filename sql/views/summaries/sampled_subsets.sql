create or replace view sampled_subsets as
select
    samples.sample_id,
    samples.dataset,
    samples.model,
    stored_sampled_subsets.* exclude (sample_id)
from stored_sampled_subsets
inner join samples on stored_sampled_subsets.sample_id = samples.sample_id;

comment on view sampled_subsets is 'One row per sample and subset that it scored.';
comment on column sampled_subsets.sample_id is 'Number of the sample in this file.';
comment on column sampled_subsets.dataset is 'Name of the dataset.';
comment on column sampled_subsets.model is
'Label of the model and its protocol, such as knn or cfs.';
comment on column sampled_subsets.bits is
'The subset: a 1 or a 0 for each feature, the first feature first.';
comment on column sampled_subsets.fitness is 'The subset''s score. Higher is better.';
