"""Drawings of local optima networks."""

import altair as alt
import networkx as nx
import numpy as np
import pandas as pd

from fsl_duck.charts.style import INK, MUTED, Chart, Palette, tips
from fsl_duck.text import plural

_FITNESS_COLORS = ["#fbeec1", "#8cc7b5", "#2a7fa8", "#1b2a57"]


def network_chart(
    networks: pd.DataFrame, palette: Palette, size_label: str = "Basin size"
) -> Chart:
    """Draw a network a row. A row holds its shown `nodes` and `edges`, and how many there are."""
    charts = [_draw(network, size_label) for _, network in networks.iterrows()]
    return alt.concat(*charts, columns=3, spacing=24).resolve_scale(
        color="independent", size="independent", strokeWidth="independent"
    )


def _seeded_layout(nodes: list, edges: list[tuple]) -> np.ndarray:
    """Return each node's place in the unit square. Heavier edges pull harder."""
    graph = nx.Graph()
    graph.add_nodes_from(nodes)
    # A weak pull toward a hidden hub keeps unconnected nodes from flying off.
    hub = object()
    graph.add_weighted_edges_from((hub, node, 0.04) for node in nodes)
    graph.add_weighted_edges_from((a, b, weight**0.5) for a, b, weight in edges)
    found = nx.spring_layout(graph, seed=0, k=1.6 / len(graph) ** 0.5, iterations=80)
    places = np.array([found[node] for node in nodes])
    span = np.ptp(places, axis=0)
    return np.where(
        span > 0, (places - places.min(axis=0)) / np.where(span > 0, span, 1), 0.5
    ).round(3)


def place_ends(edges: pd.DataFrame, nodes: pd.DataFrame) -> pd.DataFrame:
    """Give edges the coordinates of their `source` and `target` among nodes indexed by id."""
    start, end = (nodes.loc[edges[side], ["x", "y"]].to_numpy() for side in ("source", "target"))
    return edges.drop(columns=["source", "target"]).assign(
        x=start[:, 0], y=start[:, 1], x2=end[:, 0], y2=end[:, 1]
    )


def plane(chart: Chart) -> Chart:
    scale = {"domain": [-0.08, 1.08], "nice": False}
    return chart.encode(alt.X("x:Q", axis=None, scale=scale), alt.Y("y:Q", axis=None, scale=scale))


def _draw(network: pd.Series, size_label: str) -> Chart:
    side = 480 if network["is_alone"] else 220
    nodes = pd.DataFrame(list(network["nodes"])).set_index("id")
    edges = pd.DataFrame(list(network["edges"]), columns=["source", "target", "weight"])
    nodes[["x", "y"]] = _seeded_layout(list(nodes.index), list(edges.itertuples(index=False)))
    lines = (
        plane(alt.Chart(place_ends(edges, nodes).round(3)))
        .mark_rule(color=MUTED, opacity=0.35)
        .encode(
            alt.X2("x2:Q"),
            alt.Y2("y2:Q"),
            alt.StrokeWidth(
                "weight:Q",
                scale={"domain": [0, 1], "range": [0.2, side / 60], "clamp": True},
                legend=None,
            ),
        )
    )
    circles = (
        plane(alt.Chart(nodes.sort_values(["is_global", "size"], ascending=[True, False])))
        .mark_circle(opacity=1)
        .encode(
            alt.Size(
                "size:Q", scale={"domainMin": 0, "range": [side / 20, side**2 / 130]}, legend=None
            ),
            alt.Color("fitness:Q", title="Fitness", scale={"range": _FITNESS_COLORS}).legend(
                gradientLength=side / 2, gradientThickness=9, format=".3~f", tickCount=3
            ),
            stroke=alt.when(alt.datum.is_global)
            .then(alt.value("#d7191c"))
            .otherwise(alt.value(INK)),
            strokeWidth=alt.when(alt.datum.is_global)
            .then(alt.value(2.5))
            .otherwise(alt.value(0.4)),
            tooltip=tips("features:N", "fitness:Q", alt.Tooltip("size:Q", title=size_label)),
        )
    )
    shown = [
        _shown(len(nodes), network["n_nodes"], "node", "largest"),
        _shown(len(edges), network["n_edges"], "edge", "strongest"),
    ]
    title = alt.Title(network["title"], subtitle=shown, fontSize=12, subtitleFontSize=10)
    return (lines + circles).properties(width=side, height=side, title=title)


def _shown(n_shown: int, n_all: int, noun: str, rule: str) -> str:
    if n_shown == n_all:
        return plural(n_all, noun)
    return f"{n_shown} {rule} of {plural(n_all, noun)}; the rest are left out"
