"""Every chart: its title, how to read it, the query behind it and the function that draws it.

Nothing heavy is imported here, so `--help` can list the charts.
"""

from typing import Any, NamedTuple


class ChartSpec(NamedTuple):
    """`query` is a file in sql/charts/; `drawer` is `module.function` in this package.

    A row is drawn only if it has a value in one of the columns that the chart `needs`.
    """

    title: str
    reading: str
    query: str
    drawer: str
    options: tuple[Any, ...] = ()
    needs: tuple[str, ...] = ()


def _measure(title: str, reading: str, column: str, label: str, log: bool = False) -> ChartSpec:
    options = (column, label, log)
    return ChartSpec(title, reading, "summary", "measures.measure_chart", options, (column,))


def _effect(title: str, reading: str, *columns: str) -> ChartSpec:
    return ChartSpec(title, reading, "effects", "features.feature_chart", columns, columns)


_ECDF = (
    "The share of pairs of run and target reached, for targets between the mean score and the "
    "best. Higher and further left is better."
)
CHARTS = {
    "explorer": ChartSpec(
        "The best subsets that remain",
        "Require or exclude features and cap the size. A row is a subset, the best first, and a "
        "dot is a feature in it. These scores are the best of many, so they are optimistic.",
        "explorer",
        "explorer.explorer_chart",
    ),
    "fitness-distribution": ChartSpec(
        "Distribution of fitness",
        "A shape is thick where many subsets score; the diamond marks the best. A long thin tip "
        "means that few subsets come close to it.",
        "histogram",
        "fitness.distribution_chart",
    ),
    "best-by-size": ChartSpec(
        "Best score by subset size",
        "Where a line levels off, more features buy nothing.",
        "sizes",
        "fitness.best_by_size_chart",
    ),
    "pareto": ChartSpec(
        "Pareto front",
        "A mark is a subset that no smaller one matches or, with costs, no cheaper one. These "
        "scores are optimistic. A ring is the advised subset, which need not be on the front.",
        "fronts",
        "fitness.pareto_chart",
    ),
    "fitness-distance": ChartSpec(
        "Fitness against distance",
        "Mean fitness, with a band of one standard deviation, by the number of features to change "
        "to reach a best subset. A steady fall to the right means that fitness points the way.",
        "distances",
        "fitness.distance_chart",
    ),
    "model-correlation": ChartSpec(
        "Agreement between models",
        "Near 1, two models rank the subsets alike, and one can stand in for the other. A mark is "
        "a dataset; with four or more, a box spans their quartiles and a tick is their median.",
        "correlations",
        "measures.correlation_chart",
    ),
    "global-optima": _measure(
        "Global optima",
        "Connected best subsets count as one. More than one means separate, equally good answers.",
        "n_global_optima",
        "Global optima",
    ),
    "fdc": _measure(
        "Fitness-distance correlation",
        "FDC correlates a subset's score with its distance to a best subset. Near -1, scores lead "
        "to the best subsets. Near 0 they say little; above 0 they mislead.",
        "fdc",
        "FDC",
    ),
    "ruggedness": _measure(
        "Ruggedness",
        "Near 1, subsets that differ in one feature score alike, and the landscape is smooth.",
        "ruggedness",
        "Correlation between neighbors",
    ),
    "neutrality": _measure(
        "Neutrality",
        "The share of one-feature changes that leave the score as it is. Searches stall on these.",
        "neutrality",
        "Share of neutral moves",
    ),
    "local-optima": _measure(
        "Local optima",
        "Each is a place where a hill climb stops. With only one, every climb finds the best.",
        "n_local_optima",
        "Local optima",
        log=True,
    ),
    "plateau-sizes": _measure(
        "Size of local optima",
        "Above 1, optima are plateaus: some features can come or go without any effect.",
        "mean_plateau_size",
        "Mean subsets in an optimum",
        log=True,
    ),
    "basin-share": _measure(
        "Basins of the global optima",
        "The chance that one hill climb from a random subset ends at a best subset.",
        "global_basin_share",
        "Share of subsets",
    ),
    "incoming-strength": _measure(
        "Incoming strength of the global optima",
        "The chance that flipping two features of a random local optimum, then climbing, ends at "
        "a best subset.",
        "global_strength",
        "Share of LON weight",
    ),
    "compression": _measure(
        "Compression of the LON",
        "The share of local optima that merge with an equally fit one that they can reach.",
        "compression_rate",
        "Compression rate",
    ),
    "difficulty-vs-size": ChartSpec(
        "Difficulty against rows, classes and features",
        "A mark is a landscape. With four datasets or more, the figure above a panel is Spearman's "
        "correlation across them, each at the median of its models. Rows, classes and features "
        "vary together, so a trend names no cause.",
        "summary",
        "measures.size_chart",
    ),
    "lon": ChartSpec(
        "Local optima network",
        "A node is a local optimum: larger for a larger basin, darker if fitter, ringed in red if "
        "global, and shaped by the size of its plateau. An arrow is an escape by two flips, wider "
        "if likelier; self-loops are not drawn.",
        "lon",
        "networks.network_chart",
    ),
    "cm-lon": ChartSpec(
        "Compressed monotonic LON",
        "The same network with only the escapes that lose no fitness, and with connected, equally "
        "fit optima merged. A node that no arrow leaves is the bottom of a funnel.",
        "cm-lon",
        "networks.network_chart",
    ),
    "basin-fitness": ChartSpec(
        "Basin size against fitness",
        "A point is a local optimum, of up to 100 evenly spaced in fitness rank. If the cloud "
        "rises to the right, climbs favor the good optima.",
        "basins",
        "fitness.basin_chart",
    ),
    "search-success": ChartSpec(
        "Search success",
        "The chance that a run evaluates a best subset. With ≈ it is the share of the seeded runs "
        "that did. Without, it is exact: every way to break a greedy search's ties is counted.",
        "searches",
        "searches.success_chart",
    ),
    "measures-vs-success": ChartSpec(
        "Landscape measures against search success",
        "A point is a landscape. A trend within a panel means that the measure foretells how "
        "that search will fare.",
        "searches",
        "searches.difficulty_chart",
        needs=("global_basin_share",),
    ),
    "search-traps": ChartSpec(
        "Where searches fail",
        "A circle holds the failed runs that lost about as much: larger for more runs, further "
        "right for a greater loss. Their trap is the local optimum in whose basin they ended.",
        "traps",
        "searches.trap_chart",
    ),
    "anytime": ChartSpec(
        "Anytime curves",
        "The best score found so far: the mean over the runs, in a band between their quartiles. "
        "A run that has ended keeps its best.",
        "anytime",
        "benchmarks.anytime_chart",
    ),
    "ecdf": ChartSpec("Targets reached", _ECDF, "ecdf", "benchmarks.ecdf_chart"),
    "ecdf-pooled": ChartSpec(
        "Targets reached over all landscapes",
        f"{_ECDF} Landscapes on which the same searches ran count equally.",
        "ecdf",
        "benchmarks.ecdf_chart",
        (True,),
    ),
    "running-time": ChartSpec(
        "Expected running time",
        "Evaluations to reach a target, with a restart after each failed run. Lower is better; a "
        "line ends at the last target that any run reached.",
        "running_times",
        "benchmarks.running_time_chart",
        needs=("expected_running_time",),
    ),
    "honest-scores": ChartSpec(
        "What the best score is worth",
        "Expect the nested estimate (with one standard error) on new data. Its gap to the best "
        "score is the luck of picking one subset out of many.",
        "honest",
        "searches.honest_chart",
    ),
    "shapley": _effect(
        "Shapley values and the loss without each feature",
        "The two answer different questions. The Shapley value is a feature's fair share of the "
        "gain from a constant prediction to all features; below 0, it does harm on average. The "
        "loss is the best score less the best without the feature; at 0, you can drop it.",
        "shapley",
        "loss_without",
    ),
    "loss-without": _effect(
        "The loss without each feature",
        "The best score less the best score without the feature. At 0, you can drop it.",
        "loss_without",
    ),
    "mean-effect": _effect(
        "Mean effect of adding a feature",
        "The change in fitness from adding the feature, averaged over all subsets without it.",
        "mean_effect",
    ),
    "optimum-features": _effect(
        "Features in local optima",
        "Near 1, nearly every local optimum has the feature; near 0, hardly any does.",
        "local_optimum_share",
    ),
    "global-features": _effect(
        "Features in global optima",
        "At 1, every best subset has the feature; at 0, none does.",
        "global_optimum_share",
    ),
    "interactions": ChartSpec(
        "Synergy and redundancy",
        "Blue pairs gain more together than apart. Red pairs stand in for each other.",
        "interactions",
        "features.interaction_chart",
    ),
    "variance-by-order": ChartSpec(
        "Variance by interaction order",
        "Weight at 1 means that features add up, which suits greedy search. Weight further right "
        "is interaction, or noise.",
        "orders",
        "features.order_chart",
    ),
    "selection": ChartSpec(
        "Held-out score and subset size",
        "Means over the outer folds, with one standard deviation. Each fold selects afresh on its "
        "training rows.",
        "selections",
        "wide.comparison_chart",
    ),
    "feature-groups": ChartSpec(
        "Feature groups",
        "A color is a group, its large circle the predominant feature, and the small ones the "
        "features that it makes redundant. The four most often chosen are ringed.",
        "groups",
        "wide.group_chart",
    ),
    "convergence": ChartSpec(
        "Convergence",
        "The search on all rows, a point for each new best and each round. A flat end means that "
        "more rounds would add little.",
        "traces",
        "wide.convergence_chart",
    ),
    "selection-frequency": ChartSpec(
        "The features most often chosen",
        "A feature that every fold chose is a stable finding. Up to 15 are shown for a dataset.",
        "frequencies",
        "wide.frequency_chart",
    ),
    "sample-estimates": ChartSpec(
        "Estimates from samples",
        "Estimates, not exact values, with 95% intervals. No line means that the sample gives no "
        "upper bound; see the table.",
        "estimates",
        "wide.estimate_chart",
    ),
    "sampled-lon": ChartSpec(
        "Sampled local optima network",
        "Only the optima that the sample found: larger if more climbs ended there, darker if "
        "fitter, ringed in red if the best found.",
        "sampled-lon",
        "networks.network_chart",
    ),
}
