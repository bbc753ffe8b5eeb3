-- What does the best score lose if one feature may not be used?
select
    effects.dataset,
    effects.model,
    effects.feature,
    max(fitness.fitness)
    - max(fitness.fitness) filter (where fitness.mask & (1 << effects.bit) = 0) as loss
from feature_effects as effects
inner join fitness on effects.landscape_id = fitness.landscape_id
group by effects.dataset, effects.model, effects.feature
order by loss desc;
