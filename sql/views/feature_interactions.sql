create or replace view feature_interactions as
select
    landscapes.landscape_id,
    landscapes.dataset,
    landscapes.model,
    stored_interactions.* exclude (landscape_id)
from stored_interactions
inner join landscapes on stored_interactions.landscape_id = landscapes.landscape_id;

comment on view feature_interactions is
'One row per landscape and pair of features: synergy or redundancy.';
