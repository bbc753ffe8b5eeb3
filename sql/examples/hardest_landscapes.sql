-- On which landscapes do the searches fail most?
select
    summary.dataset,
    summary.model,
    summary.n_local_optima,
    summary.fdc,
    avg(searches.success_rate) as success_rate
from landscape_summary as summary
inner join search_summary as searches on summary.landscape_id = searches.landscape_id
group by summary.dataset, summary.model, summary.n_local_optima, summary.fdc
order by success_rate;
