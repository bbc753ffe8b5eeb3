create or replace view basins as
select
    landscapes.landscape_id,
    landscapes.dataset,
    landscapes.model,
    stored_basins.* exclude (landscape_id)
from stored_basins
inner join landscapes on stored_basins.landscape_id = landscapes.landscape_id;

comment on view basins is 'One row per subset, with the local optimum that its climb ends in.';
comment on column basins.landscape_id is 'Number of the landscape in this file.';
comment on column basins.dataset is 'Name of the dataset.';
comment on column basins.model is 'Label of the model and its protocol, such as knn or knn-scaled.';
comment on column basins.mask is 'The subset: bit i is set if feature i is in it.';
comment on column basins.optimum_id is 'The local optimum that the subset''s climb ends in.';
