-- The measure views of the landscape $1, in one row. Each works on one thread, so they are asked
-- together, which lets DuckDB run them side by side.
with plateaus as (
    select
        coalesce(list(mask::integer), []) as masks,
        coalesce(list(plateau_id::integer), []) as plateau_ids
    from plateau_components
    where landscape_id = $1 and plateau_id < mask
)

select
    ruggedness.ruggedness,
    ruggedness.autocorrelation,
    neutrality.neutrality,
    fdc.fdc,
    fdc.by_distance,
    plateaus.masks,
    plateaus.plateau_ids
from ruggedness
cross join neutrality
cross join fdc
cross join plateaus
where ruggedness.landscape_id = $1 and neutrality.landscape_id = $1 and fdc.landscape_id = $1;
