create or replace view sampled_optima as
select
    samples.sample_id,
    samples.dataset,
    samples.model,
    stored_sampled_optima.* exclude (sample_id)
from stored_sampled_optima
inner join samples on stored_sampled_optima.sample_id = samples.sample_id;

comment on view sampled_optima is 'One row per sample and local optimum that it found.';
comment on column sampled_optima.sample_id is 'Number of the sample in this file.';
comment on column sampled_optima.dataset is 'Name of the dataset.';
comment on column sampled_optima.model is
'Label of the model and its protocol, such as knn or cfs.';
comment on column sampled_optima.optimum_id is 'Number of the optimum in its sample.';
comment on column sampled_optima.features is 'Names of the features in the optimum.';
comment on column sampled_optima.fitness is 'Fitness of the optimum.';
comment on column sampled_optima.hits is 'Climbs that ended in it.';
