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
comment on column landscape_summary.landscape_id is 'Number of the landscape in this file.';
comment on column landscape_summary.dataset is 'Name of the dataset.';
comment on column landscape_summary.model is
'Label of the model and its protocol, such as knn or knn-scaled.';
comment on column landscape_summary.n_features is 'Bits in a mask.';
comment on column landscape_summary.best_fitness is 'The highest fitness.';
comment on column landscape_summary.n_best_subsets is 'Subsets of best fitness.';
comment on column landscape_summary.n_global_optima is 'Plateaus of best fitness.';
comment on column landscape_summary.n_local_optima is
'Plateaus without a fitter neighbor, global optima included.';
comment on column landscape_summary.mean_plateau_size is
'Mean number of subsets in a local optimum.';
comment on column landscape_summary.neutrality is
'Mean share of a subset''s neighbors that have its fitness.';
comment on column landscape_summary.ruggedness is
'Spearman correlation of neighbors'' fitness. High is smooth.';
comment on column landscape_summary.fdc is
'Pearson correlation of fitness and distance to the nearest best subset.';
comment on column landscape_summary.global_basin_share is
'Share of subsets whose climb ends in a global optimum.';
comment on column landscape_summary.global_strength is
'LON weight into global optima, over all weight.';
comment on column landscape_summary.n_lon_edges is 'Edges of the LON, self-loops included.';
comment on column landscape_summary.compression_rate is
'1 minus the CM-LON''s nodes over the LON''s.';
comment on column landscape_summary.n_funnels is
'Sinks of the CM-LON, each the bottom of one funnel.';
comment on column landscape_summary.largest_basin_rank is
'1 plus the optima fitter than that of the largest basin.';
comment on column landscape_summary.local_feature_share is
'Share of the features in a local optimum, averaged over optima.';
comment on column landscape_summary.global_feature_share is
'Share of the features in a global optimum, averaged over optima.';
comment on column landscape_summary.autocorrelation is
'Correlation of fitness one step apart on a long random walk.';
comment on column landscape_summary.roughness_to_slope is
'RMS residual of the additive fit, over its mean absolute slope.';
comment on column landscape_summary.sign_epistasis is
'Share of tie-free squares in which one feature''s effect changes sign.';
comment on column landscape_summary.reciprocal_sign_epistasis is
'Share of tie-free squares in which both effects change sign.';
comment on column landscape_summary.accessible_share is
'Share of subsets with a strictly improving path to a best subset.';
comment on column landscape_summary.mean_climb_length is
'Mean improving moves from a subset to its local optimum.';
comment on column landscape_summary.max_climb_length is
'The most improving moves that a climb takes.';
comment on column landscape_summary.basin_fitness_correlation is
'Spearman correlation of optima''s basin size and fitness.';
