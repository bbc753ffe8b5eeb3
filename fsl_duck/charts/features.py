"""Charts that explain features."""

import altair as alt
import pandas as pd

from fsl_duck.charts.style import Chart, Palette, in_order, panels


def feature_chart(effects: pd.DataFrame, palette: Palette, column: str, label: str) -> Chart:
    """Show one column of `feature_effects`, the features with the highest mean first."""
    table = effects[["panel", "model", "feature", column]].rename(columns={column: "value"})
    points = alt.Chart(table).mark_point(filled=True, size=45, opacity=0.85)
    chart = points.encode(
        alt.X("value:Q", title=label, axis={"tickCount": 5}),
        alt.Y(
            "feature:N", sort={"field": "value", "op": "mean", "order": "descending"}, title=None
        ).axis(grid=True),
        palette.color(table),
        palette.shape(table),
        tooltip=["model:N", "feature:N", alt.Tooltip("value:Q", title=label, format=".4~g")],
    )
    return panels(chart.properties(width=230, height=alt.Step(17)), table)


def interaction_chart(pairs: pd.DataFrame, palette: Palette) -> Chart:
    """Show which features help each other (blue) and which stand in for each other (red)."""
    table = pairs[["title", "feature_a", "feature_b", "interaction"]]
    reach = float(table["interaction"].abs().max()) or 1.0
    order = in_order(pd.concat([table["feature_a"], table["feature_b"]]))
    cells = (
        alt.Chart(table)
        .mark_rect(stroke="white")
        .encode(
            alt.X("feature_a:N", sort=order, title=None).axis(labelAngle=-45),
            alt.Y("feature_b:N", sort=order, title=None),
            alt.Color("interaction:Q", title="Interaction").scale(
                scheme="redblue", domain=[-reach, reach]
            ),
            tooltip=["feature_a:N", "feature_b:N", alt.Tooltip("interaction:Q", format=".4~g")],
        )
    )
    return panels(cells.properties(width=alt.Step(17), height=alt.Step(17)), table, "title", 2)


def order_chart(orders: pd.DataFrame, palette: Palette) -> Chart:
    """Show how much of a landscape single features, pairs and larger groups account for."""
    table = orders[["panel", "model", "interaction_order", "variance_share"]]
    lines = (
        alt.Chart(table)
        .mark_line(point=True)
        .encode(
            alt.X("interaction_order:Q", title="Features acting together").axis(
                tickMinStep=1, format="d"
            ),
            alt.Y("variance_share:Q", title="Share of variance").axis(format="%"),
            palette.color(table),
            tooltip=[
                "model:N",
                "interaction_order:Q",
                alt.Tooltip("variance_share:Q", format=".1%"),
            ],
        )
    )
    return panels(lines.properties(width=310, height=210), table)
