create or replace view fitness_histogram as
select
    landscapes.landscape_id,
    landscapes.dataset,
    landscapes.model,
    stored_histograms.* exclude (landscape_id)
from stored_histograms
inner join landscapes on stored_histograms.landscape_id = landscapes.landscape_id;

comment on view fitness_histogram is
'One row per landscape and occupied bin, of 40 that span its fitness.';
