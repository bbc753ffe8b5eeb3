"""Charts that contrast landscapes: a measure across datasets and models."""

from typing import Any

import altair as alt
import pandas as pd

from fsl_duck.charts.style import INK, MUTED, Chart, Palette, in_order, tips


def measure_chart(
    summary: pd.DataFrame, palette: Palette, column: str, label: str, log: bool = False
) -> Chart:
    """Show one column of `landscape_summary`: a row for each dataset, a mark for each model."""
    table = summary[["dataset", "model", column]].rename(columns={column: "value"})
    models = palette.order(table)
    is_count = column.startswith("n_")
    scale = (
        {"type": "log", "domainMin": 1, "padding": 8}
        if log
        else {"zero": column != "ruggedness", "padding": 8, "nice": False}
    )
    axis = {"tickCount": 4 if log else 6, **({"tickMinStep": 1, "format": "d"} if is_count else {})}
    points = alt.Chart(table).mark_point(filled=True, size=45, opacity=0.9)
    return points.encode(
        alt.X("value:Q", title=label, scale=scale, axis=axis),
        alt.Y("dataset:N", sort=in_order(table["dataset"]), title=None).axis(
            grid=True, tickBand="extent", ticks=False, labelPadding=6
        ),
        alt.YOffset("model:N", sort=models),
        palette.color(table),
        palette.shape(table),
        tooltip=tips("dataset:N", "model:N", alt.Tooltip("value:Q", title=label, format=".4~f")),
    ).properties(width=250, height=table["dataset"].nunique() * max(26, 3 * len(models) + 10))


def correlation_chart(pairs: pd.DataFrame, palette: Palette) -> Chart:
    """Show how far two models rank the subsets alike: a point a dataset, a tick at the median."""
    table = pairs.assign(pair=pairs["model_a"] + " and " + pairs["model_b"])
    order = table.groupby("pair")["spearman"].median().sort_values(ascending=False).index
    base = alt.Chart(table[["pair", "dataset", "spearman"]]).encode(
        alt.Y("pair:N", sort=list(order), title=None).axis(grid=True)
    )
    x: dict[str, Any] = {"title": "Spearman correlation of fitness", "scale": {"domainMax": 1}}
    points = base.mark_circle(color=MUTED, size=45, opacity=0.6).encode(
        alt.X("spearman:Q", **x), tooltip=tips("dataset:N", "pair:N", "spearman:Q")
    )
    medians = base.mark_tick(color=INK, thickness=2).encode(alt.X("median(spearman):Q", **x))
    return (points + medians).properties(width=300, height=alt.Step(24))
