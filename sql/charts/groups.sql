-- The feature groups of each dataset, from its first pgss selection if it has one: the ten groups
-- whose predominant features were chosen most, and up to 25 members of each.
with first_selections as (
    select *
    from chosen_selections
    qualify row_number() over (partition by dataset order by method <> 'pgss', selection_id) = 1
),

members as materialized (
    select
        first_selections.*,
        grouped.* exclude (selection_id),
        coalesce(features.frequency, 0) as frequency,
        count(distinct grouped.predominant) over selection as n_groups,
        count(distinct grouped.feature) over selection as n_grouped
    from first_selections
    inner join stored_groups as grouped on first_selections.selection_id = grouped.selection_id
    left join selection_frequency as features
        on grouped.selection_id = features.selection_id and grouped.feature = features.feature
    window selection as (partition by grouped.selection_id)
),

leaders as (
    select
        selection_id,
        predominant
    from members
    where feature = predominant
    qualify row_number() over (
        partition by selection_id order by frequency desc, relevance desc, feature asc
    ) <= 10
)

select members.*
from members
inner join leaders
    on members.selection_id = leaders.selection_id and members.predominant = leaders.predominant
qualify
    row_number() over (
        partition by members.selection_id, members.predominant
        order by
            members.feature = members.predominant desc,
            members.frequency desc,
            members.uncertainty desc,
            members.feature asc
    ) <= 25
order by
    members.selection_id asc, members.relevance desc, members.feature asc, members.predominant asc;
