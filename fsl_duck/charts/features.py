"""Charts that explain features."""

import altair as alt
import pandas as pd

from fsl_duck.charts.palette import Palette
from fsl_duck.charts.style import (
    BANDS,
    PANEL,
    PAPER,
    WHOLE,
    Chart,
    hollow_points,
    in_order,
    independent,
    marked_lines,
    panels,
    tips,
)

EFFECTS = {
    "shapley": "Shapley value",
    "loss_without": "Loss without it",
    "mean_effect": "Mean change in score",
    "local_optimum_share": "Share of local optima",
    "global_optimum_share": "Share of global optima",
}
MAX_FEATURES_SHOWN = 25


def feature_chart(effects: pd.DataFrame, palette: Palette, *columns: str) -> Chart:
    """Show columns of `feature_effects` side by side, the features with the highest mean first."""
    charts = [
        chart.encode(palette.color(effects), palette.shape(effects))
        for _, rows in effects.groupby("panel", sort=False)
        for chart in _effects(rows, palette, [each for each in columns if rows[each].notna().any()])
    ]
    return alt.concat(*charts, columns=2)


def _effects(effects: pd.DataFrame, palette: Palette, columns: list[str]) -> list[Chart]:
    means = effects.groupby("feature", sort=False)[columns[0]].mean()
    features = list(means.sort_values(ascending=False, kind="stable").index[:MAX_FEATURES_SHOWN])
    table = effects.loc[effects["feature"].isin(features), ["model", "feature", *columns]]
    models = palette.order(table)
    left_out = f": the first {len(features)} of {len(means):,} features"
    title = effects["panel"].iloc[0] + (left_out if len(means) > len(features) else "")
    points = hollow_points(table, palette).properties(
        width=210,
        height=len(features) * (12 + 4 * len(models)),
        title=alt.Title(title, fontSize=12, frame="group"),
    )
    return [
        points.encode(
            alt.X(f"{column}:Q", title=EFFECTS[column], axis={"tickCount": 4}).scale(padding=8),
            alt.Y("feature:N", scale={"domain": features}, title=None, axis=BANDS),
            alt.YOffset("model:N", sort=models),
            tooltip=tips(table, model="Model", feature="Feature", **{column: EFFECTS[column]}),
        )
        for column in columns
    ]


def interaction_chart(pairs: pd.DataFrame, palette: Palette) -> Chart:
    """Show which features help each other (blue) and which stand in for each other (red)."""
    charts = [_matrix(rows) for _, rows in pairs.groupby("landscape_id", sort=False)]
    return alt.concat(*charts, columns=2, resolve=independent("color"))


def _matrix(pairs: pd.DataFrame) -> Chart:
    reach = float(pairs["interaction"].abs().max()) or 1.0
    title = alt.Title(pairs["title"].iloc[0], fontSize=12)
    # Domains give the order: Vega fails on a `sort` that lists the name "constructor".
    table = pairs[["feature_a", "feature_b", "interaction"]]
    return (
        alt.Chart(table, title=title)
        .mark_rect(stroke=PAPER)
        .encode(
            alt.X("feature_a:N", scale={"domain": in_order(table["feature_a"])}, title=None).axis(
                labelAngle=-45
            ),
            alt.Y("feature_b:N", scale={"domain": in_order(table["feature_b"])}, title=None),
            alt.Color("interaction:Q", title="Interaction")
            .scale(scheme="redblue", domain=[-reach, reach])
            .legend(
                orient="top-right", gradientLength=60, gradientThickness=9, tickCount=3, offset=0
            ),
            tooltip=tips(table, feature_a="Feature", feature_b="With", interaction="Interaction"),
        )
        .properties(width=max(220, 17 * table["feature_a"].nunique()), height=alt.Step(17))
    )


def order_chart(orders: pd.DataFrame, palette: Palette) -> Chart:
    """Show how much of a landscape single features, pairs and larger groups account for."""
    table = orders[["panel", "model", "interaction_order", "variance_share"]]
    together, share = "Features acting together", "Share of variance"
    lines = marked_lines(table, palette).encode(
        alt.X("interaction_order:Q", title=together, axis=WHOLE),
        alt.Y("variance_share:Q", title=share).axis(format="%"),
        tooltip=tips(table, model="Model", interaction_order=together, variance_share=share),
    )
    return panels(lines.properties(**PANEL), table)
