create or replace view recommendations as
with digests as (
    select
        dataset,
        list(digest order by landscape_id) as digests,
        list(model order by landscape_id) as models
    from landscapes
    group by dataset
)

select
    landscapes.landscape_id,
    landscapes.dataset,
    landscapes.model,
    stored.features,
    landscapes.scoring,
    landscapes.positive,
    stored.expected_score,
    stored.low,
    stored.high,
    stored.baseline_score,
    stored.all_features_score,
    stored.smaller_features,
    stored.smaller_score,
    stored.smaller_cost,
    stored.cost,
    stored.max_cost,
    landscapes.max_features,
    (landscapes.n_features + len(landscapes.kept))::integer as n_candidates,
    list_select(
        digests.models,
        list_transform(stored.among, lambda d: list_position(digests.digests, d))
    ) as models,
    stored.basis,
    stored.n_folds,
    stored.choice_score,
    stored.fitness
from stored_recommendations as stored
inner join landscapes on stored.landscape_id = landscapes.landscape_id
inner join digests on landscapes.dataset = digests.dataset
where list_has_all(digests.digests, stored.among)
-- A merge may bring a second one, and the file's own comes first.
qualify
    row_number() over (partition by landscapes.dataset, landscapes.scoring order by stored.rowid)
    = 1;

comment on view recommendations is
'One row per dataset and score: the model and the features to use, and what to expect of them.';
comment on column recommendations.landscape_id is 'The landscape of the advised model.';
comment on column recommendations.dataset is 'Name of the dataset.';
comment on column recommendations.model is
'Label of the advised model; where no feature is advised, of the one that came closest.';
comment on column recommendations.features is
'The advised features, kept ones first. Empty if none clearly beat a constant prediction.';
comment on column recommendations.scoring is 'What the scores measure. Higher is better.';
comment on column recommendations.positive is 'The class that counts as positive, if one does.';
comment on column recommendations.expected_score is
'What to expect on new rows: choice_score or, where no feature is advised, baseline_score.';
comment on column recommendations.low is 'Lower end of the 95% interval of expected_score.';
comment on column recommendations.high is 'Upper end of the 95% interval of expected_score.';
comment on column recommendations.baseline_score is
'Score of a constant prediction on the same folds.';
comment on column recommendations.all_features_score is
'Score of the advised model with all features, on the same folds.';
comment on column recommendations.smaller_features is
'The smallest subset, or with costs the cheapest, that is nearly as good; null if it is features.';
comment on column recommendations.smaller_score is
'Nested estimate of choosing the smaller subset instead.';
comment on column recommendations.smaller_cost is 'What it costs; null without costs.';
comment on column recommendations.cost is 'What the advised features cost; null without costs.';
comment on column recommendations.max_cost is 'The most that they were allowed to cost.';
comment on column recommendations.max_features is
'The most features that were allowed, kept ones not counted; null for any number.';
comment on column recommendations.n_candidates is 'Features to choose from, kept ones included.';
comment on column recommendations.models is 'Labels of the landscapes that it chose among.';
comment on column recommendations.basis is
'nested; searched if the outer folds searched a landscape too large to repeat; or fitness alone.';
comment on column recommendations.n_folds is 'Outer folds of the estimate; null without one.';
comment on column recommendations.choice_score is
'Mean held-out score of choosing a model and features again in each outer fold.';
comment on column recommendations.fitness is
'Fitness of the subset that the rule chose. The same folds chose it, so it is optimistic.';
