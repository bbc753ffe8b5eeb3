-- The comments that format 1 took from another column of the same name, or left vague.

comment on column datasets.digest is 'SHA-256 of the dataset''s names, levels and cells.';
comment on column dataset_columns.dataset is 'Name of the dataset.';
comment on column dataset_cells.dataset is 'Name of the dataset.';
comment on column dataset_cells.position is
'Place among the dataset''s columns, from 0: the features, then the other roles.';
comment on column splits.dataset is 'Name of the dataset.';
comment on column landscapes.dataset is 'Name of the dataset.';
comment on column landscapes.digest is
'SHA-256 of the data, the model and the protocol: what makes two landscapes the same.';
comment on column fitness.landscape_id is 'Number of the landscape in this file.';
comment on column chunks.landscape_id is 'Number of the landscape in this file.';
comment on column stored_measures.landscape_id is 'Number of the landscape in this file.';
comment on column stored_optima.landscape_id is 'Number of the landscape in this file.';
comment on column stored_optima.fitness is 'Fitness of every subset in its plateau.';
comment on column stored_basins.landscape_id is 'Number of the landscape in this file.';
comment on column stored_basins.mask is 'The subset: bit i is set if feature i is in it.';
comment on column stored_basins.optimum_id is 'The local optimum that the subset''s climb ends in.';
comment on column stored_edges.landscape_id is 'Number of the landscape in this file.';
comment on column stored_edges.source is 'The local optimum that the edge leaves.';
comment on column stored_edges.target is 'The local optimum that the edge enters.';
comment on column stored_funnels.landscape_id is 'Number of the landscape in this file.';
comment on column stored_funnels.fitness is 'Fitness of the sink.';
comment on column stored_funnels.is_global is 'Whether the sink has the best fitness.';
comment on column stored_histograms.landscape_id is 'Number of the landscape in this file.';
comment on column stored_histograms.n_subsets is 'Subsets whose fitness is in the bin.';
comment on column stored_sizes.landscape_id is 'Number of the landscape in this file.';
comment on column stored_sizes.n_subsets is 'Subsets of this size.';
comment on column stored_distances.landscape_id is 'Number of the landscape in this file.';
comment on column stored_distances.n_subsets is 'Subsets at this distance.';
comment on column stored_distances.mean_fitness is 'Their mean fitness.';
comment on column stored_effects.landscape_id is 'Number of the landscape in this file.';
comment on column stored_effects.feature is 'Name of the feature.';
comment on column stored_interactions.landscape_id is 'Number of the landscape in this file.';
comment on column stored_orders.landscape_id is 'Number of the landscape in this file.';
comment on column stored_correlations.landscape_id is 'Number of the landscape in this file.';
comment on column stored_searches.landscape_id is 'Number of the landscape in this file.';
comment on column stored_runs.landscape_id is 'Number of the landscape in this file.';
comment on column stored_runs.algorithm is 'Name of the search.';
comment on column stored_nested_folds.landscape_id is 'Number of the landscape in this file.';
comment on column stored_nested_folds.fold is 'Number of the outer fold, from 0.';
comment on column stored_nested_folds.features is
'The subset chosen on this fold''s training rows.';
comment on column stored_permutations.landscape_id is 'Number of the landscape in this file.';
comment on column stored_reshuffles.landscape_id is 'Number of the landscape in this file.';
comment on column selections.dataset is 'Name of the dataset.';
comment on column selections.scoring is 'The score that was asked for, such as accuracy.';
comment on column selections.seed is 'Seed of the search''s random draws.';
comment on column selections.digest is
'SHA-256 of the data, the request and the folds: what makes two selections the same.';
comment on column selections.protocol is
'The classifier, its parameters, runs, scaling, folds and scorer, as JSON.';
comment on column selections.folds_digest is 'Hash of the rows in each outer fold.';
comment on column selections.environment is 'The scikit-learn version and the platform.';
comment on column stored_selection_folds.selection_id is 'Number of the selection in this file.';
comment on column stored_selection_folds.evaluations is 'Subsets that the search evaluated.';
comment on column stored_selected.selection_id is 'Number of the selection in this file.';
comment on column stored_selected.position is
'The feature''s place in the dataset''s column order, from 0.';
comment on column stored_selected.feature is 'Name of the chosen feature.';
comment on column stored_groups.selection_id is 'Number of the selection in this file.';
comment on column stored_groups.feature is 'Name of the member.';
comment on column stored_groups.relevance is
'Symmetrical uncertainty of the member with the class.';
comment on column stored_traces.selection_id is 'Number of the selection in this file.';
comment on column stored_traces.evaluations is 'Subsets evaluated so far.';
comment on column samples.dataset is 'Name of the dataset.';
comment on column samples.model is 'Label of the model and its protocol, such as knn or cfs.';
comment on column samples.n_features is 'Features that a subset is drawn from.';
comment on column samples.seed is 'Seed of the sample''s random draws.';
comment on column samples.digest is 'SHA-256 of the data, the protocol, the budget and the seed.';
comment on column samples.scoring is 'What fitness measures, such as accuracy.';
comment on column samples.protocol is
'The model, its parameters, runs, scaling, folds and scorer, as JSON.';
comment on column samples.folds_digest is
'Hash of the rows in each fold; null for a filter, which has no folds.';
comment on column samples.environment is 'The scikit-learn version and the platform.';
comment on column stored_sampled_subsets.sample_id is 'Number of the sample in this file.';
comment on column stored_sampled_subsets.fitness is 'The subset''s score. Higher is better.';
comment on column stored_estimates.sample_id is 'Number of the sample in this file.';
comment on column stored_sampled_optima.sample_id is 'Number of the sample in this file.';
comment on column stored_sampled_optima.features is 'Names of the features in the optimum.';
comment on column stored_sampled_optima.fitness is 'Fitness of the optimum.';
comment on column stored_sampled_edges.sample_id is 'Number of the sample in this file.';
comment on column stored_sampled_edges.source is
'The sampled optimum that the edge leaves, by its optimum_id.';
comment on column stored_sampled_edges.target is
'The sampled optimum that the edge enters, by its optimum_id.';
