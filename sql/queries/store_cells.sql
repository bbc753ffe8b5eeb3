-- Gather `incoming`, whose cells run column after column, into the dataset $4. It has $3 rows and
-- $5 features, then columns with the roles $6. Those at the positions $1 have the levels $2.
insert into dataset_cells
with nominal as (
    select
        unnest($1::integer[]) as position,
        unnest($2::varchar[][]) as levels
),

gathered as (
    select
        (place // $3)::integer as position,
        list(cell order by place) as cells
    from incoming
    group by all
)

select
    $4 as dataset,
    gathered.position,
    case
        when gathered.position < $5 then 'feature'
        else list_extract($6::varchar[], gathered.position - $5 + 1)
    end as role,
    nominal.levels,
    gathered.cells
from gathered
left join nominal on gathered.position = nominal.position
order by gathered.position;
