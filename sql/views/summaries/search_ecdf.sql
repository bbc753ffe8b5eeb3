create or replace view search_ecdf as
select
    points.*,
    count(*) filter (where hits.evaluations <= points.evaluations) / count(*) as share_reached
from search_checkpoints as points
inner join search_hits as hits
    on
        points.landscape_id = hits.landscape_id
        and points.algorithm = hits.algorithm
        and points.budget is not distinct from hits.budget
group by all;

comment on view search_ecdf is
'One row per landscape, search, budget and checkpoint: the ECDF over runs and targets.';
comment on column search_ecdf.landscape_id is 'Number of the landscape in this file.';
comment on column search_ecdf.dataset is 'Name of the dataset.';
comment on column search_ecdf.model is
'Label of the model and its protocol, such as knn or knn-scaled.';
comment on column search_ecdf.algorithm is 'Name of the search.';
comment on column search_ecdf.budget is 'Most evaluations of a run; null if none was set.';
comment on column search_ecdf.evaluations is 'Evaluations allowed so far.';
comment on column search_ecdf.share_reached is
'Share of the pairs of run and target that are reached by then.';
