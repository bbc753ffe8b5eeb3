"""Charts of selections and samples."""

import math
import textwrap
from typing import Any

import altair as alt
import numpy as np
import pandas as pd

from fsl_duck.charts.palette import Palette, algorithm_palette, legend_columns, plain_palette
from fsl_duck.charts.style import (
    BANDS,
    INK,
    LOG,
    MUTED,
    Chart,
    fitness_name,
    hollow_points,
    in_order,
    independent,
    marked_lines,
    panels,
    plane,
    tips,
)
from fsl_duck.charts.words import BASELINE, SAMPLED_MEASURES
from fsl_duck.text import number


def _variants(table: pd.DataFrame) -> Palette:
    return algorithm_palette(table["variant"], "variant")


def comparison_chart(summary: pd.DataFrame, palette: Palette) -> Chart:
    """Show held-out score and subset size by dataset and method, with a fold's spread."""
    baselines = summary.drop_duplicates(["dataset", "classifier", "scoring"]).assign(
        variant=lambda rows: (
            BASELINE + (", judged by " + rows["classifier"]).where(rows["classifier"] != "nb", "")
        ),
        score=lambda rows: rows["all_features_score"],
        score_sd=lambda rows: rows["all_features_score_sd"],
        n_selected=np.nan,
    )
    table = pd.concat([baselines, summary], ignore_index=True)
    variants = _variants(table)

    def dots(rows: pd.DataFrame, column: str, label: str) -> Chart:
        mean, spread, is_score = rows[column], rows[f"{column}_sd"], column == "score"
        shown = rows[["dataset", "variant", "classifier"]].assign(
            mean=mean, low=mean - spread, high=mean + spread
        )
        places = (
            alt.Y("dataset:N", sort=in_order(rows["dataset"]), title=None).axis(
                **BANDS, labels=is_score
            ),
            alt.YOffset("variant:N", scale={"domain": variants.order(rows)}),
        )
        x: dict[str, Any] = {"title": label, "scale": {"zero": not is_score}}
        points = hollow_points(shown, variants).encode(
            *places,
            alt.X("mean:Q", **x),
            tooltip=tips(
                shown, dataset="Dataset", variant="Method", classifier="Judged by", mean=label
            ),
        )
        spreads = alt.Chart(shown).mark_rule()
        spreads = spreads.encode(
            *places, alt.X("low:Q", **x), alt.X2("high:Q"), variants.color(rows)
        )
        height = rows["dataset"].nunique() * (11 * rows["variant"].nunique() + 12)
        return (points + spreads).properties(width=270, height=height)

    charts = [
        dots(rows, column, label)
        for _, rows in table.groupby("scoring", sort=False)
        for column, label in (
            ("score", f"Held-out {fitness_name(rows)}"),
            ("n_selected", "Features chosen"),
        )
    ]
    return alt.concat(*charts, columns=2)


def convergence_chart(traces: pd.DataFrame, palette: Palette) -> Chart:
    """Show the best merit against the evaluations spent."""
    table = traces[["panel", "variant", "evaluations", "merit"]]
    spent, merit = "Subsets evaluated", "Best merit so far"
    lines = marked_lines(table, _variants(table), interpolate="step-after").encode(
        alt.X("evaluations:Q", title=spent, scale={"type": "log", "domainMin": 1}, axis=LOG),
        alt.Y("merit:Q", title=merit, scale={"zero": False}),
        tooltip=tips(table, variant="Method", evaluations=spent, merit=merit),
    )
    return panels(lines.properties(width=270, height=190), table)


def frequency_chart(chosen: pd.DataFrame, palette: Palette) -> Chart:
    """Show the features that the most folds chose."""
    table = chosen[["dataset", "variant", "feature", "frequency"]]
    share = "Folds that chose it"
    points = hollow_points(table, _variants(table)).encode(
        alt.X("frequency:Q", title=share, scale={"domain": [0, 1], "padding": 8}).axis(
            format="%", tickCount=5
        ),
        alt.Y("feature:N", title=None, axis=BANDS).sort(
            field="frequency", op="sum", order="descending"
        ),
        alt.YOffset("variant:N"),
        tooltip=tips(table, variant="Method", feature="Feature", frequency=share),
    )
    n_rows = int(table.groupby("dataset")["feature"].nunique().max())
    height = n_rows * (12 + 5 * table["variant"].nunique())
    return panels(points.properties(width=220, height=height), table, "dataset")


def group_chart(members: pd.DataFrame, palette: Palette) -> Chart:
    """Draw each dataset's groups: members tied to predominant features, the most chosen ringed."""
    charts = [_draw_groups(rows) for _, rows in members.groupby("dataset", sort=False)]
    return alt.concat(*charts, columns=2, resolve=independent("color"))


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
    tall = math.ceil(len(leaders) / side) / side
    cell = nodes["predominant"].map(leaders.index)
    turn = nodes.groupby("predominant").cumcount()
    radius = (turn > 0) * np.sqrt((turn + 4) / 29) * 0.36 / side
    nodes["x"] = ((cell % side + 0.5) / side + radius * np.cos(2.4 * turn)).round(3)
    nodes["y"] = (1 - ((cell // side + 0.5) / side - radius * np.sin(2.4 * turn)) / tall).round(3)

    start, end = (nodes.loc[links[side], ["x", "y"]].to_numpy() for side in ("source", "target"))
    ties = pd.DataFrame(np.hstack([start, end]), columns=["x", "y", "x2", "y2"])
    lines = plane(alt.Chart(ties)).mark_rule(color=MUTED, opacity=0.2)
    colors = list(plain_palette(leaders, "predominant").colors.values())
    circles = plane(alt.Chart(nodes.reset_index(drop=True))).mark_circle(opacity=1, stroke=INK)
    circles = circles.encode(
        alt.Color("predominant:N", scale={"domain": leaders, "range": colors}).legend(
            title="Predominant feature", columns=legend_columns(leaders)
        ),
        size=alt.when(alt.datum.leads).then(alt.value(300)).otherwise(alt.value(40)),
        strokeWidth=alt.when(alt.datum.is_top).then(alt.value(2.5)).otherwise(alt.value(0)),
        tooltip=tips(
            nodes,
            feature="Feature",
            predominant="Group of",
            relevance="Relevance",
            frequency="Folds that chose it",
        ),
    )
    first = members.iloc[0]
    subtitle = [
        f"{len(leaders)} of {first['n_groups']:,} groups and "
        f"{len(nodes)} of {first['n_grouped']:,} relevant features",
        *textwrap.wrap(f"Most chosen by {first['method']}: {', '.join(top)}", 60),
    ]
    return (lines.encode(alt.X2("x2:Q"), alt.Y2("y2:Q")) + circles).properties(
        width=380,
        height=380 * tall,
        title=alt.Title(first["dataset"], subtitle=subtitle, fontSize=12),
    )


def estimate_chart(estimates: pd.DataFrame, palette: Palette) -> Chart:
    """Show sampled measures with their 95% intervals."""

    def intervals(measure: str, rows: pd.DataFrame) -> Chart:
        is_count = measure == "n_local_optima"
        x: dict[str, Any] = {
            "title": f"{SAMPLED_MEASURES.get(measure, measure)}, estimated",
            "scale": {"type": "log", "domainMin": 1, "clamp": True}
            if is_count
            else {"zero": False},
            "axis": LOG if is_count else {"tickCount": 3},
        }
        table = rows[["title", "model", "estimate", "low", "high"]].assign(
            interval=rows["low"].map(number) + " to " + rows["high"].map(number)
        )
        base = alt.Chart(table).encode(
            alt.Y("title:N", title=None), palette.color(rows).legend(None)
        )
        rules = base.mark_rule().encode(alt.X("low:Q", **x), alt.X2("high:Q"))
        points = base.mark_circle(size=60, opacity=1).encode(
            alt.X("estimate:Q", **x),
            tooltip=tips(table, title="Sample", estimate="Estimate", interval="95% interval"),
        )
        return (rules + points).properties(width=200, height=alt.Step(26))

    charts = [intervals(str(m), rows) for m, rows in estimates.groupby("measure", sort=False)]
    return alt.concat(*charts, columns=2)
