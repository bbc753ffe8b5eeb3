"""The look that all charts share."""

from typing import Any

import altair as alt
import pandas as pd

from fsl_duck.charts.palette import Palette
from fsl_duck.charts.words import capital
from fsl_duck.text import score_name

Chart = Any
# The page's dark theme replaces these colors by value.
INK, MUTED, GRID, PAPER = "#1f2933", "#6b7580", "#e6e9ec", "#fffffe"
FONT = "Helvetica, Arial, sans-serif"
# With its axis, a panel of this size fits a phone.
PANEL = {"width": 300, "height": 210}
# For an axis of counts. Vega puts ticks between whole numbers on a short one, whatever the step.
WHOLE: dict[str, Any] = {
    "tickMinStep": 1,
    "format": ",d",
    "labelExpr": "datum.value % 1 ? '' : datum.label",
}
# For a log axis of counts: labels at 1, 3, 10, 30 and so on, where they fit.
LOG: dict[str, Any] = {
    "values": [digit * 10**power for power in range(10) for digit in (1, 3)],
    "labelExpr": "format(datum.value, ',d')",
    "labelOverlap": "parity",
}
# For an axis of names whose marks stand side by side: lines between the names, not through them.
BANDS: dict[str, Any] = {"grid": True, "tickBand": "extent", "ticks": False, "labelPadding": 6}
_SHARES = ("_share", "_rate", "_probability", "frequency")


def in_order(column: pd.Series) -> list[str]:
    """Return a column's values in the order in which they first appear."""
    return list(dict.fromkeys(column))


def tips(table: pd.DataFrame, **titles: str) -> list[alt.Tooltip]:
    """Return a tooltip of the named columns, under their titles and with their numbers rounded."""
    return [
        alt.Tooltip(f"{name}:Q", title=title, format=number_format(table[name]))
        if pd.api.types.is_numeric_dtype(table[name])
        else alt.Tooltip(f"{name}:N", title=title)
        for name, title in titles.items()
    ]


def number_format(column: pd.Series) -> str:
    """Return the d3 format that shows about four digits of a column's largest value."""
    if str(column.name).endswith(_SHARES):
        return ".1~%"
    largest = column.astype(float).abs().max()
    return ".3~g" if largest < 0.01 else ",.4~f" if largest < 100 else ",.1~f"


def fitness_name(table: pd.DataFrame) -> str:
    scorings = in_order(table["scoring"])
    return score_name(scorings[0]) if len(scorings) == 1 else "score"


def fitness_title(table: pd.DataFrame) -> str:
    return capital(fitness_name(table))


def hollow_points(table: pd.DataFrame, palette: Palette) -> Chart:
    """Start a scatter plot. Outlines of different shapes stay visible on top of each other."""
    points = alt.Chart(table).mark_point(size=45, strokeWidth=1.5, opacity=0.9, fill="transparent")
    return points.encode(palette.color(table), palette.shape(table))


def marked_lines(table: pd.DataFrame, palette: Palette, size: int = 40, **line: Any) -> Chart:
    """Start a line chart with a hollow mark at each row."""
    point = {"filled": False, "fill": "transparent", "size": size, "strokeWidth": 1.5}
    lines = alt.Chart(table).mark_line(point=point, strokeWidth=1.5, **line)
    return lines.encode(palette.color(table), palette.shape(table))


def plane(chart: Chart, x: str = "x", y: str = "y") -> Chart:
    """Place marks in the unit square."""
    scale = {"domain": [-0.08, 1.08], "nice": False}
    return chart.encode(
        alt.X(f"{x}:Q", axis=None, scale=scale), alt.Y(f"{y}:Q", axis=None, scale=scale)
    )


def independent(*channels: str) -> Any:
    """Return a `resolve` that gives each part its own scales. `resolve_scale` copies the chart."""
    return {"scale": dict.fromkeys(channels, "independent")}


def panels(
    chart: Chart,
    table: pd.DataFrame,
    field: str = "panel",
    columns: int = 3,
    name_one: bool = False,
) -> Chart:
    """Repeat a chart for each value of a field, on its own axes, if there are several."""
    values = in_order(table[field])
    if len(values) == 1 and not name_one:
        return chart
    facet = alt.Facet(f"{field}:N", sort=values, title=None)
    return chart.facet(facet, columns=columns, resolve=independent("x", "y"))


def styled(chart: Chart) -> Chart:
    # A limit of 0 cuts no label short.
    text = {
        "labelColor": INK,
        "labelFontSize": 11,
        "labelLimit": 0,
        "titleColor": INK,
        "titleFontSize": 12,
        "titleFontWeight": "normal",
        "titleLimit": 0,
    }
    axis = {"gridColor": GRID, "domainColor": MUTED, "tickColor": MUTED, "labelFlush": False}
    axis |= {"labelSeparation": 5}
    legend = {"orient": "bottom", "symbolOpacity": 1, "symbolLimit": 0, "offset": 10}
    chart.config = alt.Config(
        font=FONT,
        background="white",
        view={"stroke": None},
        axis=text | axis,
        legend=text | legend | {"symbolBaseStrokeColor": MUTED},
        header={"labelFontSize": 12, "labelFontWeight": "bold", "labelColor": INK, "labelLimit": 0},
        title={"anchor": "start", "fontSize": 14, "color": INK, "subtitleColor": MUTED},
        text={"color": INK, "fontSize": 11},
    )
    return chart
