"""Charts of how fitness is spread over a landscape."""

from typing import Any

import altair as alt
import pandas as pd

from fsl_duck.charts.style import INK, Chart, Palette, fitness_title, panels, tips


def distribution_chart(bins: pd.DataFrame, palette: Palette) -> Chart:
    """Show each model's fitness as a violin of bins, with a diamond at the best."""
    tallest = bins.groupby("landscape_id")["n_subsets"].transform("max")
    table = bins.assign(height=bins["n_subsets"] / tallest)
    is_one = table["panel"].nunique() == 1
    step = 34 if is_one else 20
    n_rows = int(table.groupby("panel")["model"].nunique().max())
    base = alt.Chart(table[["panel", "model", "low", "high", "height", "n_subsets"]]).encode(
        alt.Y("model:N", sort=palette.order(table), title=None)
    )
    x: dict[str, Any] = {
        "scale": {"zero": False},
        "title": fitness_title(table),
        "axis": {"tickCount": 5},
    }
    violins = base.mark_bar(binSpacing=0).encode(
        alt.X("low:Q", **x),
        alt.X2("high:Q"),
        alt.Size("height:Q", scale={"domain": [0, 1], "range": [1, step - 3]}, legend=None),
        palette.color(table).legend(None),
        tooltip=tips("model:N", "low:Q", "high:Q", "n_subsets:Q"),
    )
    best = base.mark_point(shape="diamond", filled=True, color=INK, size=60, opacity=1).encode(
        alt.X("max(high):Q", **x)
    )
    layers = (violins + best).properties(width=340 if is_one else 170, height=step * n_rows)
    return panels(layers, table, columns=4)


def best_by_size_chart(sizes: pd.DataFrame, palette: Palette) -> Chart:
    """Show what each further feature can buy."""
    chart = alt.Chart(sizes[["panel", "model", "size", "best_fitness", "features"]])
    lines = chart.mark_line(point=True).encode(
        alt.X("size:Q", title="Features in the subset", axis={"tickMinStep": 1, "format": "d"}),
        alt.Y(
            "best_fitness:Q", scale={"zero": False}, title=f"Best {fitness_title(sizes).lower()}"
        ),
        palette.color(sizes),
        tooltip=tips("model:N", "size:Q", "best_fitness:Q", "features:N"),
    )
    return panels(lines.properties(width=310, height=210), sizes)


def distance_chart(shells: pd.DataFrame, palette: Palette) -> Chart:
    """Show whether fitness rises on the way to the best subsets."""
    table = shells[["panel", "model", "distance", "mean_fitness", "n_subsets"]].assign(
        low=(shells["mean_fitness"] - shells["sd_fitness"]).clip(lower=shells["worst_fitness"]),
        high=(shells["mean_fitness"] + shells["sd_fitness"]).clip(upper=shells["best_fitness"]),
    )
    base = alt.Chart(table).encode(
        alt.X("distance:Q", title="Distance to the nearest best subset").axis(
            tickMinStep=1, format="d"
        ),
        palette.color(table),
    )
    y: dict[str, Any] = {"scale": {"zero": False}, "title": fitness_title(shells)}
    band = base.mark_area(opacity=0.1).encode(alt.Y("low:Q", **y), alt.Y2("high:Q"))
    line = base.mark_line(point=True).encode(
        alt.Y("mean_fitness:Q", **y),
        tooltip=tips("model:N", "distance:Q", "mean_fitness:Q", "n_subsets:Q"),
    )
    return panels((band + line).properties(width=310, height=210), table)


def basin_chart(optima: pd.DataFrame, palette: Palette) -> Chart:
    """Show whether fitter optima have larger basins."""
    points = alt.Chart(optima[["panel", "model", "fitness", "basin_size"]]).mark_circle(opacity=0.6)
    chart = points.encode(
        alt.X("fitness:Q", scale={"zero": False}, title=f"{fitness_title(optima)} of the optimum"),
        alt.Y("basin_size:Q", scale={"type": "log"}, title="Subsets in its basin"),
        palette.color(optima),
        tooltip=tips("model:N", "fitness:Q", "basin_size:Q"),
    )
    return panels(chart.properties(width=310, height=210), optima)
