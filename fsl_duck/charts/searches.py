"""Charts of how searches fare, and of what a best score is worth."""

from typing import Any

import altair as alt
import pandas as pd

from fsl_duck.charts.style import INK, Chart, Palette, fitness_title, in_order, panels, tips
from fsl_duck.search.names import ALGORITHMS

_MEASURES = {
    "fdc": "FDC",
    "neutrality": "Neutrality",
    "ruggedness": "Ruggedness",
    "global_basin_share": "Global basin share",
}


def success_chart(searches: pd.DataFrame, palette: Palette) -> Chart:
    """Show success rates as a table: a block an algorithm, a row a dataset, a column a model."""
    table = searches[["dataset", "model", "algorithm", "success_rate", "mean_evaluations"]]
    base = alt.Chart(table).encode(
        alt.X("model:N", sort=palette.order(table), title=None).axis(
            labelAngle=0 if table["model"].str.len().max() < 6 else -40, ticks=False, domain=False
        ),
        alt.Y("dataset:N", sort=in_order(table["dataset"]), title=None).axis(
            ticks=False, domain=False
        ),
    )
    cells = base.mark_rect(stroke="white").encode(
        alt.Color(
            "success_rate:Q", scale={"domain": [0, 1], "range": ["#f3f5f7", "#27496d"]}
        ).legend(None),
        tooltip=tips("dataset:N", "model:N", "algorithm:N", "success_rate:Q", "mean_evaluations:Q"),
    )
    numbers = base.mark_text(fontSize=11).encode(
        alt.Text("success_rate:Q", format=".0%"),
        color=alt.when(alt.datum.success_rate > 0.5)
        .then(alt.value("white"))
        .otherwise(alt.value(INK)),
    )
    layers = (cells + numbers).properties(width=alt.Step(40), height=alt.Step(24))
    return layers.facet(alt.Facet("algorithm:N", sort=list(ALGORITHMS), title=None), columns=3)


def difficulty_chart(searches: pd.DataFrame, palette: Palette) -> Chart:
    """Show whether landscape measures foretell a search's success."""
    table = searches[["dataset", "model", "algorithm", "success_rate", *_MEASURES]]
    points = (
        alt.Chart(table.rename(columns=_MEASURES))
        .transform_fold(list(_MEASURES.values()), ["measure", "value"])
        .mark_point(filled=True, size=35, opacity=0.75)
        .encode(
            alt.X("value:Q", title=None, scale={"zero": False}, axis={"tickCount": 4}),
            alt.Y("success_rate:Q", title="Success", scale={"domain": [0, 1], "padding": 6}).axis(
                format="%"
            ),
            palette.color(table),
            palette.shape(table),
            tooltip=tips("dataset:N", "model:N", "value:Q", "success_rate:Q"),
        )
        .properties(width=165, height=110)
    )
    return points.facet(
        row=alt.Row("algorithm:N", sort=list(ALGORITHMS), title=None),
        column=alt.Column("measure:N", sort=list(_MEASURES.values()), title=None),
    ).resolve_scale(x="independent")


def trap_chart(traps: pd.DataFrame, palette: Palette) -> Chart:
    """Show how far short failed runs fell, and which optimum held them."""
    columns = ["panel", "model", "algorithm", "regret", "n_runs", "optimum_features"]
    points = alt.Chart(traps[columns]).mark_circle(opacity=0.65)
    chart = points.encode(
        alt.X("regret:Q", title="Regret: best fitness less that found", axis={"tickCount": 5}),
        alt.Y("algorithm:N", sort=list(ALGORITHMS), title=None).axis(grid=True, tickBand="extent"),
        alt.YOffset("model:N", sort=palette.order(traps)),
        alt.Size(
            "n_runs:Q", title="Runs", scale={"range": [12, 220]}, legend={"values": [1, 10, 30]}
        ),
        palette.color(traps),
        tooltip=tips(
            "model:N",
            "regret:Q",
            "n_runs:Q",
            alt.Tooltip("optimum_features:N", title="trap"),
        ),
    )
    return panels(chart.properties(width=280, height=210), traps)


def honest_chart(scores: pd.DataFrame, palette: Palette) -> Chart:
    """Show the best score beside what choosing it really earns, and what luck reaches."""
    kinds = {
        "best_fitness": "best (optimistic)",
        "nested_score": "nested estimate",
        "all_features_score": "all features",
        "null_best_fitness": "best with shuffled labels",
    }
    table = scores.melt(
        ["panel", "model", "nested_standard_error"], list(kinds), "kind", "score"
    ).dropna(subset="score")
    error = table.pop("nested_standard_error").where(table["kind"] == "nested_score")
    table = table.assign(
        kind=table["kind"].map(kinds), low=table["score"] - error, high=table["score"] + error
    )
    base = alt.Chart(table).encode(
        alt.Y("kind:N", sort=list(kinds.values()), title=None).axis(grid=True, tickBand="extent"),
        alt.YOffset("model:N", sort=palette.order(table)),
        palette.color(table),
    )
    x: dict[str, Any] = {
        "scale": {"zero": False},
        "title": fitness_title(scores),
        "axis": {"tickCount": 5},
    }
    errors = base.mark_rule().encode(alt.X("low:Q", **x), alt.X2("high:Q"))
    points = base.mark_circle(size=60, opacity=1).encode(
        alt.X("score:Q", **x), tooltip=tips("model:N", "kind:N", "score:Q")
    )
    return panels((errors + points).properties(width=250, height=210), table)
