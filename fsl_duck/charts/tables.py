"""The page's tables. What a chart shows only on hover is also in one of these."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import pandas as pd

from fsl_duck.charts.features import MAX_FEATURES_SHOWN
from fsl_duck.charts.names import CHARTS
from fsl_duck.charts.words import SAMPLED_MEASURES, capital
from fsl_duck.text import DASH, number, score_name

Tables = dict[str, pd.DataFrame]
Block = dict[str, Any]

_MEASURES = {
    "model": "Model",
    "n_global_optima": "Global optima",
    "n_local_optima": "Local optima",
    "n_funnels": "Funnels",
    "neutrality": "Neutrality",
    "ruggedness": "Ruggedness",
    "fdc": "FDC",
    "global_basin_share": "Global basin share",
}
_SCORES = {
    "model": "Model",
    "score_name": "Score",
    "best_fitness": "Best subset",
    "nested_score": "Nested estimate",
    "all_features_score": "All features",
    "empty_fitness": "Constant",
}
# Columns of running text, which wrap; all other cells stay on one line.
_PROSE = ("Feature", "Features", "Trap", "Members", "Method", "Against")


class Companion(NamedTuple):
    """The table under a chart: its query, its heading, its columns' titles, and its rows."""

    query: str
    heading: str
    titles: Mapping[str, str]
    rows: Callable[[pd.DataFrame], pd.DataFrame] = lambda frame: frame


def _members(groups: pd.DataFrame) -> pd.DataFrame:
    members = groups.groupby(["dataset", "predominant"], sort=False)["feature"]
    return members.agg(", ".join).reset_index()


_COMPANIONS = {
    "best-by-size": Companion(
        "sizes",
        "The best subset of each size",
        {"model": "Model", "size": "Size", "best_fitness": "Score", "features": "Features"},
    ),
    "pareto": Companion(
        "fronts",
        "The subsets on the front",
        {
            "model": "Model",
            "size": "Size",
            "cost": "Cost",
            "fitness": "Score",
            "features": "Features",
        },
        lambda fronts: fronts[~fronts["is_advised"]].assign(
            cost=fronts["cost"].where(fronts["has_costs"]).map("{:,.10g}".format, "ignore")
        ),
    ),
    "search-traps": Companion(
        "traps",
        "The five commonest endings of each search",
        {
            "model": "Model",
            "search": "Search",
            "n_runs": "Runs",
            "regret": "Regret",
            "optimum_features": "Trap",
        },
        lambda traps: traps.groupby(["landscape_id", "search"]).head(5),
    ),
    "lon": Companion(
        "optima",
        "The ten fittest local optima of each landscape",
        {
            "model": "Model",
            "fitness": "Score",
            "basin_size": "Basin",
            "plateau_size": "Plateau",
            "features": "Features",
        },
    ),
    "feature-groups": Companion(
        "groups",
        "The groups",
        {"predominant": "Predominant feature", "feature": "Members"},
        _members,
    ),
}
_EFFECTS = Companion(
    "effects",
    "The same values",
    {
        "model": "Model",
        "feature": "Feature",
        "shapley": "Shapley value",
        "loss_without": "Loss without it",
    },
    lambda effects: (
        effects.sort_values(
            ["landscape_id", "loss_without", "shapley"], ascending=[True, False, False]
        )
        .groupby("landscape_id")
        .head(MAX_FEATURES_SHOWN)
    ),
)
_COMPANIONS |= {
    "shapley": _EFFECTS,
    "loss-without": _EFFECTS,
    "cm-lon": _COMPANIONS["lon"],
    "sampled-lon": Companion(
        "sampled-lon",
        "The ten fittest optima that each sample found",
        {"title": "Sample", "fitness": "Score", "size": "Climbs", "features": "Features"},
        lambda networks: pd.concat(
            pd.DataFrame(list(row.nodes))
            .nlargest(10, "fitness")
            .assign(dataset=row.dataset, title=row.title)
            for row in networks.itertuples()
        ),
    ),
}


def queries_of(chart: str) -> list[str]:
    """Return the queries behind a chart and its table."""
    return [CHARTS[chart].query, *([_COMPANIONS[chart].query] if chart in _COMPANIONS else [])]


def companion_table(chart: str, tables: Tables) -> Block | None:
    if chart not in _COMPANIONS:
        return None
    companion = _COMPANIONS[chart]
    rows = companion.rows(tables[companion.query])
    dataset = {"dataset": "Dataset"} if rows["dataset"].nunique() > 1 else {}
    return table(rows, {**dataset, **companion.titles}, companion.heading, decimals=4)


def table(frame: pd.DataFrame, titles: Mapping[str, str], caption: str, decimals: int = 3) -> Block:
    """Return the named columns as a block of the page, but for those that are empty."""

    def cell(value: Any) -> str:
        if pd.isna(value):
            return DASH
        if isinstance(value, float):
            return number(value, decimals)
        return f"{value:,}" if isinstance(value, int) else str(value)

    def look(column: str) -> str:
        if titles[column] in _PROSE:
            return "prose"
        is_text = not pd.api.types.is_numeric_dtype(frame[column])
        return "name" if is_text and not frame[column].str.contains("±").all() else "number"

    columns = [column for column in titles if frame[column].notna().any()]
    return {
        "kind": "table",
        "caption": caption,
        "header": [titles[column] for column in columns],
        "looks": [look(column) for column in columns],
        "rows": [list(map(cell, row.values())) for row in frame[columns].to_dict("records")],
    }


def advice_table(advice: pd.DataFrame) -> Block:
    titles = {
        "dataset": "Dataset",
        "model": "Model",
        "scoring": "Score",
        "expected_score": "Expected",
        "low": "95% low",
        "high": "95% high",
        "all_features_score": "All features",
        "baseline_score": "Constant",
        "features": "Features",
    }
    is_advised = advice["features"].map(len) > 0
    rows = advice.assign(
        model=advice["model"].where(is_advised, DASH),
        scoring=advice["scoring"].map(score_name),
        features=advice["features"].map(", ".join).where(is_advised, "None is advised."),
    )
    return table(rows, titles, "One model and one subset, and the score to expect on new rows.")


def benchmark_table(searches: pd.DataFrame) -> Block:
    titles = {
        "model": "Model",
        "algorithm": "Search",
        "budget": "Budget",
        "n_runs": "Runs",
        "success_rate": "Success rate",
        "expected_running_time": "Expected evaluations",
        "anytime_score": "Anytime score",
    }
    caption = (
        "Success and expected evaluations are for a best subset, over the seeded runs. The anytime "
        "score is the area under the curve of targets reached, from 0 to 1."
    )
    rows = searches.sort_values(
        ["landscape_id", "budget", "anytime_score"], ascending=[True, True, False]
    )
    needed = rows["expected_running_time"].round().astype("Int64")
    return table(rows.assign(expected_running_time=needed), titles, caption)


def score_table(winners: pd.DataFrame) -> Block:
    caption = (
        "The best subset's score is optimistic. The nested estimate is what choosing the best "
        "subset earns on rows held out from the choice; all features are scored on the same rows. "
        "Constant is a prediction that uses no feature. fsl-duck assess adds a missing estimate."
    )
    return table(winners.assign(score_name=winners["scoring"].map(score_name)), _SCORES, caption)


def measure_table(summary: pd.DataFrame) -> Block:
    caption = (
        "Exact measures of each landscape. A funnel is the set of optima from which jumps that "
        "never lose lead to one end point. FDC, the fitness-distance correlation, is near -1 "
        f"where scores rise toward the best subset. A dash ({DASH}) is undefined."
    )
    return table(summary, _MEASURES, caption)


def selection_table(selections: pd.DataFrame) -> Block:
    def spread(column: str, decimals: int) -> list[str]:
        pairs = zip(selections[column], selections[f"{column}_sd"], strict=True)
        return [f"{number(mean, decimals)} ± {number(sd, decimals)}" for mean, sd in pairs]

    scorings = selections["scoring"].map(score_name)
    is_one = scorings.nunique() == 1
    name = capital(scorings.iloc[0]) if is_one else "Score"
    titles = {
        "dataset": "Dataset",
        "variant": "Method",
        "classifier": "Judged by",
        **({} if is_one else {"scoring": "Score"}),
        "score": f"{name}, chosen features",
        "all_features_score": f"{name}, all features",
        "baseline_score": "Constant",
        "n_selected": "Number chosen",
        "stability": "Stability",
    }
    rows = selections.assign(
        scoring=scorings,
        all_features_score=spread("all_features_score", 3),
        score=spread("score", 3),
        n_selected=spread("n_selected", 1),
    )
    caption = (
        "Held-out scores and features chosen: mean ± standard deviation over the outer folds. "
        "Stability is 1 if all folds choose alike, and 0 for chance."
    )
    return table(rows, titles, caption)


def estimate_table(estimates: pd.DataFrame) -> Block:
    titles = {
        "title": "Sample",
        "measure": "Measure",
        "estimate": "Estimate",
        "low": "95% low",
        "high": "95% high",
    }
    caption = "Estimates from samples, not exact values. A dash is unknown or unbounded."
    return table(estimates.replace({"measure": SAMPLED_MEASURES}), titles, caption)
