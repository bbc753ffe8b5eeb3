create or replace view funnels as
select
    landscapes.landscape_id,
    landscapes.dataset,
    landscapes.model,
    stored_funnels.* exclude (landscape_id)
from stored_funnels
inner join landscapes on stored_funnels.landscape_id = landscapes.landscape_id;

comment on view funnels is 'One row per sink of the CM-LON, with the size of its funnel.';
