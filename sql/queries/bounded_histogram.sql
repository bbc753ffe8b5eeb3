-- The rows of stored_histograms for the bounded landscape $1: its bins of width $2, joined into $3.
with span as (
    select
        min(bin) as lowest,
        (max(bin) - min(bin)) // $3 + 1 as step
    from stored_bins
    where landscape_id = $1
),

joined as (
    select
        span.step,
        span.lowest + (bins.bin - span.lowest) // span.step * span.step as first_bin,
        bins.n_subsets
    from stored_bins as bins
    cross join span
    where bins.landscape_id = $1
)

select
    first_bin * $2::double as low,
    (first_bin + step) * $2::double as high,
    sum(n_subsets)::bigint as n_subsets
from joined
group by all
order by low;
