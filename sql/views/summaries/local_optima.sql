create or replace view local_optima as
select
    landscapes.landscape_id,
    landscapes.dataset,
    landscapes.model,
    stored_optima.* exclude (landscape_id),
    landscapes.kept || list_select(
        landscapes.feature_names,
        list_filter(range(1, 64), lambda i: (stored_optima.optimum_id >> (i - 1)) & 1 = 1)
    ) as features
from stored_optima
inner join landscapes on stored_optima.landscape_id = landscapes.landscape_id;

comment on view local_optima is
'One row per local optimum. The features are those of its lowest mask.';
comment on column local_optima.landscape_id is 'Number of the landscape in this file.';
comment on column local_optima.dataset is 'Name of the dataset.';
comment on column local_optima.model is
'Label of the model and its protocol, such as knn or knn-scaled.';
comment on column local_optima.optimum_id is
'The local optimum, known by the lowest mask of its plateau.';
comment on column local_optima.fitness is 'Fitness of every subset in its plateau.';
comment on column local_optima.is_global is 'Whether it has the best fitness.';
comment on column local_optima.plateau_size is 'Subsets in its plateau.';
comment on column local_optima.basin_size is 'Subsets whose climb ends in it.';
comment on column local_optima.incoming_strength is
'Sum of the LON weights into it, its self-loop included.';
comment on column local_optima.cm_node_id is
'Its node in the CM-LON, known by the node''s lowest optimum_id.';
comment on column local_optima.features is
'Names of the features in its plateau''s lowest mask, kept ones first.';
