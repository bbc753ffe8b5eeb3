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
    and max_features is null
    and (getvariable('landscape_id') is null or landscape_id = getvariable('landscape_id'));

comment on view focused_landscapes is 'One row per finished landscape that the live views work on.';
comment on column focused_landscapes.landscape_id is 'Number of the landscape in this file.';
comment on column focused_landscapes.dataset is 'Name of the dataset.';
comment on column focused_landscapes.model is
'Label of the model and its protocol, such as knn or knn-scaled.';
comment on column focused_landscapes.n_features is 'Bits in a mask.';
comment on column focused_landscapes.n_subsets is
'Feasible subsets: all but the empty one, which counts if kept has features.';
comment on column focused_landscapes.first_mask is
'1, or 0 where kept features make the empty mask feasible.';
