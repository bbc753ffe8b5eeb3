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
comment on column feature_groups.selection_id is 'Number of the selection in this file.';
comment on column feature_groups.dataset is 'Name of the dataset.';
comment on column feature_groups.method is 'pgss, ss or sfs-forward.';
comment on column feature_groups.predominant is
'The feature that leads the group. It is its own first member.';
comment on column feature_groups.feature is 'Name of the member.';
comment on column feature_groups.uncertainty is
'Symmetrical uncertainty of the member with the predominant feature.';
comment on column feature_groups.relevance is
'Symmetrical uncertainty of the member with the class.';
