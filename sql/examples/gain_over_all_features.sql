-- How much does the best subset seem to gain over using every feature?
select
    dataset,
    model,
    max(best_fitness) - arg_max(best_fitness, size) as apparent_gain
from best_by_size
group by dataset, model
order by apparent_gain desc;
