create or replace view feature_groups as
select
    selections.selection_id,
    selections.dataset,
    selections.method,
    stored_groups.* exclude (selection_id)
from stored_groups
inner join selections on stored_groups.selection_id = selections.selection_id;

comment on view feature_groups is
'One row per selection, predominant feature and member of its group.';
