create or replace view selected_features as
select
    selections.selection_id,
    selections.dataset,
    selections.method,
    stored_selected.* exclude (selection_id)
from stored_selected
inner join selections on stored_selected.selection_id = selections.selection_id;

comment on view selected_features is 'One row per selection, fold and chosen feature.';
comment on column selected_features.selection_id is 'Number of the selection in this file.';
comment on column selected_features.dataset is 'Name of the dataset.';
comment on column selected_features.method is 'pgss, ss or sfs-forward.';
comment on column selected_features.position is
'The feature''s place in the dataset''s column order, from 0.';
comment on column selected_features.feature is 'Name of the chosen feature.';
comment on column selected_features.relevance is
'Symmetrical uncertainty of the feature with the class.';
comment on column selected_features.fold is
'Number of the outer fold; null for the selection on all rows.';
