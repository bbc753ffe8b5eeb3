-- DuckDB pushes no filter into a recursive query, and does not reliably into a correlated one.
-- So a measure that iterates does so within this one row, over lists. A filter on the dataset, the
-- model or the id then reaches the scan of `fitness`, and no other landscape is touched.
create or replace view fitness_lists as
select
    landscapes.landscape_id,
    landscapes.dataset,
    landscapes.model,
    landscapes.first_mask,
    list_transform(range(landscapes.n_features), lambda place: 1 << place) as bits,
    list_resize([]::double[], landscapes.first_mask)
    || list(fitness.fitness order by fitness.mask) as scores
from complete_landscapes as landscapes
inner join fitness on landscapes.landscape_id = fitness.landscape_id
group by
    landscapes.landscape_id,
    landscapes.dataset,
    landscapes.model,
    landscapes.first_mask,
    landscapes.n_features
-- With a row missing or doubled, every later score would stand at another's place.
having count(*) + landscapes.first_mask = 1 << landscapes.n_features;

comment on view fitness_lists is 'One row per complete landscape, with all its scores. Live.';
comment on column fitness_lists.landscape_id is 'Number of the landscape in this file.';
comment on column fitness_lists.dataset is 'Name of the dataset.';
comment on column fitness_lists.model is
'Label of the model and its protocol, such as knn or knn-scaled.';
comment on column fitness_lists.first_mask is
'1, or 0 where kept features make the empty mask feasible.';
comment on column fitness_lists.bits is 'The value of each bit of a mask: 1, 2, 4 and so on.';
comment on column fitness_lists.scores is
'Fitness by mask: scores[mask + 1]. Null for an infeasible empty subset.';
