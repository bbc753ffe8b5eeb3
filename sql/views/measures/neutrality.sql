create or replace view neutrality as
with ties as materialized (
    select
        landscape_id,
        count(*) as n_pairs,
        count(*) filter (where bit_count(neighbor_mask) = 1) as n_with_single
    from neighbor_pairs
    where fitness = neighbor_fitness
    group by landscape_id
),

-- A tie adds 1 / degree at each end. Without the empty subset, a single feature has one neighbor
-- fewer than the rest.
shares as (
    select
        landscapes.landscape_id,
        landscapes.dataset,
        landscapes.model,
        landscapes.n_subsets,
        coalesce(2 * ties.n_pairs - ties.n_with_single, 0) / landscapes.n_features as of_others,
        coalesce(ties.n_with_single, 0)
        / nullif(landscapes.n_features - landscapes.first_mask, 0) as of_singles
    from focused_landscapes as landscapes
    left join ties on landscapes.landscape_id = ties.landscape_id
)

select
    landscape_id,
    dataset,
    model,
    (of_others + of_singles) / n_subsets as neutrality
from shares;

comment on view neutrality is
'One row per finished landscape: how often a move changes nothing. Live.';
comment on column neutrality.landscape_id is 'Number of the landscape in this file.';
comment on column neutrality.dataset is 'Name of the dataset.';
comment on column neutrality.model is
'Label of the model and its protocol, such as knn or knn-scaled.';
comment on column neutrality.neutrality is
'Mean share of a subset''s neighbors that have its fitness.';
