"""Drawings of local optima networks."""

import shlex
from typing import Any

import altair as alt
import numpy as np
import pandas as pd

from fsl_duck.charts.layout import places
from fsl_duck.charts.palette import Palette
from fsl_duck.charts.style import (
    INK,
    MUTED,
    Chart,
    fitness_title,
    in_order,
    independent,
    number_format,
    plane,
    tips,
)
from fsl_duck.text import plural

_FITNESS_COLORS = ["#fbeec1", "#8cc7b5", "#2a7fa8", "#1b2a57"]
_GLOBAL_COLOR = "#e8262b"
# From this many subsets, a plateau has this name and shape.
_PLATEAUS = {
    1: ("1", "circle"),
    2: ("2 to 3", "diamond"),
    4: ("4 to 15", "square"),
    16: ("16 or more", "cross"),
}
# An arrowhead this far along its edge stays clear of the nodes, and of the reverse edge's.
_ARROW_PLACE = 0.4
_ARROWHEAD = "M0,-1.2L0.7,0.9L0,0.4L-0.7,0.9Z"
# Past this many edges a browser is slow to scroll SVG, so the page draws pixels.
_SVG_EDGES = 8000


def network_chart(networks: pd.DataFrame, palette: Palette) -> Chart:
    """Draw a network a row. A row holds its shown nodes and edges, and how many there are."""
    is_large = len(networks) == 1 and len(networks["nodes"].iloc[0]) > 30
    side = 500 if is_large else 270
    nodes = pd.concat(_node_table(network) for _, network in networks.iterrows())
    panels = in_order(nodes["panel"])
    # Small nodes are drawn over large ones, so that none is hidden, and the best over all.
    nodes = nodes.sort_values(["is_global", "size"], ascending=[True, False])
    optima = _optima(nodes, fitness_title(networks), side)
    layers = alt.layer(_arrows(side), optima, width=side, height=side, resolve=independent("size"))
    header = {"labelExpr": "split(datum.value, '\\n')", "labelAnchor": "start", "labelPadding": 0}
    is_heavy = networks["sources"].map(len).sum() > _SVG_EDGES
    return alt.FacetChart(
        nodes,
        facet=alt.Facet("panel:N", sort=panels, title=None, header=header),
        spec=layers,
        columns=3,
        resolve=independent("color", "size"),
        usermeta={"embedOptions": {"renderer": "canvas" if is_heavy else "svg"}},
    )


def _node_table(network: pd.Series) -> pd.DataFrame:
    """Return a row for each node, with its place, and lists of its edges' ends and weights."""
    nodes = pd.DataFrame(list(network["nodes"]))
    ids = nodes.pop("id")
    edges = pd.DataFrame(
        {
            "source": ids.searchsorted(network["sources"]),
            "target": ids.searchsorted(network["targets"]),
            "weight": np.asarray(network["weights"], float),
        }
    )
    nodes[["x", "y"]] = places(nodes["size"].to_numpy(), edges)
    starts = edges["source"].searchsorted(nodes.index[1:])
    ends = nodes.loc[edges["target"]]
    for column, values in (("x2", ends["x"]), ("y2", ends["y"]), ("weight", edges["weight"])):
        nodes[column] = [each.tolist() for each in np.split(values.to_numpy(), starts)]
    floors = [max(p for p in _PLATEAUS if p <= (size or 1)) for size in nodes["plateau_size"]]
    heading = [
        network["title"].replace("\n", " "),
        _shown(len(nodes), network["n_nodes"], "node", "largest"),
        _shown(len(edges), network["n_edges"], "edge", "strongest"),
    ]
    return nodes.assign(
        panel="\n".join(heading),
        # The more edges there are, the fainter the weak ones.
        faintest=round(float(np.clip(8 / np.sqrt(len(edges) + 1), 0.04, 0.45)), 2),
        plateau=[_PLATEAUS[least][0] for least in floors],
    )


def _arrows(side: int) -> Chart:
    """Draw each edge as a line and an arrowhead."""

    def by_weight(low: float, high: float) -> dict[str, Any]:
        return {"scale": {"domain": [0, 1], "range": [low, high]}, "legend": None}

    # With plain opacity, a PNG would be composed from one image for each mark.
    lines = plane(alt.Chart().mark_rule(color=MUTED, aria=False)).encode(
        alt.X2("to_x:Q"),
        alt.Y2("to_y:Q"),
        alt.StrokeOpacity("opacity:Q", scale=None),
        alt.StrokeWidth("strength:Q", **by_weight(0.3, side / 190)),
    )
    heads = alt.Chart().mark_point(
        shape=_ARROWHEAD, filled=True, color=MUTED, opacity=1, aria=False
    )
    heads = plane(heads, "u", "v").encode(
        alt.Angle("heading:Q", scale=None),
        alt.FillOpacity("opacity:Q", scale=None),
        alt.Size("strength:Q", **by_weight(side / 12, side / 2)),
    )
    fields = {
        "strength": "min(1, datum.share / 0.6)",
        "opacity": "lerp([datum.faintest, 0.7], datum.strength)",
        "u": f"lerp([datum.x, datum.to_x], {_ARROW_PLACE})",
        "v": f"lerp([datum.y, datum.to_y], {_ARROW_PLACE})",
        "heading": "atan2(datum.to_x - datum.x, datum.to_y - datum.y) * 180 / PI",
    }
    return alt.layer(
        lines,
        heads,
        transform=[
            {"flatten": ["x2", "y2", "weight"], "as": ["to_x", "to_y", "share"]},
            *({"calculate": expression, "as": name} for name, expression in fields.items()),
        ],
    )


def _optima(nodes: pd.DataFrame, score: str, side: int) -> Chart:
    sizes, shape = {"size": "Climbs that ended here"}, []
    if nodes["plateau_size"].notna().all():
        names, shapes = map(list, zip(*_PLATEAUS.values(), strict=True))
        sizes = {"size": "Basin size", "plateau_size": "Plateau size"}
        shape = [
            alt.Shape("plateau:N", scale={"domain": names, "range": shapes}).legend(
                title="Subsets in the plateau", symbolFillColor=MUTED, symbolStrokeWidth=0
            )
        ]
    # Nodes shrink where they would otherwise cover the panel.
    room = side**2 / nodes["panel"].value_counts().max()
    areas = [min(side / 11, room / 20), min(side**2 / 200, 2 * room)]
    is_global = alt.when(alt.datum.is_global)
    return plane(alt.Chart().mark_point(filled=True, opacity=1)).encode(
        *shape,
        alt.Size("size:Q", legend=None).scale(domainMin=0, range=areas),
        alt.Color("fitness:Q", title=score, scale={"range": _FITNESS_COLORS}).legend(
            gradientLength=150,
            gradientThickness=9,
            tickCount=3,
            format=number_format(nodes["fitness"]),
        ),
        stroke=is_global.then(alt.value(_GLOBAL_COLOR)).otherwise(alt.value(INK)),
        strokeWidth=is_global.then(alt.value(2.5)).otherwise(alt.value(0.5)),
        tooltip=tips(nodes, fitness=score, **sizes, features="Features"),
    )


def _shown(n_shown: int, n_all: int, noun: str, rule: str) -> str:
    if n_shown == n_all:
        return plural(n_all, noun)
    return f"{n_shown:,} {rule} of {plural(n_all, noun)}"


def pruning_notes(chart: str, networks: pd.DataFrame) -> list[str]:
    """Say how to see more of the first network that a report had to cut, if there is one."""
    for row in networks.to_dict("records") if "n_edges" in networks else []:
        if len(row["nodes"]) < row["n_nodes"] or len(row["sources"]) < row["n_edges"]:
            words = [
                "fsl-duck",
                "chart",
                chart,
                "--dataset",
                row["dataset"],
                "--model",
                row["model"],
            ]
            return [f"A network that is cut here has more room alone: {shlex.join(words)}"]
    return []
