create or replace view complete_landscapes as
select
    landscape_id,
    dataset,
    model,
    n_features,
    n_subsets,
    (len(kept) = 0)::integer as first_mask
from landscapes
where finished and max_features is null;

comment on view complete_landscapes is
'One row per landscape that has every subset, and so every neighbor: those that have measures.';
comment on column complete_landscapes.landscape_id is 'Number of the landscape in this file.';
comment on column complete_landscapes.dataset is 'Name of the dataset.';
comment on column complete_landscapes.model is
'Label of the model and its protocol, such as knn or knn-scaled.';
comment on column complete_landscapes.n_features is 'Bits in a mask.';
comment on column complete_landscapes.n_subsets is 'Feasible subsets.';
comment on column complete_landscapes.first_mask is
'1, or 0 where kept features make the empty mask feasible.';
