create or replace view neutrality as
with flips as (
    select
        *,
        unnest(bits) as flip
    from fitness_lists
),

moves as (
    select
        *,
        unnest(range(first_mask, len(scores))) as mask
    from flips
),

-- Without the empty subset, a single feature has one neighbor fewer than the rest.
by_degree as (
    select
        landscape_id,
        dataset,
        model,
        len(scores) - first_mask as n_subsets,
        len(bits) - first_mask * (bit_count(mask) = 1)::integer as degree,
        count(*) filter (where scores[mask + 1] = scores[xor(mask, flip) + 1]) as n_ties
    from moves
    group by all
)

select
    landscape_id,
    dataset,
    model,
    sum(n_ties / nullif(degree, 0)) / n_subsets as neutrality
from by_degree
group by landscape_id, dataset, model, n_subsets;

comment on view neutrality is
'One row per complete landscape: how often a move changes nothing. Live.';
comment on column neutrality.landscape_id is 'Number of the landscape in this file.';
comment on column neutrality.dataset is 'Name of the dataset.';
comment on column neutrality.model is
'Label of the model and its protocol, such as knn or knn-scaled.';
comment on column neutrality.neutrality is
'Mean share of a subset''s neighbors that have its fitness.';
