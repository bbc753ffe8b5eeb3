create or replace view neutrality as
with flips as (
    select
        *,
        unnest(bits) as flip
    from fitness_lists
),

pairs as (
    select
        *,
        unnest(range(len(scores) // 2)) as pair
    from flips
),

-- A pair's number, with a 0 put in at the flipped bit, is the smaller subset.
compared as (
    select
        *,
        pair + (pair & -flip) as mask,
        coalesce(scores[mask + 1] = scores[mask + flip + 1], false) as is_tie
    from pairs
),

ties as (
    select
        landscape_id,
        dataset,
        model,
        first_mask,
        len(bits) as n_features,
        count_if(is_tie) as n_pairs,
        count_if(is_tie and bit_count(mask) = 1) as n_with_single
    from compared
    group by all
)

-- A tie adds 1 / degree at each end. Without the empty subset, a single feature has one neighbor
-- fewer than the rest.
select
    landscape_id,
    dataset,
    model,
    (
        (2 * n_pairs - n_with_single) / n_features
        + n_with_single / nullif(n_features - first_mask, 0)
    ) / ((1 << n_features) - first_mask) as neutrality
from ties;

comment on view neutrality is
'One row per complete landscape: how often a move changes nothing. Live.';
comment on column neutrality.landscape_id is 'Number of the landscape in this file.';
comment on column neutrality.dataset is 'Name of the dataset.';
comment on column neutrality.model is
'Label of the model and its protocol, such as knn or knn-scaled.';
comment on column neutrality.neutrality is
'Mean share of a subset''s neighbors that have its fitness.';
