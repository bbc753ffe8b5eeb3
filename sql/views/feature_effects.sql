create or replace view feature_effects as
select
    landscapes.landscape_id,
    landscapes.dataset,
    landscapes.model,
    stored_effects.* exclude (landscape_id)
from stored_effects
inner join landscapes on stored_effects.landscape_id = landscapes.landscape_id;

comment on view feature_effects is 'One row per landscape and feature: what the feature is worth.';
