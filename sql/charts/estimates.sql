-- What each sample estimated.
select
    chosen_samples.title,
    estimates.*
from chosen_samples
inner join sample_estimates as estimates on chosen_samples.sample_id = estimates.sample_id
order by estimates.sample_id, estimates.measure = 'n_local_optima', estimates.measure;
