-- What `analyze` saves. The views without the prefix `stored_` add the dataset and the model.

create table stored_measures (
    landscape_id integer not null,
    best_fitness double not null,
    n_best_subsets integer not null,
    n_global_optima integer not null,
    n_local_optima integer not null,
    mean_plateau_size double not null,
    neutrality double,
    ruggedness double,
    fdc double,
    global_basin_share double not null,
    global_strength double,
    n_lon_edges bigint not null,
    compression_rate double not null,
    n_funnels integer not null,
    largest_basin_rank integer not null,
    local_feature_share double not null,
    global_feature_share double not null,
    autocorrelation double,
    roughness_to_slope double,
    sign_epistasis double,
    reciprocal_sign_epistasis double,
    accessible_share double not null,
    mean_climb_length double not null,
    max_climb_length integer not null,
    basin_fitness_correlation double
);
comment on table stored_measures is 'One row per analyzed landscape.';
comment on column stored_measures.best_fitness is 'The highest fitness.';
comment on column stored_measures.n_best_subsets is 'Subsets of best fitness.';
comment on column stored_measures.n_global_optima is 'Plateaus of best fitness.';
comment on column stored_measures.n_local_optima is
'Plateaus without a fitter neighbor, global optima included.';
comment on column stored_measures.mean_plateau_size is 'Mean number of subsets in a local optimum.';
comment on column stored_measures.neutrality is
'Mean share of a subset''s neighbors that have its fitness.';
comment on column stored_measures.ruggedness is
'Spearman correlation of neighbors'' fitness. High is smooth.';
comment on column stored_measures.fdc is
'Pearson correlation of fitness and distance to the nearest best subset.';
comment on column stored_measures.global_basin_share is
'Share of subsets whose climb ends in a global optimum.';
comment on column stored_measures.global_strength is
'LON weight into global optima, over all weight.';
comment on column stored_measures.n_lon_edges is 'Edges of the LON, self-loops included.';
comment on column stored_measures.compression_rate is
'1 minus the CM-LON''s nodes over the LON''s.';
comment on column stored_measures.n_funnels is
'Sinks of the CM-LON, each the bottom of one funnel.';
comment on column stored_measures.largest_basin_rank is
'1 plus the optima fitter than that of the largest basin.';
comment on column stored_measures.local_feature_share is
'Share of the features in a local optimum, averaged over optima.';
comment on column stored_measures.global_feature_share is
'Share of the features in a global optimum, averaged over optima.';
comment on column stored_measures.autocorrelation is
'Correlation of fitness one step apart on a long random walk.';
comment on column stored_measures.roughness_to_slope is
'RMS residual of the additive fit, over its mean absolute slope.';
comment on column stored_measures.sign_epistasis is
'Share of tie-free squares in which one feature''s effect changes sign.';
comment on column stored_measures.reciprocal_sign_epistasis is
'Share of tie-free squares in which both effects change sign.';
comment on column stored_measures.accessible_share is
'Share of subsets with a strictly improving path to a best subset.';
comment on column stored_measures.mean_climb_length is
'Mean improving moves from a subset to its local optimum.';
comment on column stored_measures.max_climb_length is
'The most improving moves that a climb takes.';
comment on column stored_measures.basin_fitness_correlation is
'Spearman correlation of optima''s basin size and fitness.';

create table stored_optima (
    landscape_id integer not null,
    optimum_id integer not null,
    fitness double not null,
    is_global boolean not null,
    plateau_size integer not null,
    basin_size integer not null,
    incoming_strength double not null,
    cm_node_id integer not null
);
comment on table stored_optima is 'One row per local optimum.';
comment on column stored_optima.optimum_id is
'The local optimum, known by the lowest mask of its plateau.';
comment on column stored_optima.is_global is 'Whether it has the best fitness.';
comment on column stored_optima.plateau_size is 'Subsets in its plateau.';
comment on column stored_optima.basin_size is 'Subsets whose climb ends in it.';
comment on column stored_optima.incoming_strength is
'Sum of the LON weights into it, its self-loop included.';
comment on column stored_optima.cm_node_id is
'Its node in the CM-LON, known by the node''s lowest optimum_id.';

create table stored_basins (
    landscape_id integer not null,
    mask integer not null,
    optimum_id integer not null
);
comment on table stored_basins is 'One row per subset of an analyzed landscape.';

create table stored_edges (
    landscape_id integer not null,
    source integer not null,
    target integer not null,
    weight double not null,
    is_monotonic boolean not null
);
comment on table stored_edges is 'One row per LON edge.';
comment on column stored_edges.source is 'The node that the edge leaves.';
comment on column stored_edges.target is 'The node that the edge enters.';
comment on column stored_edges.weight is
'Share of the source''s two-bit flips whose climb ends in the target.';
comment on column stored_edges.is_monotonic is
'Whether the target is at least as fit as the source.';

create table stored_funnels (
    landscape_id integer not null,
    sink_id integer not null,
    fitness double not null,
    is_global boolean not null,
    n_nodes integer not null,
    basin_share double not null
);
comment on table stored_funnels is 'One row per sink of the CM-LON.';
comment on column stored_funnels.sink_id is 'The CM-LON node that has no edge to another node.';
comment on column stored_funnels.n_nodes is
'CM-LON nodes that can reach the sink, itself included.';
comment on column stored_funnels.basin_share is
'Share of subsets in the basins of those nodes. Funnels may overlap.';

create table stored_histograms (
    landscape_id integer not null,
    low double not null,
    high double not null,
    n_subsets integer not null
);
comment on table stored_histograms is
'One row per landscape and occupied bin, of 40 that span its fitness.';
comment on column stored_histograms.low is 'Lower end of the bin.';
comment on column stored_histograms.high is 'Upper end of the bin.';
comment on column stored_histograms.n_subsets is 'Subsets counted in this row.';

create table stored_sizes (
    landscape_id integer not null,
    size integer not null,
    n_subsets integer not null,
    mean_fitness double not null,
    best_fitness double not null,
    best_mask integer not null
);
comment on table stored_sizes is 'One row per landscape and subset size.';
comment on column stored_sizes.size is 'Features in the subset, kept ones included.';
comment on column stored_sizes.n_subsets is 'Subsets counted in this row.';
comment on column stored_sizes.mean_fitness is 'Their mean fitness.';
comment on column stored_sizes.best_fitness is 'Their highest fitness.';
comment on column stored_sizes.best_mask is 'The lowest mask that has it.';

create table stored_distances (
    landscape_id integer not null,
    distance integer not null,
    n_subsets integer not null,
    mean_fitness double not null,
    sd_fitness double not null,
    worst_fitness double not null,
    best_fitness double not null
);
comment on table stored_distances is 'One row per landscape and distance from the best subsets.';
comment on column stored_distances.distance is
'Features to add or remove to reach the nearest best subset.';
comment on column stored_distances.n_subsets is 'Subsets counted in this row.';
comment on column stored_distances.sd_fitness is 'Standard deviation of their fitness.';
comment on column stored_distances.worst_fitness is 'Their lowest fitness.';
comment on column stored_distances.best_fitness is 'Their highest fitness.';

create table stored_effects (
    landscape_id integer not null,
    bit integer not null,
    feature varchar not null,
    shapley double not null,
    mean_effect double not null,
    never_matters boolean not null,
    local_optimum_share double not null,
    global_optimum_share double not null
);
comment on table stored_effects is 'One row per landscape and feature.';
comment on column stored_effects.bit is 'The feature''s bit in a mask.';
comment on column stored_effects.shapley is
'Exact Shapley value. They sum to the full set''s gain over the empty subset.';
comment on column stored_effects.mean_effect is
'Mean change in fitness from adding it, over all subsets without it.';
comment on column stored_effects.never_matters is
'Whether adding it to a feasible subset never changes fitness.';
comment on column stored_effects.local_optimum_share is
'How often it is in a local optimum, each optimum counting equally.';
comment on column stored_effects.global_optimum_share is
'How often it is in a global optimum, each counting equally.';

create table stored_interactions (
    landscape_id integer not null,
    feature_a varchar not null,
    feature_b varchar not null,
    interaction double not null
);
comment on table stored_interactions is 'One row per landscape and pair of features.';
comment on column stored_interactions.feature_a is 'The feature with the lower bit.';
comment on column stored_interactions.feature_b is 'The feature with the higher bit.';
comment on column stored_interactions.interaction is
'Mean gain from adding both, less each one''s gain. Below 0 is redundancy.';

create table stored_orders (
    landscape_id integer not null,
    interaction_order integer not null,
    variance_share double
);
comment on table stored_orders is 'One row per landscape and interaction order.';
comment on column stored_orders.interaction_order is
'Features that act together: 1 is additive, 2 pairwise.';
comment on column stored_orders.variance_share is
'Share of the fitness variance in Walsh terms of this order.';

create table stored_correlations (
    landscape_id integer not null,
    other_digest varchar not null,
    spearman double
);
comment on table stored_correlations is 'One row per pair of comparable landscapes.';
comment on column stored_correlations.other_digest is
'Digest of the other landscape of the same dataset.';
comment on column stored_correlations.spearman is
'Spearman correlation of the two models'' fitness over all subsets.';
