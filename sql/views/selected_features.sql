create or replace view selected_features as
select
    selections.selection_id,
    selections.dataset,
    selections.method,
    stored_selected.* exclude (selection_id)
from stored_selected
inner join selections on stored_selected.selection_id = selections.selection_id;

comment on view selected_features is 'One row per selection, fold and chosen feature.';
comment on column selected_features.fold is
'Number of the outer fold; null for the selection on all rows.';
