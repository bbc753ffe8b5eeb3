create or replace view fitness_by_distance as
select
    landscapes.landscape_id,
    landscapes.dataset,
    landscapes.model,
    stored_distances.* exclude (landscape_id)
from stored_distances
inner join landscapes on stored_distances.landscape_id = landscapes.landscape_id;

comment on view fitness_by_distance is 'One row per landscape and distance from the best subsets.';
comment on column fitness_by_distance.landscape_id is 'Number of the landscape in this file.';
comment on column fitness_by_distance.dataset is 'Name of the dataset.';
comment on column fitness_by_distance.model is
'Label of the model and its protocol, such as knn or knn-scaled.';
comment on column fitness_by_distance.distance is
'Features to add or remove to reach the nearest best subset.';
comment on column fitness_by_distance.n_subsets is 'Subsets at this distance.';
comment on column fitness_by_distance.mean_fitness is 'Their mean fitness.';
comment on column fitness_by_distance.sd_fitness is 'Standard deviation of their fitness.';
comment on column fitness_by_distance.worst_fitness is 'Their lowest fitness.';
comment on column fitness_by_distance.best_fitness is 'Their highest fitness.';
