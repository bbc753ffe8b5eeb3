-- How large is the largest plateau of the first landscape?
select
    dataset,
    model,
    plateau_id,
    fitness,
    count(*) as n_subsets
from plateau_components
where landscape_id = 1
group by dataset, model, plateau_id, fitness
order by n_subsets desc, plateau_id asc
limit 1;
