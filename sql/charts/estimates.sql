-- What each sample estimated.
select
    chosen_samples.title,
    chosen_samples.scoring,
    chosen_samples.protocol,
    chosen_samples.positive,
    coalesce(chosen_samples.decisions, []) as decisions,
    chosen_samples.empty_fitness,
    datasets.task,
    estimates.*
from chosen_samples
inner join datasets on chosen_samples.dataset = datasets.dataset
inner join sample_estimates as estimates on chosen_samples.sample_id = estimates.sample_id
order by estimates.sample_id, estimates.measure = 'n_local_optima', estimates.measure;
