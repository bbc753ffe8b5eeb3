create or replace view neighbors as
select * from neighbor_pairs
union all
select
    landscape_id,
    dataset,
    model,
    neighbor_mask as mask,
    neighbor_fitness as fitness,
    mask as neighbor_mask,
    fitness as neighbor_fitness
from neighbor_pairs;

comment on view neighbors is 'One row per ordered pair of neighbors. Live.';
comment on column neighbors.landscape_id is 'Number of the landscape in this file.';
comment on column neighbors.dataset is 'Name of the dataset.';
comment on column neighbors.model is
'Label of the model and its protocol, such as knn or knn-scaled.';
comment on column neighbors.mask is 'The subset: bit i is set if feature i is in it.';
comment on column neighbors.fitness is
'The subset''s mean cross-validated score. Higher is better.';
comment on column neighbors.neighbor_mask is 'A subset that differs from mask in one feature.';
comment on column neighbors.neighbor_fitness is 'The neighbor''s fitness.';
