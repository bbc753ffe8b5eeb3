create or replace view selection_frequency as
with folds as (
    select
        selection_id,
        count(fold) as n_folds
    from stored_selection_folds
    group by selection_id
)

select
    chosen.selection_id,
    chosen.dataset,
    chosen.method,
    chosen.position,
    chosen.feature,
    count(chosen.fold)::integer as n_chosen,
    count(chosen.fold) / any_value(folds.n_folds) as frequency,
    bool_or(chosen.fold is null) as chosen_on_all_rows
from selected_features as chosen
inner join folds on chosen.selection_id = folds.selection_id
group by all;

comment on view selection_frequency is 'One row per selection and feature that it ever chose.';
comment on column selection_frequency.selection_id is 'Number of the selection in this file.';
comment on column selection_frequency.dataset is 'Name of the dataset.';
comment on column selection_frequency.method is 'pgss, ss or sfs-forward.';
comment on column selection_frequency.position is
'The feature''s place in the dataset''s column order, from 0.';
comment on column selection_frequency.feature is 'Name of the chosen feature.';
comment on column selection_frequency.n_chosen is 'Outer folds that chose it.';
comment on column selection_frequency.frequency is 'Share of the outer folds that chose it.';
comment on column selection_frequency.chosen_on_all_rows is
'Whether the selection on all rows has it.';
