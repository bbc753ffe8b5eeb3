"""Our values beside the published ones."""

from collections.abc import Iterator
from importlib.resources import files
from pathlib import Path
from typing import Any

import pandas as pd
from scipy import stats

from fsl_duck.paper.sets import SUFFIX
from fsl_duck.warehouse.connection import reading
from fsl_duck.warehouse.landscapes import Landscape

PAPER_RUNS = 31
COLUMNS = ["dataset", "model", "measure", "ours", "published", "agrees"]
Cell = tuple[str, str, str, float, float, bool]


def published(name: str) -> pd.DataFrame:
    with (
        files("fsl_duck.paper").joinpath("published", f"{name}.csv").open(encoding="utf-8") as file
    ):
        return pd.read_csv(file)


def compare(path: Path, landscapes: list[Landscape], selections: list[int]) -> pd.DataFrame:
    """Return a row for each published figure of these landscapes and selections."""
    if not landscapes and not selections:
        return pd.DataFrame(columns=COLUMNS)
    ids = [each.landscape_id for each in landscapes]
    with reading(path) as db:
        summary, searches, picked = (
            db.frame(f"select * from {view} where list_contains(?::integer[], {key})", wanted)
            for view, key, wanted in (
                ("landscape_summary", "landscape_id", ids),
                ("search_summary", "landscape_id", ids),
                ("selection_summary", "selection_id", selections),
            )
        )
    searches = searches[searches["budget"].isna()].copy()
    for ours in (summary, searches):
        ours["dataset"] = ours["dataset"].astype(str).str.removesuffix(SUFFIX)
    cells = [*_optima(summary), *_poster(summary), *_success(searches), *_selections(picked)]
    return pd.DataFrame(cells, columns=COLUMNS)


def _beside(name: str, ours: pd.DataFrame, keys: list[str]) -> list[dict[Any, Any]]:
    return published(name).merge(ours, on=keys, suffixes=("_paper", "")).to_dict("records")


def _optima(summary: pd.DataFrame) -> Iterator[Cell]:
    for row in _beside("optima", summary, ["dataset", "model"]):
        ours, theirs = row["n_global_optima"], row["n_global_optima_paper"]
        if pd.notna(theirs):
            yield row["dataset"], row["model"], "n_global_optima", ours, theirs, ours == theirs


def _poster(summary: pd.DataFrame) -> Iterator[Cell]:
    """These were read off bar charts. A count agrees within 1% or a half, a neutrality 0.001."""
    rows = _beside("poster", summary, ["dataset", "model"])
    for measure, digits in (("n_local_optima", 0), ("neutrality", 4)):
        for row in rows:
            ours, theirs = row[measure], row[f"{measure}_paper"]
            slack = 0.001 if measure == "neutrality" else max(0.5, 0.01 * theirs)
            agrees = abs(ours - theirs) <= slack
            yield row["dataset"], row["model"], measure, round(ours, digits), theirs, agrees


def _success(searches: pd.DataFrame) -> Iterator[Cell]:
    """A rate over 31 runs agrees unless a test at the 5% level tells it from ours."""
    for row in _beside("success_rates", searches, ["dataset", "model", "algorithm"]):
        theirs = row["success_rate_paper"]
        hits = round(theirs * PAPER_RUNS)
        if pd.notna(row["success_probability"]):
            ours = row["success_probability"]
            p_value = stats.binomtest(hits, PAPER_RUNS, min(ours, 1.0)).pvalue
        else:
            ours, n_runs = row["success_rate"], row["n_runs"]
            our_hits = round(ours * n_runs)
            counts = [[hits, PAPER_RUNS - hits], [our_hits, n_runs - our_hits]]
            p_value = stats.fisher_exact(counts).pvalue
        yield (
            row["dataset"],
            row["model"],
            row["algorithm"],
            round(ours, 3),
            theirs,
            p_value >= 0.05,
        )


def _selections(picked: pd.DataFrame) -> Iterator[Cell]:
    """Accuracy agrees unless a published deviation below; a size, within its deviation."""
    for row in _beside("scatter_search", picked, ["dataset"]):
        dataset, method = row["dataset"], row["method"]
        accuracy, theirs = round(100 * row["accuracy"], 2), row[f"{method}_accuracy"]
        agrees = accuracy >= theirs - row[f"{method}_accuracy_sd"]
        yield dataset, method, "accuracy", accuracy, theirs, agrees
        size, theirs = row["n_selected"], row[f"{method}_features"]
        yield (
            dataset,
            method,
            "n_selected",
            size,
            theirs,
            abs(size - theirs) <= row[f"{method}_features_sd"],
        )
