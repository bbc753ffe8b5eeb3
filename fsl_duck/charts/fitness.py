"""Charts of how fitness is spread over a landscape."""

from typing import Any

import altair as alt
import pandas as pd

from fsl_duck.charts.palette import Palette
from fsl_duck.charts.style import (
    INK,
    LOG,
    PANEL,
    WHOLE,
    Chart,
    fitness_name,
    fitness_title,
    hollow_points,
    marked_lines,
    panels,
    tips,
)


def distribution_chart(bins: pd.DataFrame, palette: Palette) -> Chart:
    """Show each model's fitness as a violin of bins, with a diamond at the best."""
    tallest = bins.groupby("landscape_id")["n_subsets"].transform("max")
    table = bins.assign(height=bins["n_subsets"] / tallest)
    is_one = table["panel"].nunique() == 1
    step = 34 if is_one else 20
    n_rows = int(table.groupby("panel")["model"].nunique().max())
    columns = ["panel", "model", "low", "high", "height", "n_subsets", "best_fitness"]
    base = alt.Chart(table[columns]).encode(alt.Y("model:N", sort=palette.order(table), title=None))
    x: dict[str, Any] = {
        "scale": {"zero": False},
        "title": fitness_title(table),
        "axis": {"tickCount": 5 if is_one else 3},
    }
    violins = base.mark_bar(binSpacing=0).encode(
        alt.X("low:Q", **x),
        alt.X2("high:Q"),
        alt.Size("height:Q", scale={"domain": [0, 1], "range": [1, step - 3]}, legend=None),
        palette.color(table).legend(None),
        tooltip=tips(table, model="Model", low="From", high="To", n_subsets="Subsets"),
    )
    best = base.mark_point(shape="diamond", filled=True, color=INK, size=60, opacity=1).encode(
        alt.X("max(best_fitness):Q", **x)
    )
    layers = (violins + best).properties(width=290 if is_one else 160, height=step * n_rows)
    return panels(layers, table, columns=4)


def best_by_size_chart(sizes: pd.DataFrame, palette: Palette) -> Chart:
    """Show what each further feature can buy."""
    table = sizes[["panel", "model", "size", "best_fitness", "features"]]
    lines = marked_lines(table, palette).encode(
        alt.X("size:Q", title="Features in the subset", axis=WHOLE).scale(
            zero=False, nice=False, padding=10
        ),
        alt.Y("best_fitness:Q", scale={"zero": False}, title=f"Best {fitness_name(sizes)}"),
        tooltip=tips(
            table,
            model="Model",
            size="Size",
            best_fitness=fitness_title(sizes),
            features="Features",
        ),
    )
    return panels(lines.properties(**PANEL), sizes)


def pareto_chart(fronts: pd.DataFrame, palette: Palette) -> Chart:
    """Show the best score that each size or cost can buy, and ring the advised subset."""
    table = fronts[["panel", "model", "cost", "fitness", "features", "is_advised"]]
    costs = fronts["has_costs"]
    price = "Cost" if costs.all() else "Cost, or features" if costs.any() else "Features"
    score = fitness_title(fronts)
    axes = {
        "x": alt.X("cost:Q", title=price, axis={} if costs.any() else WHOLE).scale(
            zero=False, nice=False, padding=12
        ),
        "y": alt.Y("fitness:Q", title=score, scale={"zero": False, "nice": False, "padding": 12}),
        "tooltip": tips(table, model="Model", cost=price, fitness=score, features="Subset"),
    }
    steps = marked_lines(table, palette, interpolate="step-after").encode(**axes)
    advised = alt.Chart(table).mark_point(size=260, color=INK, strokeWidth=2)
    is_ringed = alt.when(alt.datum.is_advised).then(alt.value(1)).otherwise(alt.value(0))
    layers = alt.layer(
        steps.transform_filter("!datum.is_advised"),
        advised.encode(**axes, opacity=is_ringed),
        **PANEL,
    )
    return panels(layers, table)


def distance_chart(shells: pd.DataFrame, palette: Palette) -> Chart:
    """Show whether fitness rises on the way to the best subsets."""
    table = shells[["panel", "model", "distance", "mean_fitness", "n_subsets"]].assign(
        low=(shells["mean_fitness"] - shells["sd_fitness"]).clip(lower=shells["worst_fitness"]),
        high=(shells["mean_fitness"] + shells["sd_fitness"]).clip(upper=shells["best_fitness"]),
    )
    x = alt.X("distance:Q", title="Distance to the nearest best subset", axis=WHOLE)
    y: dict[str, Any] = {"scale": {"zero": False}, "title": fitness_title(shells)}
    band = (
        alt.Chart(table)
        .mark_area(opacity=0.08)
        .encode(x, alt.Y("low:Q", **y), alt.Y2("high:Q"), palette.color(table))
    )
    line = marked_lines(table, palette).encode(
        x,
        alt.Y("mean_fitness:Q", **y),
        tooltip=tips(
            table,
            model="Model",
            distance="Distance",
            mean_fitness=f"Mean {fitness_name(shells)}",
            n_subsets="Subsets",
        ),
    )
    layers = band + line
    return panels(layers.properties(**PANEL), table)


def basin_chart(optima: pd.DataFrame, palette: Palette) -> Chart:
    """Show whether fitter optima have larger basins."""
    table = optima[["panel", "model", "fitness", "basin_size", "n_optima"]]
    score = fitness_title(optima)
    chart = hollow_points(table, palette).encode(
        alt.X("fitness:Q", scale={"zero": False}, title=f"{score} of the optimum").axis(
            tickCount=5
        ),
        alt.Y(
            "basin_size:Q",
            scale={"type": "log", "domainMin": 1},
            title="Subsets in its basin",
            axis=LOG,
        ),
        tooltip=tips(
            table, model="Model", fitness=score, basin_size="Basin size", n_optima="Optima here"
        ),
    )
    return panels(chart.properties(**PANEL), optima)
