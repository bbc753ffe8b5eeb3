"""The look that all charts share."""

from collections.abc import Iterable
from itertools import cycle
from typing import Any

import altair as alt
import pandas as pd

Chart = Any
INK, MUTED, GRID = "#1f2933", "#6b7580", "#e6e9ec"
FONT = "Helvetica, Arial, sans-serif"
# Okabe and Ito's palette, which readers with color blindness can tell apart.
_BUILT_IN_COLORS = ("#0072b2", "#e69f00", "#009e73", "#d55e00", "#cc79a7", "#56b4e9", "#555555")
_OTHER_COLORS = ("#332288", "#999933", "#882255", "#44aa99", "#aa4499", "#8c564b", "#117733")
_SHAPES = ("circle", "square", "diamond", "triangle-up", "triangle-down", "cross")
_FIXED = dict(zip(("knn", "svc", "lr", "dt", "rf", "nb", "cfs"), _BUILT_IN_COLORS, strict=True))


class Palette:
    """One color and one shape for each model, the same in every chart of a warehouse."""

    def __init__(self, models: Iterable[str]) -> None:
        present = dict.fromkeys(models)
        others = dict(
            zip((m for m in present if m not in _FIXED), cycle(_OTHER_COLORS), strict=False)
        )
        self.colors = {model: color for model, color in _FIXED.items() if model in present} | others
        self.shapes = dict(zip([*_FIXED, *others], cycle(_SHAPES), strict=False))

    def order(self, table: pd.DataFrame) -> list[str]:
        present = set(table["model"])
        return [model for model in self.colors if model in present]

    def color(self, table: pd.DataFrame) -> alt.Color:
        models = self.order(table)
        colors = [self.colors[model] for model in models]
        return alt.Color("model:N", scale={"domain": models, "range": colors}, title="Model")

    def shape(self, table: pd.DataFrame) -> alt.Shape:
        models = self.order(table)
        shapes = [self.shapes[model] for model in models]
        return alt.Shape("model:N", scale={"domain": models, "range": shapes}, title="Model")


def in_order(column: pd.Series) -> list[str]:
    """Return a column's values in the order in which they first appear."""
    return list(dict.fromkeys(column))


def tips(*fields: str | alt.Tooltip) -> list[alt.Tooltip]:
    """Return a tooltip. Altair would take ten times as long to convert the bare names."""
    return [alt.Tooltip(field) if isinstance(field, str) else field for field in fields]


def fitness_title(table: pd.DataFrame) -> str:
    scorings = in_order(table["scoring"])
    return scorings[0].replace("_", " ").capitalize() if len(scorings) == 1 else "Fitness"


def panels(chart: Chart, table: pd.DataFrame, field: str = "panel", columns: int = 3) -> Chart:
    """Repeat a chart for each value of a field, on its own axes, if there are several."""
    values = in_order(table[field])
    if len(values) == 1:
        return chart
    facet = alt.Facet(f"{field}:N", sort=values, title=None)
    own = dict.fromkeys(("x", "y", "yOffset"), "independent")
    return chart.facet(facet, columns=columns).resolve_scale(**own)


def styled(chart: Chart) -> Chart:
    axis = {"gridColor": GRID, "domainColor": MUTED, "tickColor": MUTED, "labelLimit": 200}
    text = {"labelColor": INK, "titleColor": INK, "labelFontSize": 11, "titleFontSize": 12}
    return chart.configure(
        font=FONT,
        background="white",
        view={"stroke": None},
        axis=axis | text | {"titleFontWeight": "normal", "labelFlush": False},
        legend=text | {"titleFontWeight": "normal", "labelLimit": 240, "symbolOpacity": 1},
        header={"labelFontSize": 12, "labelFontWeight": "bold", "labelColor": INK},
        title={"anchor": "start", "fontSize": 14, "color": INK, "subtitleColor": MUTED},
    )
