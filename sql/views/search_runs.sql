create or replace view search_runs as
select
    landscapes.landscape_id,
    landscapes.dataset,
    landscapes.model,
    stored_runs.* exclude (landscape_id)
from stored_runs
inner join landscapes on stored_runs.landscape_id = landscapes.landscape_id;

comment on view search_runs is 'One row per run of a search replayed on a landscape.';
