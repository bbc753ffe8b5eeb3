-- How large is the largest plateau of the first landscape? Live views obey the variable.
set variable landscape_id = 1;

select
    dataset,
    model,
    plateau_id,
    fitness,
    count(*) as n_subsets
from plateau_components
group by dataset, model, plateau_id, fitness
order by n_subsets desc, plateau_id asc
limit 1;
