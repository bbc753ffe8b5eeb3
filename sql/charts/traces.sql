-- The progress of each search on all rows. Objectives get panels of their own.
select
    chosen.*,
    traces.evaluations,
    traces.merit,
    chosen.dataset || ' (' || chosen.objective || ')' as panel
from chosen_selections as chosen
inner join stored_traces as traces on chosen.selection_id = traces.selection_id
where traces.fold is null and traces.evaluations > 0
order by chosen.selection_id, traces.step;
