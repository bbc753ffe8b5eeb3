-- Plain label propagation needs a round over every tie for each step of a plateau's diameter.
-- So each subset first joins the tree of its lowest equal neighbor, and labels spread only over
-- the few links that remain between trees.
create or replace view plateau_components as
with recursive ties as materialized (
    select
        landscape_id,
        mask,
        min(neighbor_mask) as parent,
        bit_or(mask - neighbor_mask) as neutral_bits
    from neighbor_pairs
    where fitness = neighbor_fitness
    group by landscape_id, mask
),

-- A parent has one feature fewer, so five doublings reach the root from any of 24 features.
jumps (doublings, landscape_id, mask, ancestor) as (
    select
        0,
        landscape_id,
        mask,
        parent
    from ties
    union all
    select
        jumps.doublings + 1,
        jumps.landscape_id,
        jumps.mask,
        coalesce(above.ancestor, jumps.ancestor)
    from jumps
    left join jumps as above
        on jumps.landscape_id = above.landscape_id and jumps.ancestor = above.mask
    where jumps.doublings < 5
),

trees as materialized (
    select
        jumps.landscape_id,
        jumps.mask,
        jumps.ancestor as root,
        ties.neutral_bits - (ties.mask - ties.parent) as other_bits
    from jumps
    inner join ties on jumps.landscape_id = ties.landscape_id and jumps.mask = ties.mask
    where jumps.doublings = 5
),

other_ties as (
    select
        trees.landscape_id,
        trees.root,
        trees.mask - bits.bit_value as neighbor_mask
    from trees
    cross join bits
    where trees.other_bits & bits.bit_value > 0
),

bridges as materialized (
    select distinct
        other_ties.landscape_id,
        other_ties.root,
        coalesce(trees.root, other_ties.neighbor_mask) as other_root
    from other_ties
    left join trees
        on other_ties.landscape_id = trees.landscape_id and other_ties.neighbor_mask = trees.mask
    where other_ties.root <> coalesce(trees.root, other_ties.neighbor_mask)
),

-- Both directions of each bridge, and a link from each of its ends to itself.
links as materialized (
    select distinct
        landscape_id,
        unnest([root, other_root, root, other_root]) as root,
        unnest([other_root, root, root, other_root]) as other_root
    from bridges
),

-- Each round takes the lowest label among the linked trees' labels' own labels.
spreading (landscape_id, root, label, moved) as (
    select
        landscape_id,
        root,
        min(other_root),
        true
    from links
    group by landscape_id, root
    union all
    select
        links.landscape_id,
        links.root,
        min(shortcut.label),
        min(shortcut.label) < max(linked.label)
    from links
    inner join spreading as linked
        on links.landscape_id = linked.landscape_id and links.other_root = linked.root
    inner join spreading as shortcut
        on linked.landscape_id = shortcut.landscape_id and linked.label = shortcut.root
    where
        linked.landscape_id in (
            select unsettled.landscape_id from spreading as unsettled
            where unsettled.moved
        )
    group by links.landscape_id, links.root
),

labels as materialized (
    select
        landscape_id,
        root,
        min(label) as label
    from spreading
    group by landscape_id, root
),

rooted as (
    select
        points.landscape_id,
        points.mask,
        points.fitness,
        coalesce(trees.root, points.mask) as root
    from focused_fitness as points
    left join trees on points.landscape_id = trees.landscape_id and points.mask = trees.mask
)

select
    landscapes.landscape_id,
    landscapes.dataset,
    landscapes.model,
    rooted.mask,
    rooted.fitness,
    coalesce(labels.label, rooted.root) as plateau_id
from rooted
left join labels on rooted.landscape_id = labels.landscape_id and rooted.root = labels.root
inner join focused_landscapes as landscapes on rooted.landscape_id = landscapes.landscape_id;

comment on view plateau_components is
'One row per subset of a finished landscape, with its plateau. Live.';
comment on column plateau_components.landscape_id is 'Number of the landscape in this file.';
comment on column plateau_components.dataset is 'Name of the dataset.';
comment on column plateau_components.model is
'Label of the model and its protocol, such as knn or knn-scaled.';
comment on column plateau_components.mask is 'The subset: bit i is set if feature i is in it.';
comment on column plateau_components.fitness is
'The subset''s mean cross-validated score. Higher is better.';
comment on column plateau_components.plateau_id is
'Lowest mask of the connected set of equally fit neighbors that holds the subset.';
