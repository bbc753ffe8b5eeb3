create or replace view selection_stability as
with choices as (
    select
        folds.selection_id,
        folds.fold,
        folds.n_selected,
        list(chosen.position) as positions
    from stored_selection_folds as folds
    left join stored_selected as chosen
        on folds.selection_id = chosen.selection_id and folds.fold = chosen.fold
    where folds.fold is not null
    group by all
),

pairs as (
    select
        a.selection_id,
        (a.n_selected + b.n_selected) / 2 as size,
        list_count(list_intersect(a.positions, b.positions)) as n_shared
    from choices as a
    inner join choices as b on a.selection_id = b.selection_id and a.fold < b.fold
),

agreement as (
    select
        selection_id,
        avg(size) as size,
        avg(n_shared) as n_shared,
        avg(n_shared / nullif(2 * size - n_shared, 0)) as jaccard
    from pairs
    group by selection_id
)

select
    selections.selection_id,
    selections.dataset,
    selections.method,
    agreement.jaccard,
    1 - (agreement.size - agreement.n_shared)
    / nullif(agreement.size * (1 - agreement.size / datasets.n_columns), 0) as stability
from agreement
inner join selections on agreement.selection_id = selections.selection_id
inner join datasets on selections.dataset = datasets.dataset;

comment on view selection_stability is
'One row per selection: how alike its outer folds'' choices are.';
comment on column selection_stability.selection_id is 'Number of the selection in this file.';
comment on column selection_stability.dataset is 'Name of the dataset.';
comment on column selection_stability.method is 'pgss, ss or sfs-forward.';
comment on column selection_stability.jaccard is 'Mean Jaccard similarity of two folds'' features.';
comment on column selection_stability.stability is
'Overlap corrected for chance: 1 if folds agree, 0 for random choices of their size.';
