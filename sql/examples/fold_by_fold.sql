-- The best subset beside the best one of another size, fold by fold. Is its lead steady?
with winners as (
    select
        landscape_id,
        size,
        rank,
        row_number() over (
            partition by landscape_id order by fitness desc, size asc, rank asc
        ) as place
    from fold_scores
    where fold = 0
    qualify row_number() over (partition by landscape_id, size order by fitness desc, rank asc) = 1
),

placed as (
    select
        fold_scores.*,
        dense_rank() over (partition by winners.landscape_id order by winners.place) as place
    from winners
    inner join fold_scores
        on winners.landscape_id = fold_scores.landscape_id and winners.rank = fold_scores.rank
)

select
    best.dataset,
    best.model,
    best.fold,
    best.features as best_features,
    rival.features as rival_features,
    best.score - rival.score as lead
from placed as best
inner join placed as rival on best.landscape_id = rival.landscape_id and best.fold = rival.fold
where best.place = 1 and rival.place = 2
order by best.dataset, best.model, best.fold;
