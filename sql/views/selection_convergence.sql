create or replace view selection_convergence as
select
    selections.selection_id,
    selections.dataset,
    selections.method,
    stored_traces.* exclude (selection_id)
from stored_traces
inner join selections on stored_traces.selection_id = selections.selection_id;

comment on view selection_convergence is 'One row per selection, fold and step of the search.';
comment on column selection_convergence.fold is
'Number of the outer fold; null for the selection on all rows.';
