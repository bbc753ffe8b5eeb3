create or replace view selection_folds as
select
    selections.selection_id,
    selections.dataset,
    selections.method,
    stored_selection_folds.* exclude (selection_id)
from stored_selection_folds
inner join selections on stored_selection_folds.selection_id = selections.selection_id;

comment on view selection_folds is 'One row per selection and outer fold, and one for all rows.';
comment on column selection_folds.fold is
'Number of the outer fold; null for the selection on all rows.';
