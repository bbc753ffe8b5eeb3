"""Charts of how searches fare, and of what a best score is worth."""

from typing import Any

import altair as alt
import pandas as pd

from fsl_duck.charts.palette import Palette, algorithm_palette
from fsl_duck.charts.style import (
    BANDS,
    MUTED,
    PAPER,
    Chart,
    fitness_title,
    hollow_points,
    in_order,
    panels,
    tips,
)
from fsl_duck.charts.words import percent

_MEASURES = {
    "fdc": "FDC",
    "neutrality": "Neutrality",
    "ruggedness": "Ruggedness",
    "global_basin_share": "Global basin share",
}
# Failed runs that would be drawn closer than a twentieth of the axis share a circle.
_TRAP_SLOTS = 20


def in_search_order(table: pd.DataFrame) -> list[str]:
    """Return a table's searches by budget: the built-in ones in their order, then users' own."""
    place = {name: i for i, name in enumerate(algorithm_palette(table["algorithm"]).colors)}
    rows = table.assign(place=table["algorithm"].map(place))
    return in_order(rows.sort_values(["budget", "place"], na_position="first")["search"])


def success_chart(searches: pd.DataFrame, palette: Palette) -> Chart:
    """Show success as a table: a block an algorithm, a row a dataset, a column a model."""
    is_exact = searches["success_probability"].notna()
    counted = searches["n_runs"].map("estimated from {:,} runs".format)
    short = searches["chance"].map(percent).str.replace("under ", "<").str.replace("over ", ">")
    table = searches[["dataset", "model", "search", "chance", "mean_evaluations"]].assign(
        label=short.where(is_exact, "≈" + short), basis=counted.where(~is_exact, "exact")
    )
    is_one = table["dataset"].nunique() == 1
    row, rows = ("search", in_search_order(searches)) if is_one else ("dataset", None)
    bare: dict[str, Any] = {"ticks": False, "domain": False}
    base = alt.Chart(table).encode(
        alt.X("model:N", sort=palette.order(table), title=None).axis(
            labelAngle=0 if table["model"].str.len().max() < 7 else -40, **bare
        ),
        alt.Y(f"{row}:N", sort=rows or in_order(table["dataset"]), title=None, axis=bare),
        tooltip=tips(
            table,
            dataset="Dataset",
            model="Model",
            search="Search",
            label="Success",
            basis="This is",
            mean_evaluations="Mean evaluations",
        ),
    )
    cells = base.mark_rect(stroke=PAPER).encode(
        alt.Color("chance:Q", scale={"domain": [0, 1], "range": ["#f3f5f7", "#27496d"]}).legend(
            None
        )
    )
    numbers = base.mark_text().encode(
        alt.Text("label:N"),
        color=alt.when(alt.datum.chance > 0.55)
        .then(alt.value("white"))
        .otherwise(alt.value("black")),
    )
    layers = (cells + numbers).properties(width=alt.Step(44), height=alt.Step(24))
    if is_one:
        return layers
    return layers.facet(
        alt.Facet("search:N", sort=in_search_order(searches), title=None), columns=3
    )


def difficulty_chart(searches: pd.DataFrame, palette: Palette) -> Chart:
    """Show whether landscape measures foretell a search's success."""
    table = searches[["dataset", "model", "search", "chance", *_MEASURES]].rename(
        columns={"chance": "success_rate", **_MEASURES}
    )
    table = table.melt(table.columns[:4], var_name="measure").dropna()
    points = hollow_points(table, palette).encode(
        alt.X("value:Q", title=None, scale={"zero": False}, axis={"tickCount": 3}),
        alt.Y("success_rate:Q", title="Success", scale={"domain": [0, 1], "padding": 6}).axis(
            format="%"
        ),
        tooltip=tips(
            table, dataset="Dataset", model="Model", value="Measure", success_rate="Success"
        ),
    )
    return (
        points.properties(width=165, height=110)
        .facet(
            row=alt.Row("search:N", sort=in_search_order(searches), title=None),
            column=alt.Column("measure:N", sort=list(_MEASURES.values()), title=None),
        )
        .resolve_scale(x="independent")
    )


def trap_chart(traps: pd.DataFrame, palette: Palette) -> Chart:
    """Show how many runs failed and how far short they fell, with the optimum that held most."""
    widest = traps.groupby("panel")["regret"].transform("max")
    table = (
        traps.assign(
            slot=(_TRAP_SLOTS * traps["regret"] / widest).round().fillna(0),
            lost=traps["regret"] * traps["n_runs"],
        )
        .groupby(["panel", "model", "search", "slot"], sort=False)
        .agg(
            n_runs=("n_runs", "sum"),
            n_subsets=("n_runs", "size"),
            regret=("lost", "sum"),
            trap=("optimum_features", "first"),
        )
        .reset_index()
        .drop(columns="slot")
    )
    table["regret"] /= table["n_runs"]
    models, most = palette.order(table), int(table["n_runs"].max())
    points = alt.Chart(table).mark_circle(opacity=0.85, stroke=PAPER, strokeWidth=0.5)
    chart = points.encode(
        alt.X("regret:Q", title="Regret: the best score less that found", axis={"tickCount": 4}),
        alt.Y("search:N", sort=in_search_order(traps), title=None, axis=BANDS),
        alt.YOffset("model:N", sort=models),
        alt.Size("n_runs:Q", title="Failed runs")
        .scale(domain=[0, most], range=[12, 200])
        .legend(
            values=sorted({1, (most + 2) // 3, most}),
            format="d",
            orient="top",
            symbolFillColor=MUTED,
        ),
        palette.color(table),
        tooltip=tips(
            table,
            model="Model",
            n_runs="Failed runs",
            n_subsets="Subsets they ended on",
            regret="Mean regret",
            trap="Commonest trap",
        ),
    )
    height = table["search"].nunique() * (15 * len(models) + 10)
    return panels(chart.properties(width=270, height=height), table)


def honest_chart(scores: pd.DataFrame, palette: Palette) -> Chart:
    """Show the best score beside what choosing it really earns, and what luck reaches."""
    kinds = {
        "best_fitness": "best (optimistic)",
        "nested_score": "nested estimate",
        "all_features_score": "all features",
        "null_best_fitness": "best, labels shuffled",
        "empty_fitness": "constant prediction",
    }
    table = scores.melt(
        ["panel", "model", "nested_standard_error"], list(kinds), "kind", "score"
    ).dropna(subset="score")
    error = table.pop("nested_standard_error").where(table["kind"] == "nested_score")
    table = table.assign(
        kind=table["kind"].map(kinds), low=table["score"] - error, high=table["score"] + error
    )
    models = palette.order(table)
    rows = (
        alt.Y("kind:N", sort=list(kinds.values()), title=None, axis=BANDS),
        alt.YOffset("model:N", sort=models),
    )
    score = fitness_title(scores)
    x: dict[str, Any] = {"scale": {"zero": False}, "title": score, "axis": {"tickCount": 5}}
    errors = alt.Chart(table).mark_rule()
    errors = errors.encode(*rows, alt.X("low:Q", **x), alt.X2("high:Q"), palette.color(table))
    points = hollow_points(table, palette).encode(
        *rows, alt.X("score:Q", **x), tooltip=tips(table, model="Model", kind="Figure", score=score)
    )
    height = table["kind"].nunique() * (8 * len(models) + 14)
    return panels((points + errors).properties(width=240, height=height), table)
