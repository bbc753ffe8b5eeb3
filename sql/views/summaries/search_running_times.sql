create or replace view search_running_times as
select
    landscape_id,
    dataset,
    model,
    algorithm,
    budget,
    gap,
    target,
    count(evaluations) / count(*) as success_rate,
    sum(coalesce(evaluations, spent)) / nullif(count(evaluations), 0) as expected_running_time
from search_hits
group by all;

comment on view search_running_times is 'One row per landscape, search, budget and target.';
comment on column search_running_times.landscape_id is 'Number of the landscape in this file.';
comment on column search_running_times.dataset is 'Name of the dataset.';
comment on column search_running_times.model is
'Label of the model and its protocol, such as knn or knn-scaled.';
comment on column search_running_times.algorithm is 'Name of the search.';
comment on column search_running_times.budget is 'Most evaluations of a run; null if none was set.';
comment on column search_running_times.gap is
'How far the target is below the best fitness, as a share of the way to the mean.';
comment on column search_running_times.target is 'The fitness to reach.';
comment on column search_running_times.success_rate is 'Share of the runs that reached the target.';
comment on column search_running_times.expected_running_time is
'Evaluations to reach it, with a restart after each failed run; null if no run did.';
