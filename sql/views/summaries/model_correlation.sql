create or replace view model_correlation as
select
    a.dataset,
    least(a.model, b.model) as model_a,
    greatest(a.model, b.model) as model_b,
    correlations.spearman
from stored_correlations as correlations
inner join landscapes as a on correlations.landscape_id = a.landscape_id
inner join landscapes as b on correlations.other_digest = b.digest and a.dataset = b.dataset;

comment on view model_correlation is
'One row per dataset and pair of models with the same features and folds.';
comment on column model_correlation.dataset is 'Name of the dataset.';
comment on column model_correlation.spearman is
'Spearman correlation of the two models'' fitness over all subsets.';
comment on column model_correlation.model_a is 'The model whose label sorts first.';
comment on column model_correlation.model_b is 'The other model.';
