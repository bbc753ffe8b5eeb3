-- The rows of stored_histograms for the landscape $1.
with points as not materialized (
    select fitness from fitness
    where landscape_id = $1
),

span as (
    select
        min(fitness) as lowest,
        (max(fitness) - min(fitness)) / 40 as width
    from points
),

binned as (
    select
        span.lowest,
        span.width,
        least(coalesce(floor((points.fitness - span.lowest) / nullif(span.width, 0)), 0), 39) as bin
    from points
    cross join span
)

select
    lowest + bin * width as low,
    lowest + (bin + 1) * width as high,
    count(*) as n_subsets
from binned
group by all
order by low;
