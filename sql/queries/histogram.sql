-- The rows of stored_histograms for the landscape in focus.
with span as (
    select
        min(fitness) as lowest,
        (max(fitness) - min(fitness)) / 40 as width
    from focused_fitness
),

binned as (
    select
        span.lowest,
        span.width,
        least(coalesce(floor((points.fitness - span.lowest) / nullif(span.width, 0)), 0), 39) as bin
    from focused_fitness as points
    cross join span
)

select
    lowest + bin * width as low,
    lowest + (bin + 1) * width as high,
    count(*) as n_subsets
from binned
group by all
order by low;
