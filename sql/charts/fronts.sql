-- The subsets that no cheaper one matches, then the advised subset, which may be off the front.
-- Costs and sizes get panels of their own.
with fronts as materialized (
    select
        chosen.panel || case when front.has_costs then ', by cost' else '' end as panel,
        chosen.place,
        front.*
    from chosen
    inner join pareto_front as front on chosen.landscape_id = front.landscape_id
),

advised as (
    select distinct
        fronts.* replace (
            advice.features as features,
            len(advice.features) as size,
            case when fronts.has_costs then advice.cost else len(advice.features) end as cost,
            advice.fitness as fitness
        )
    from fronts
    inner join recommendations as advice on fronts.landscape_id = advice.landscape_id
    where len(advice.features) > 0
),

points as (
    select
        fronts.*,
        false as is_advised
    from fronts
    union all
    select
        advised.*,
        true as is_advised
    from advised
    where advised.cost is not null
)

select * replace (array_to_string(features, ', ') as features)
from points
order by place, is_advised, cost;
