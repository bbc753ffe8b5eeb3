create or replace view honest_scores as
with measures as (
    select
        landscape_id,
        max(best_fitness) as best_fitness
    from stored_sizes
    group by landscape_id
),

nested as (
    select
        landscape_id,
        avg(held_out_score) as nested_score,
        stddev_samp(held_out_score) / sqrt(count(*)) as nested_standard_error,
        avg(all_features_score) as all_features_score
    from stored_nested_folds
    group by landscape_id
),

permuted as (
    select
        permutations.landscape_id,
        count(*)::integer as n_permutations,
        avg(permutations.best_fitness) as null_best_fitness,
        (1 + count(*) filter (where permutations.best_fitness >= measures.best_fitness))
        / (1 + count(*)) as p_value
    from stored_permutations as permutations
    inner join measures on permutations.landscape_id = measures.landscape_id
    group by permutations.landscape_id
),

reshuffled as (
    select
        landscape_id,
        count(*)::integer as n_reshuffles,
        avg((winner_rank = 1)::integer) as winner_stays_share,
        median(winner_rank) as winner_median_rank,
        avg(overlap) as winner_overlap
    from stored_reshuffles
    group by landscape_id
)

select
    landscapes.landscape_id,
    landscapes.dataset,
    landscapes.model,
    measures.best_fitness,
    landscapes.empty_fitness,
    nested.* exclude (landscape_id),
    permuted.* exclude (landscape_id),
    reshuffled.* exclude (landscape_id)
from landscapes
inner join measures on landscapes.landscape_id = measures.landscape_id
left join nested on landscapes.landscape_id = nested.landscape_id
left join permuted on landscapes.landscape_id = permuted.landscape_id
left join reshuffled on landscapes.landscape_id = reshuffled.landscape_id;

comment on view honest_scores is
'One row per finished landscape: its best fitness beside fairer figures.';
comment on column honest_scores.landscape_id is 'Number of the landscape in this file.';
comment on column honest_scores.dataset is 'Name of the dataset.';
comment on column honest_scores.model is
'Label of the model and its protocol, such as knn or knn-scaled.';
comment on column honest_scores.empty_fitness is
'Score of a constant prediction, which stands for the empty subset.';
comment on column honest_scores.best_fitness is
'The highest fitness. Picked from many noisy scores, it is optimistic.';
comment on column honest_scores.nested_score is
'What choosing the best subset earns on rows that took no part in the choice.';
comment on column honest_scores.nested_standard_error is
'Standard deviation of the outer folds'' scores over the root of their number.';
comment on column honest_scores.all_features_score is
'Mean score of all the landscape''s features on the same rows.';
comment on column honest_scores.n_permutations is 'Shuffles of the labels.';
comment on column honest_scores.null_best_fitness is
'Mean best fitness with shuffled labels: what luck alone reaches.';
comment on column honest_scores.p_value is
'(1 + shuffles that reached the best fitness) / (1 + shuffles).';
comment on column honest_scores.n_reshuffles is 'Reshuffles of the folds.';
comment on column honest_scores.winner_stays_share is
'Share of reshuffles in which the best subset is still a best one.';
comment on column honest_scores.winner_median_rank is 'Its median rank under them.';
comment on column honest_scores.winner_overlap is
'Mean Jaccard similarity between it and their best subsets.';
