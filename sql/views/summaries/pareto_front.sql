create or replace view pareto_front as
with by_size as (
    select
        landscape_id,
        features,
        size::double as cost,
        best_fitness as fitness
    from best_by_size
    where landscape_id not in (select stored_fronts.landscape_id from stored_fronts)
    qualify best_fitness > coalesce(max(best_fitness) over (
        partition by landscape_id order by size rows between unbounded preceding and 1 preceding
    ), '-infinity'::double)
),

fronts as (
    select
        by_size.*,
        false as has_costs
    from by_size
    union all by name
    select
        stored_fronts.*,
        true as has_costs
    from stored_fronts
)

select
    landscapes.landscape_id,
    landscapes.dataset,
    landscapes.model,
    landscapes.scoring,
    fronts.features,
    len(fronts.features)::integer as size,
    fronts.cost,
    fronts.fitness,
    fronts.has_costs
from fronts
inner join landscapes on fronts.landscape_id = landscapes.landscape_id;

comment on view pareto_front is
'One row per landscape and subset that no cheaper one matches. Of tied subsets, one is shown.';
comment on column pareto_front.landscape_id is 'Number of the landscape in this file.';
comment on column pareto_front.dataset is 'Name of the dataset.';
comment on column pareto_front.model is
'Label of the model and its protocol, such as knn or knn-scaled.';
comment on column pareto_front.scoring is 'What fitness measures, such as accuracy.';
comment on column pareto_front.features is 'Names of the features in the subset, kept ones first.';
comment on column pareto_front.size is 'Features in the subset, kept ones included.';
comment on column pareto_front.cost is 'What they cost together; without costs, their number.';
comment on column pareto_front.fitness is
'The subset''s mean cross-validated score. As the best of many, it is optimistic.';
comment on column pareto_front.has_costs is 'Whether the last recommendation was given --costs.';
