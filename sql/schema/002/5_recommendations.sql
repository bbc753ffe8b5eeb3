-- The one model and subset that are advised for a dataset, and fronts against a user's costs.

create table stored_recommendations (
    landscape_id integer not null,
    among varchar[] not null,
    digest varchar not null,
    features varchar[] not null,
    fitness double not null,
    cost double,
    max_cost double,
    basis varchar not null,
    n_folds integer,
    expected_score double,
    low double,
    high double,
    choice_score double,
    baseline_score double,
    all_features_score double,
    smaller_features varchar[],
    smaller_score double,
    smaller_cost double
);
comment on table stored_recommendations is
'One row per dataset and score. It counts while all the landscapes in among are in the file.';
comment on column stored_recommendations.landscape_id is 'The landscape of the advised model.';
comment on column stored_recommendations.among is 'Digests of the landscapes that it chose among.';
comment on column stored_recommendations.digest is 'Hash of those, the costs and the rule.';
comment on column stored_recommendations.features is 'The advised features, kept ones first.';
comment on column stored_recommendations.fitness is 'Fitness of the subset that the rule chose.';
comment on column stored_recommendations.cost is 'What the advised features cost together.';
comment on column stored_recommendations.max_cost is 'The most that they were allowed to cost.';
comment on column stored_recommendations.basis is 'How the expected score was estimated.';
comment on column stored_recommendations.n_folds is 'Outer folds of the estimate.';
comment on column stored_recommendations.expected_score is 'What to expect on new rows.';
comment on column stored_recommendations.low is 'Lower end of its 95% interval.';
comment on column stored_recommendations.high is 'Upper end of its 95% interval.';
comment on column stored_recommendations.choice_score is 'Held-out score of choosing features.';
comment on column stored_recommendations.baseline_score is 'Score of a constant prediction.';
comment on column stored_recommendations.all_features_score is
'Score of the advised model with all features.';
comment on column stored_recommendations.smaller_features is
'A smaller or cheaper subset that is nearly as good.';
comment on column stored_recommendations.smaller_score is 'Held-out score of choosing that way.';
comment on column stored_recommendations.smaller_cost is 'What that subset costs.';

create table stored_fronts (
    landscape_id integer not null,
    features varchar[] not null,
    cost double not null,
    fitness double not null
);
comment on table stored_fronts is
'One row per subset that no cheaper one matches, at the costs last given for its landscape.';
comment on column stored_fronts.landscape_id is 'Number of the landscape in this file.';
comment on column stored_fronts.features is 'Names of the features in the subset, kept ones first.';
comment on column stored_fronts.cost is 'What they cost together.';
comment on column stored_fronts.fitness is 'The subset''s mean cross-validated score.';
