-- Every model label in the file, oldest first. Colors follow from all of them, whatever is drawn.
with labels as (
    select
        model,
        [0, landscape_id] as age
    from landscapes
    union all
    select
        model,
        [1, sample_id] as age
    from samples
)

select model
from labels
group by model
order by min(age);
