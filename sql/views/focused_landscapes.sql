create or replace view focused_landscapes as
select
    landscape_id,
    dataset,
    model,
    n_features,
    n_subsets,
    (len(kept) = 0)::integer as first_mask
from landscapes
where
    finished
    and (getvariable('landscape_id') is null or landscape_id = getvariable('landscape_id'));

comment on view focused_landscapes is 'One row per finished landscape that the live views work on.';
comment on column focused_landscapes.first_mask is
'1, or 0 where kept features make the empty mask feasible.';
