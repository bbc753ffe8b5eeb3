"""Charts that contrast landscapes: a measure across datasets and models."""

from typing import Any

import altair as alt
import pandas as pd

from fsl_duck.charts.palette import Palette, plain_palette
from fsl_duck.charts.style import (
    BANDS,
    INK,
    LOG,
    MUTED,
    WHOLE,
    Chart,
    hollow_points,
    in_order,
    tips,
)

_SIZES = {"n_rows": "Rows", "n_classes": "Classes", "n_features": "Features"}
_DIFFICULTIES = {
    "n_local_optima": "Local optima",
    "neutrality": "Neutrality",
    "fdc": "FDC",
    "global_basin_share": "Global basin share",
}
# Quartiles and correlations say nothing of fewer.
_FEWEST_DATASETS = 4


def measure_chart(
    summary: pd.DataFrame, palette: Palette, column: str, label: str, log: bool = False
) -> Chart:
    """Show one column of `landscape_summary`: a row for each dataset, a mark for each model."""
    table = summary[["dataset", "model", column]]
    models = palette.order(table)
    scale = (
        {"type": "log", "domain": [1, max(3, float(table[column].max()))], "padding": 8}
        if log
        else {"zero": column != "ruggedness", "padding": 8, "nice": False}
    )
    axis = LOG if log else {"tickCount": 4, **(WHOLE if column.startswith("n_") else {})}
    points = hollow_points(table, palette).encode(
        alt.X(f"{column}:Q", title=label + (" (log scale)" if log else ""), scale=scale, axis=axis),
        alt.Y("dataset:N", sort=in_order(table["dataset"]), title=None, axis=BANDS),
        alt.YOffset("model:N", sort=models),
        tooltip=tips(table, dataset="Dataset", model="Model", **{column: label}),
    )
    height = table["dataset"].nunique() * max(26, 5 * len(models) + 10)
    return points.properties(width=250, height=height)


def correlation_chart(pairs: pd.DataFrame, palette: Palette) -> Chart:
    """Show how far two models rank the subsets alike: a mark a dataset, over a box of quartiles."""
    table = pairs.assign(pair=pairs["model_a"] + " and " + pairs["model_b"])
    table = table[["pair", "dataset", "spearman"]]
    order = list(table.groupby("pair")["spearman"].median().sort_values(ascending=False).index)
    datasets = plain_palette(table["dataset"], "dataset")
    y = alt.Y("pair:N", scale={"domain": order}, title=None, axis=BANDS)
    x: dict[str, Any] = {
        "title": "Spearman correlation of the scores",
        "scale": {"domainMax": 1, "padding": 8},
        "axis": {"tickCount": 5},
    }
    step = 16 + 2 * len(datasets.colors)
    points = hollow_points(table, datasets).encode(
        alt.X("spearman:Q", **x),
        y,
        alt.YOffset("dataset:N", sort=datasets.order(table)),
        tooltip=tips(table, dataset="Dataset", pair="Models", spearman="Correlation"),
    )
    layers = [points]
    if len(datasets.colors) >= _FEWEST_DATASETS:
        base = alt.Chart(table).encode(y)
        box = base.mark_bar(color=MUTED, opacity=0.15).encode(
            alt.X("q1(spearman):Q", **x), alt.X2("q3(spearman):Q")
        )
        median = base.mark_tick(color=INK, thickness=2).encode(alt.X("median(spearman):Q", **x))
        layers = [box, median, points]
    return alt.layer(*layers).properties(width=260, height=step * len(order))


def size_chart(summary: pd.DataFrame, palette: Palette) -> Chart:
    """Show how hard a landscape is against the rows, classes and features of its table."""
    table = summary[["dataset", "model", *_SIZES, *_DIFFICULTIES]]
    sizes = [size for size in _SIZES if table[size].notna().any()]
    points = hollow_points(table, palette).properties(width=210, height=130)

    def panel(measure: str, size: str) -> Chart:
        is_count = measure == "n_local_optima"
        rho = rank_correlation(table, size, measure)
        return points.encode(
            alt.X(
                f"{size}:Q",
                title=_SIZES[size],
                axis=LOG if size == "n_rows" else WHOLE | {"tickCount": 4},
            ).scale(
                **({"zero": False} if size == "n_features" else {"type": "log"}),
                nice=False,
                padding=12,
            ),
            alt.Y(f"{measure}:Q", title=_DIFFICULTIES[measure])
            .scale(type="log" if is_count else "linear", nice=False, padding=8)
            .axis(**(LOG if is_count else {"tickCount": 4})),
            tooltip=tips(
                table,
                dataset="Dataset",
                model="Model",
                **{size: _SIZES[size], measure: _DIFFICULTIES[measure]},
            ),
        ).properties(
            title=alt.Title(
                "" if pd.isna(rho) else f"Rank correlation {rho:z.2f}",
                fontSize=11,
                fontWeight="normal",
                anchor="end",
            )
        )

    charts = [panel(measure, size) for measure in _DIFFICULTIES for size in sizes]
    return alt.concat(*charts, columns=len(sizes))


def rank_correlation(summary: pd.DataFrame, size: str, measure: str) -> float:
    """Correlate across datasets, each at its models' median: they share its rows and classes."""
    medians = summary.groupby("dataset")[[size, measure]].median().dropna().astype(float)
    if len(medians) < _FEWEST_DATASETS or medians.nunique().min() < 2:
        return float("nan")
    return float(medians.rank().corr().iloc[0, 1])
