create or replace view landscape_progress as
with stored as (
    select
        landscape_id,
        sum(last_mask - first_mask + 1)::bigint as n_scored,
        sum(n_unconverged)::bigint as n_unconverged,
        sum(seconds) as seconds
    from chunks
    group by landscape_id
)

select
    landscapes.landscape_id,
    landscapes.dataset,
    landscapes.model,
    landscapes.scoring,
    landscapes.n_features,
    landscapes.n_subsets,
    coalesce(stored.n_scored, 0) as n_scored,
    case
        when measures.landscape_id is not null then 'analyzed'
        when landscapes.finished then 'enumerated'
        else 'unfinished'
    end as status,
    stored.n_unconverged,
    stored.seconds,
    landscapes.max_features
from landscapes
left join stored on landscapes.landscape_id = stored.landscape_id
left join stored_measures as measures on landscapes.landscape_id = measures.landscape_id;

comment on view landscape_progress is 'One row per landscape, finished or not.';
comment on column landscape_progress.landscape_id is 'Number of the landscape in this file.';
comment on column landscape_progress.dataset is 'Name of the dataset.';
comment on column landscape_progress.model is
'Label of the model and its protocol, such as knn or knn-scaled.';
comment on column landscape_progress.scoring is 'What fitness measures, such as accuracy.';
comment on column landscape_progress.n_features is 'Features to choose from.';
comment on column landscape_progress.n_subsets is
'Feasible subsets of up to max_features; the empty one counts if kept has features.';
comment on column landscape_progress.n_unconverged is
'Fits so far whose solver stopped at its iteration limit.';
comment on column landscape_progress.seconds is 'Computing time so far, summed over workers.';
comment on column landscape_progress.n_scored is 'Subsets scored so far.';
comment on column landscape_progress.max_features is
'Most features in a subset, kept ones not counted; null for a complete landscape.';
comment on column landscape_progress.status is 'unfinished, enumerated or analyzed.';
