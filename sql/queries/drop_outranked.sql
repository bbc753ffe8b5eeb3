-- Of the landscape $1, keep fold scores for the best $2 subsets of each size.
delete from stored_fold_scores
where landscape_id = $1 and rank in (
    select ranked.rank from stored_fold_scores as ranked
    where ranked.landscape_id = $1
    qualify row_number() over (
        partition by ranked.n_bits order by ranked.fitness desc nulls first, ranked.rank asc
    ) > $2
);
