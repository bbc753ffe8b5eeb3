"""Charts that explain features."""

import altair as alt
import pandas as pd

from fsl_duck.charts.style import Chart, Palette, panels, tips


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
        tooltip=tips("model:N", "feature:N", alt.Tooltip("value:Q", title=label, format=".4~g")),
    )
    n_rows = int(table.groupby("panel")["feature"].nunique().max())
    return panels(chart.properties(width=230, height=17 * n_rows), table)


def interaction_chart(pairs: pd.DataFrame, palette: Palette) -> Chart:
    """Show which features help each other (blue) and which stand in for each other (red)."""
    charts = [_matrix(rows) for _, rows in pairs.groupby("landscape_id", sort=False)]
    return alt.concat(*charts, columns=2).resolve_scale(color="independent")


def _matrix(pairs: pd.DataFrame) -> Chart:
    reach = float(pairs["interaction"].abs().max()) or 1.0
    title = alt.Title(pairs["title"].iloc[0], fontSize=12)
    cells = alt.Chart(pairs[["feature_a", "feature_b", "interaction"]], title=title)
    return (
        cells.mark_rect(stroke="white")
        .encode(
            alt.X("feature_a:N", sort=None, title=None).axis(labelAngle=-45, labelLimit=110),
            alt.Y("feature_b:N", sort=None, title=None).axis(labelLimit=110),
            alt.Color("interaction:Q", title="Interaction").scale(
                scheme="redblue", domain=[-reach, reach]
            ),
            tooltip=tips("feature_a:N", "feature_b:N", alt.Tooltip("interaction:Q", format=".4~g")),
        )
        .properties(width=alt.Step(17), height=alt.Step(17))
    )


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
            tooltip=tips(
                "model:N",
                "interaction_order:Q",
                alt.Tooltip("variance_share:Q", format=".1%"),
            ),
        )
    )
    return panels(lines.properties(width=310, height=210), table)
