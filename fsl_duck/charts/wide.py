"""Charts of selections and samples."""

import math
import textwrap
from typing import Any

import altair as alt
import numpy as np
import pandas as pd

from fsl_duck.charts.networks import place_ends, plane
from fsl_duck.charts.style import INK, MUTED, Chart, Palette, in_order, panels, tips

BASELINE = "all features"
_METHOD_COLORS = {"pgss": "#1b7837", "ss": "#762a83", "sfs-forward": "#b35806", BASELINE: MUTED}


def _method_color(table: pd.DataFrame) -> alt.Color:
    methods = [method for method in _METHOD_COLORS if method in set(table["method"])]
    scale = {"domain": methods, "range": [_METHOD_COLORS[method] for method in methods]}
    return alt.Color("method:N", scale=scale, title="Method")


def comparison_chart(summary: pd.DataFrame, palette: Palette) -> Chart:
    """Show held-out accuracy and subset size by dataset and method, with a fold's spread."""
    baselines = summary.drop_duplicates(["dataset", "classifier"]).assign(
        method=BASELINE,
        variant=lambda rows: BASELINE + " " + rows["classifier"],
        accuracy=lambda rows: rows["baseline_accuracy"],
        accuracy_sd=lambda rows: rows["baseline_accuracy_sd"],
        n_selected=None,
    )
    table = pd.concat([baselines, summary])

    def dots(column: str, label: str, show_names: bool) -> Chart:
        mean, spread = table[column].astype(float), table[f"{column}_sd"]
        rows = table[["dataset", "method", "variant"]].assign(
            mean=mean, low=mean - spread, high=mean + spread
        )
        base = alt.Chart(rows).encode(
            alt.Y("dataset:N", sort=in_order(table["dataset"]), title=None).axis(
                grid=True, tickBand="extent", labels=show_names
            ),
            alt.YOffset("variant:N", sort=in_order(table["variant"])),
            _method_color(table),
        )
        x: dict[str, Any] = {"title": label, "scale": {"zero": not show_names}}
        marks = base.mark_rule().encode(alt.X("low:Q", **x), alt.X2("high:Q")) + base.mark_circle(
            size=60, opacity=1
        ).encode(alt.X("mean:Q", **x), tooltip=tips("dataset:N", "variant:N", "mean:Q"))
        height = table["dataset"].nunique() * (11 * table["variant"].nunique() + 12)
        return marks.properties(width=300, height=height)

    return dots("accuracy", "Held-out accuracy", True) | dots(
        "n_selected", "Features chosen", False
    )


def convergence_chart(traces: pd.DataFrame, palette: Palette) -> Chart:
    """Show the best merit against the evaluations spent."""
    table = traces[["panel", "method", "variant", "evaluations", "merit"]]
    lines = (
        alt.Chart(table)
        .mark_line(point=True, interpolate="step-after")
        .encode(
            alt.X("evaluations:Q", title="Subsets evaluated", scale={"type": "log"}).axis(
                format="~s", tickCount=4
            ),
            alt.Y("merit:Q", title="Best merit so far", scale={"zero": False}),
            _method_color(table),
            alt.Detail("variant:N"),
            tooltip=tips("variant:N", "evaluations:Q", "merit:Q"),
        )
    )
    return panels(lines.properties(width=270, height=190), table)


def frequency_chart(chosen: pd.DataFrame, palette: Palette) -> Chart:
    """Show the features that the most folds chose."""
    table = chosen[["dataset", "method", "variant", "feature", "frequency"]]
    points = (
        alt.Chart(table)
        .mark_circle(size=55, opacity=0.85)
        .encode(
            alt.X("frequency:Q", title="Folds that chose it", scale={"domain": [0, 1]}).axis(
                format="%", tickCount=5
            ),
            alt.Y(
                "feature:N",
                sort={"field": "frequency", "op": "sum", "order": "descending"},
                title=None,
            ).axis(grid=True, tickBand="extent"),
            alt.YOffset("variant:N"),
            _method_color(table),
            tooltip=tips("variant:N", "feature:N", "frequency:Q"),
        )
    )
    return panels(points.properties(width=220, height=300), table, "dataset")


def group_chart(members: pd.DataFrame, palette: Palette) -> Chart:
    """Draw each dataset's groups: members tied to predominant features, the most chosen ringed."""
    charts = [_draw_groups(rows) for _, rows in members.groupby("dataset", sort=False)]
    return alt.concat(*charts, columns=2).resolve_scale(color="independent")


def _draw_groups(members: pd.DataFrame) -> Chart:
    leaders = in_order(members["predominant"])
    # A feature in several groups takes the color of the one that it is closest to.
    closest_first = members.sort_values("uncertainty", ascending=False, kind="stable")
    nodes = closest_first.drop_duplicates("feature")
    nodes = nodes.set_index("feature", drop=False)[
        ["feature", "predominant", "relevance", "frequency"]
    ]
    top = nodes[nodes["frequency"] > 0].nlargest(4, ["frequency", "relevance"]).index
    nodes = nodes.assign(leads=nodes.index.isin(leaders), is_top=nodes.index.isin(top))
    links = members.loc[
        members["predominant"] != members["feature"], ["predominant", "feature", "uncertainty"]
    ]
    links = links.set_axis(["source", "target", "weight"], axis=1)
    # Groups sit on a grid, and each one's members on a sunflower spiral around their leader.
    side = math.ceil(math.sqrt(len(leaders)))
    cell = nodes["predominant"].map(leaders.index)
    turn = nodes.groupby("predominant").cumcount()
    radius = (turn > 0) * np.sqrt((turn + 4) / 29) * 0.36 / side
    nodes["x"] = ((cell % side + 0.5) / side + radius * np.cos(2.4 * turn)).round(3)
    nodes["y"] = (1 - (cell // side + 0.5) / side + radius * np.sin(2.4 * turn)).round(3)

    lines = plane(alt.Chart(place_ends(links, nodes))).mark_rule(color=MUTED, opacity=0.2)
    base = plane(alt.Chart(nodes.reset_index(drop=True)))
    circles = base.mark_circle(opacity=1, stroke=INK).encode(
        alt.Color("predominant:N", scale={"domain": leaders, "scheme": "tableau10"}, legend=None),
        size=alt.when(alt.datum.leads).then(alt.value(330)).otherwise(alt.value(45)),
        strokeWidth=alt.when(alt.datum.is_top).then(alt.value(2.5)).otherwise(alt.value(0)),
        tooltip=tips("feature:N", "predominant:N", "relevance:Q", "frequency:Q"),
    )
    names = base.transform_filter(alt.datum.leads).mark_text(
        dy=-140 / side, fontSize=11, color=INK, limit=360 / side
    )
    first = members.iloc[0]
    subtitle = [
        f"{len(leaders)} of {first['n_groups']:,} groups and "
        f"{len(nodes)} of {first['n_grouped']:,} relevant features",
        *textwrap.wrap(f"Most chosen by {first['method']}: {', '.join(top)}", 70),
    ]
    return (
        lines.encode(alt.X2("x2:Q"), alt.Y2("y2:Q")) + circles + names.encode(alt.Text("feature:N"))
    ).properties(
        width=420, height=400, title=alt.Title(first["dataset"], subtitle=subtitle, fontSize=12)
    )


def estimate_chart(estimates: pd.DataFrame, palette: Palette) -> Chart:
    """Show sampled measures with their 95% intervals."""

    def intervals(measure: str, rows: pd.DataFrame) -> Chart:
        is_count = measure == "n_local_optima"
        x: dict[str, Any] = {
            "title": f"Estimated {'local optima' if is_count else measure}",
            "scale": {"type": "log", "domainMin": 1, "clamp": True}
            if is_count
            else {"zero": False},
            "axis": {"format": "~s" if is_count else "", "tickCount": 3},
        }
        base = alt.Chart(rows[["title", "model", "estimate", "low", "high"]]).encode(
            alt.Y("title:N", title=None).axis(labels=measure == "neutrality"), palette.color(rows)
        )
        rules = base.mark_rule().encode(alt.X("low:Q", **x), alt.X2("high:Q"))
        points = base.mark_circle(size=60, opacity=1).encode(
            alt.X("estimate:Q", **x), tooltip=tips("title:N", "estimate:Q", "low:Q", "high:Q")
        )
        return (rules + points).properties(width=200, height=alt.Step(26))

    return alt.hconcat(
        *(intervals(str(m), rows) for m, rows in estimates.groupby("measure", sort=False))
    )
