"""Charts that compare searches by the evaluations that they need."""

from typing import Any

import altair as alt
import pandas as pd

from fsl_duck.charts.palette import Palette, algorithm_palette
from fsl_duck.charts.style import LOG, Chart, fitness_name, marked_lines, panels, tips
from fsl_duck.search.names import ALGORITHMS
from fsl_duck.text import plural

_PANEL = {"width": 250, "height": 180}
_COUNT: dict[str, Any] = {"scale": {"type": "log", "nice": False, "padding": 6}, "axis": LOG}


def benchmarked(searches: pd.DataFrame) -> pd.DataFrame:
    """Keep the rows of each landscape and budget that has a budget or a user's own search."""
    is_own = ~searches["algorithm"].isin(ALGORITHMS) & searches["budget"].isna()
    has_own = searches["landscape_id"].isin(searches.loc[is_own, "landscape_id"])
    return searches[has_own | searches["budget"].notna()]


def anytime_chart(curves: pd.DataFrame, palette: Palette) -> Chart:
    """Show the best score so far, as the mean over runs within their quartiles."""
    table = curves[["panel", "algorithm", "evaluations", "mean_fitness", "low", "high"]]
    searches, score = algorithm_palette(table["algorithm"]), f"Best {fitness_name(curves)} so far"
    x = alt.X("evaluations:Q", title="Evaluations", **_COUNT)
    y: dict[str, Any] = {"scale": {"zero": False}, "title": score}
    band = alt.Chart(table).mark_area(opacity=0.1, interpolate="step-after")
    band = band.encode(x, alt.Y("low:Q", **y), alt.Y2("high:Q"), searches.color(table))
    line = _curves(table, searches).encode(
        x,
        alt.Y("mean_fitness:Q", **y),
        tooltip=tips(table, algorithm="Search", evaluations="Evaluations", mean_fitness=score),
    )
    return panels(alt.layer(band, line, **_PANEL), table, name_one=True)


def ecdf_chart(curves: pd.DataFrame, palette: Palette, pool: bool = False) -> Chart:
    """Show the share of runs and targets reached, on each landscape or over all of them."""
    table = (pooled(curves) if pool else curves).rename(columns={"share_reached": "target_share"})
    table = table[["panel", "algorithm", "evaluations", "target_share"]]
    reached = "Targets reached"
    lines = _curves(table, algorithm_palette(table["algorithm"])).encode(
        alt.X("evaluations:Q", title="Evaluations", **_COUNT),
        alt.Y("target_share:Q", title=reached, scale={"domain": [0, 1]}, axis={"format": "%"}),
        tooltip=tips(table, algorithm="Search", evaluations="Evaluations", target_share=reached),
    )
    return panels(lines.properties(**_PANEL), table, name_one=True)


def pooled(curves: pd.DataFrame) -> pd.DataFrame:
    """Average the ECDFs of each budget. A search counts only where the same searches all ran."""
    pools = []
    for budget, rows in curves.groupby("budget", dropna=False):
        ran = rows.groupby("landscape_id")["algorithm"].agg(lambda names: tuple(sorted(set(names))))
        for _, alike in ran.groupby(ran):
            shares = rows[rows["landscape_id"].isin(alike.index)].pivot(
                index="evaluations", columns=["algorithm", "landscape_id"], values="share_reached"
            )
            # A curve that has ended keeps its last value.
            mean = shares.ffill().fillna(0).T.groupby("algorithm").mean().T
            panel = plural(len(alike), "landscape") + (
                "" if pd.isna(budget) else f", budget {budget}"
            )
            if ran.nunique() > 1:
                panel += f" ({', '.join(alike.iloc[0])})"
            pools.append(
                mean.melt(value_name="share_reached", ignore_index=False).assign(panel=panel)
            )
    return pd.concat(pools).reset_index()


def running_time_chart(times: pd.DataFrame, palette: Palette) -> Chart:
    """Show what it takes to reach ever harder targets."""
    table = times[["panel", "algorithm", "target", "success_rate", "expected_running_time"]]
    table = table.drop_duplicates()
    target, needed = f"Target {fitness_name(times)}", "Expected evaluations"
    lines = marked_lines(table, algorithm_palette(table["algorithm"])).encode(
        alt.X("target:Q", title=target, scale={"zero": False}, axis={"tickCount": 4}),
        alt.Y("expected_running_time:Q", title=needed, **_COUNT),
        tooltip=tips(
            table,
            algorithm="Search",
            target=target,
            expected_running_time=needed,
            success_rate="Runs that reached it",
        ),
    )
    return panels(lines.properties(**_PANEL), table, name_one=True)


def _curves(table: pd.DataFrame, searches: Palette) -> Chart:
    return marked_lines(table, searches, size=16, interpolate="step-after")
