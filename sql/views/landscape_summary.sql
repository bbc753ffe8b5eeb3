create or replace view landscape_summary as
select
    landscapes.landscape_id,
    landscapes.dataset,
    landscapes.model,
    landscapes.n_features,
    stored_measures.* exclude (landscape_id)
from stored_measures
inner join landscapes on stored_measures.landscape_id = landscapes.landscape_id;

comment on view landscape_summary is 'One row per analyzed landscape.';
