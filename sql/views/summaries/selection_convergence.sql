create or replace view selection_convergence as
select
    selections.selection_id,
    selections.dataset,
    selections.method,
    stored_traces.* exclude (selection_id)
from stored_traces
inner join selections on stored_traces.selection_id = selections.selection_id;

comment on view selection_convergence is 'One row per selection, fold and step of the search.';
comment on column selection_convergence.selection_id is 'Number of the selection in this file.';
comment on column selection_convergence.dataset is 'Name of the dataset.';
comment on column selection_convergence.method is 'pgss, ss or sfs-forward.';
comment on column selection_convergence.step is
'Number of the point: a new best, or the end of a round.';
comment on column selection_convergence.evaluations is 'Subsets evaluated so far.';
comment on column selection_convergence.merit is 'Best value of the objective so far.';
comment on column selection_convergence.fold is
'Number of the outer fold; null for the selection on all rows.';
