-- The linter cannot parse a lambda of two parameters.
-- noqa: disable=PRS,LT02,LT09
create or replace view fdc as
with topped as (
    select
        *,
        list_max(scores) as best
    from fitness_lists
),

listed as (
    select
        *,
        list_filter(range(len(scores)), lambda mask: scores[mask + 1] = best) as best_masks
    from topped
),

-- A few best subsets are each measured against. Many take a distance transform, a bit a step:
-- after a step, each subset has its distance to the nearest best subset that differs only in the
-- bits done so far, or 99 if there is none.
transformed as (
    select
        *,
        case
            when len(best_masks) <= len(bits) then list_transform(
                range(len(scores)),
                lambda mask: list_min(list_transform(
                    best_masks, lambda best_mask: bit_count(xor(mask, best_mask))
                ))
            )
            else list_reduce(
                [list_transform(scores, lambda score: (score is distinct from best)::tinyint * 99)]
                || list_transform(range(len(bits)), lambda place: [place::tinyint]),
                lambda so_far, step: list_transform(so_far, lambda distance, place: least(
                    distance, so_far[xor(place - 1, 1 << step[1]::integer) + 1] + 1
                ))
            )
        end as distances
    from listed
),

points as (
    select
        landscape_id,
        dataset,
        model,
        unnest(scores) as fitness,
        unnest(distances) as distance
    from transformed
),

shells as (
    select
        landscape_id,
        dataset,
        model,
        distance::integer as distance,
        count(*) as n_subsets,
        avg(fitness) as mean_fitness,
        stddev_pop(fitness) as sd_fitness,
        min(fitness) as worst_fitness,
        max(fitness) as best_fitness
    from points
    where fitness is not null
    group by all
),

centered as (
    select
        *,
        distance
        - sum(distance * n_subsets) over landscape / sum(n_subsets) over landscape as farther,
        mean_fitness
        - sum(mean_fitness * n_subsets) over landscape / sum(n_subsets) over landscape as fitter
    from shells
    window landscape as (partition by landscape_id, dataset, model)
)

-- The variance of fitness is that between the shells plus that within them.
select
    landscape_id,
    dataset,
    model,
    sum(n_subsets * farther * fitter) / nullif(sqrt(
        sum(n_subsets * farther * farther)
        * sum(n_subsets * (fitter * fitter + sd_fitness * sd_fitness))
    ), 0) as fdc,
    list(struct_pack(
        landscape_id, distance, n_subsets, mean_fitness, sd_fitness, worst_fitness, best_fitness
    ) order by distance) as by_distance
from centered
group by landscape_id, dataset, model;

comment on view fdc is
'One row per complete landscape: whether fitness rises toward the best subsets. Live.';
comment on column fdc.landscape_id is 'Number of the landscape in this file.';
comment on column fdc.dataset is 'Name of the dataset.';
comment on column fdc.model is 'Label of the model and its protocol, such as knn or knn-scaled.';
comment on column fdc.fdc is
'Pearson correlation of fitness and distance to the nearest best subset.';
comment on column fdc.by_distance is
'Fitness at each distance, as in the view fitness_by_distance.';
