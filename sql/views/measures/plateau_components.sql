-- The linter cannot parse a lambda of two parameters.
-- noqa: disable=PRS,LT01,LT02

-- Connected components, by hooking trees together. A subset is known by its place in the lists,
-- which is its mask plus 1. A forest is a list of each place's parent, which is never a higher
-- place. Two places are packed into one number, 32 bits each.

-- list_reduce over a padded list repeats a step. Parents only fall, so a forest is carried with
-- the total of its parents before the last step: once that stays the same it becomes null, and the
-- remaining steps do nothing.
create or replace macro plateau_steps(parents, n_steps) as
list_resize([struct_pack(up := parents, total := 0::hugeint)], n_steps + 1);

-- Point every place at its root. A step replaces each parent by the grandparent, halving the depth.
create or replace macro plateau_flatten(parents, n_steps) as
struct_extract(list_reduce(plateau_steps(parents, n_steps), lambda tall, _: case
    when tall.total is null then tall
    when tall.total = list_sum(tall.up) then struct_pack(up := tall.up, total := null::hugeint)
    else struct_pack(up := list_select(tall.up, tall.up), total := list_sum(tall.up))
end), 'up');

-- Each place is offered its own root as a parent, and each bridge offers the higher of its two
-- roots the lower one.
create or replace macro plateau_offers(roots, bridges) as
list_transform(roots, lambda root, place: (place << 32) + root)
|| list_transform(bridges::bigint[], lambda pair: greatest(
    (roots[pair >> 32]::bigint << 32) + roots[pair & 4294967295],
    (roots[pair & 4294967295]::bigint << 32) + roots[pair >> 32]
));

-- Each place takes its lowest offer. The list of one element gives the sorted offers a name.
create or replace macro plateau_hook(offers) as
list_transform([list_sort(offers::bigint[])], lambda sorted: list_transform(
    list_filter(sorted, lambda offer, i: i = 1 or offer >> 32 <> sorted[i - 1] >> 32),
    lambda offer: (offer & 4294967295)::integer
))[1];

create or replace view plateau_components as
-- The bits that each subset can lose at no change in fitness.
with ties as (
    select
        *,
        list_transform(range(len(scores)), lambda mask: list_sum(
            list_transform(bits, lambda flip: case
                when mask & flip > 0 and scores[xor(mask, flip) + 1] = scores[mask + 1] then flip
                else 0
            end)
        )::integer) as removable
    from fitness_lists
),

-- A subset first hangs below the one that lacks the lowest of them. A tree is then at most 24 deep.
trees as (
    select
        *,
        plateau_flatten(
            list_transform(removable, lambda tied, place: (place - (tied & -tied))::integer), 5
        ) as roots
    from ties
),

-- Few of the other ties bridge two trees.
bridged as (
    select
        *,
        list_distinct(flatten(list_transform(
            list_filter(range(1, len(roots) + 1), lambda place: bit_count(removable[place]) > 1),
            lambda place: list_transform(
                list_filter(
                    bits, lambda flip: roots[place] <> roots[place - (removable[place] & flip)]
                ),
                lambda flip: (roots[place]::bigint << 32) + roots[place - flip]
            )
        ))) as bridges
    from trees
),

-- Only the roots with a bridge go on, as a small forest of their own.
gathered as (
    select
        *,
        list_sort(list_distinct(
            list_transform(bridges, lambda pair: pair >> 32)
            || list_transform(bridges, lambda pair: pair & 4294967295)
        )) as bridged_roots
    from bridged
),

-- Each subset's place in that forest: past its end, if it is not there.
numbered as (
    select
        *,
        plateau_hook(
            list_transform(roots, lambda _, place: (place << 32) + len(bridged_roots) + 1)
            || list_transform(bridged_roots, lambda root, place: (root << 32) + place)
        ) as places
    from gathered
),

linked as (
    select
        *,
        range(1, len(bridged_roots) + 1)::integer[] as apart,
        list_transform(bridges, lambda pair: (
            (places[pair >> 32]::bigint << 32) + places[pair & 4294967295]
        )) as links
    from numbered
),

-- A root that neither hooks nor is hooked to in one round hooks in the next, so two rounds at
-- least halve a plateau's trees.
merged as (
    select
        *,
        struct_extract(list_reduce(plateau_steps(apart, 2 * len(bits)), lambda forest, _: case
            when forest.total is null or len(links) = 0 then forest
            when forest.total = list_sum(forest.up)
                then struct_pack(up := forest.up, total := null::hugeint)
            else struct_pack(
                up := plateau_flatten(plateau_hook(plateau_offers(forest.up, links)), len(bits)),
                total := list_sum(forest.up)
            )
        end), 'up') as lowest
    from linked
)

select
    landscape_id,
    dataset,
    model,
    unnest(range(first_mask, len(scores))) as mask,
    unnest(scores[first_mask + 1:]) as fitness,
    unnest(list_transform(
        roots[first_mask + 1:], lambda root: coalesce(bridged_roots[lowest[places[root]]], root) - 1
    )) as plateau_id
from merged;

comment on view plateau_components is
'One row per subset of a complete landscape, with its plateau. Live.';
comment on column plateau_components.landscape_id is 'Number of the landscape in this file.';
comment on column plateau_components.dataset is 'Name of the dataset.';
comment on column plateau_components.model is
'Label of the model and its protocol, such as knn or knn-scaled.';
comment on column plateau_components.mask is 'The subset: bit i is set if feature i is in it.';
comment on column plateau_components.fitness is
'The subset''s mean cross-validated score. Higher is better.';
comment on column plateau_components.plateau_id is
'Lowest mask of the connected set of equally fit neighbors that holds the subset.';
