"""The color and the shape that stand for a model, or for any other name."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import cycle
from typing import Any

import altair as alt
import pandas as pd

from fsl_duck.charts.words import BASELINE, family

# No two are shades of one hue, and each shows on white and on the dark theme's gray.
_MODEL_COLORS = {
    "knn": "#2b7bba",
    "svc": "#e08fc0",
    "lr": "#d6402b",
    "dt": "#009e73",
    "rf": "#9a6a45",
    "nb": "#e69f00",
    "lda": "#a3a322",
    "ridge": "#17becf",
    "gb": "#8a5cd6",
    "cfs": "#7f8c99",
}
_ALGORITHM_COLORS = {
    "sfs-forward": "#9a6a45",
    "sfs-backward": "#17becf",
    "ga": "#d6402b",
    "ss": "#8a5cd6",
    "pgss": "#009e73",
    BASELINE: "#7f8c99",
}
_COLORS = (*_MODEL_COLORS.values(), "#c026a8")
# Seven shapes and eleven colors make 77 different marks.
_SHAPES = (
    *("circle", "square", "triangle-up", "diamond", "triangle-down", "cross", "triangle-right"),
)


class Palette:
    """One color and one shape for each value of a field, the same in every chart that uses it."""

    def __init__(self, field: str, colors: Mapping[str, str]) -> None:
        self.field = field
        self.colors = dict(colors)
        self.shapes = dict(zip(colors, cycle(_SHAPES), strict=False))

    def order(self, table: pd.DataFrame) -> list[str]:
        present = set(table[self.field])
        return [name for name in self.colors if name in present]

    def color(self, table: pd.DataFrame) -> alt.Color:
        return alt.Color(**self._channel(table, self.colors))

    def shape(self, table: pd.DataFrame) -> alt.Shape:
        return alt.Shape(**self._channel(table, self.shapes))

    def _channel(self, table: pd.DataFrame, looks: Mapping[str, str]) -> dict[str, Any]:
        names = self.order(table)
        scale = {"domain": names, "range": [looks[name] for name in names]}
        legend = {"title": None, "columns": legend_columns(names)}
        return {"shorthand": f"{self.field}:N", "scale": scale, "legend": legend}


def legend_columns(names: Sequence[str]) -> int:
    """Return how many names fit in a row under one panel."""
    if sum(4 + len(name) for name in names) <= 52:
        return len(names)
    return max(1, min(6, 56 // (4 + max(map(len, names)))))


def model_palette(labels: Iterable[str]) -> Palette:
    """Give a built-in model's color to its plain label, or else to its oldest variant."""
    present = list(dict.fromkeys(labels))
    own: dict[str, str] = {}
    ordered: list[str] = []
    for model, color in _MODEL_COLORS.items():
        variants = sorted(
            (each for each in present if family(each) == model), key=lambda each: each != model
        )
        own |= dict.fromkeys(variants[:1], color)
        ordered += variants
    return Palette("model", _filled([*ordered, *present], own, reversed(_COLORS)))


def algorithm_palette(names: Iterable[str], field: str = "algorithm") -> Palette:
    """Color the built-in searches alike everywhere, and users' own after them."""
    present = list(names)
    own = {name: color for name, color in _ALGORITHM_COLORS.items() if name in present}
    spare = sorted(_COLORS, key=lambda color: color in _ALGORITHM_COLORS.values())
    return Palette(field, _filled([*own, *present], own, spare))


def plain_palette(names: Iterable[str], field: str) -> Palette:
    return Palette(field, dict(zip(dict.fromkeys(names), cycle(_COLORS), strict=False)))


def _filled(names: Iterable[str], own: Mapping[str, str], colors: Iterable[str]) -> dict[str, str]:
    """Give the names without a color of their own one that is still free."""
    spare = cycle(sorted(colors, key=lambda color: color in own.values()))
    return {name: own.get(name) or next(spare) for name in dict.fromkeys(names)}
