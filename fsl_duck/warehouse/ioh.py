"""Search traces in the folder format of IOHprofiler, which IOHanalyzer opens."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from fsl_duck.errors import FslDuckError
from fsl_duck.warehouse.connection import reading
from fsl_duck.warehouse.files import copy_access, staging
from fsl_duck.warehouse.landscapes import select_landscapes
from fsl_duck.warehouse.schema import scripts

# The release of IOHexperimenter whose files these are laid out as.
_VERSION = "0.4.2"


def export_traces(path: Path, out: Path, datasets: Sequence[str]) -> None:
    """Write a folder for each search and budget. A landscape is a function, known by its id."""
    if out.exists():
        raise FslDuckError(f"{out} exists, and export replaces nothing. Choose another name.")
    with reading(path) as db:
        ids = [each.landscape_id for each in select_landscapes(db, datasets)]
        points = db.frame(scripts("queries")["ioh_points"], ids)
    if points.empty:
        raise FslDuckError("There is no search trace to export. Run: fsl-duck search")
    with staging(out) as folder:
        # Folders are numbered, since a search's name is the user's text.
        for number, (_, of_search) in enumerate(points.groupby("search"), 1):
            for _, rows in of_search.groupby("landscape_id"):
                _write_function(folder / f"search-{number}", rows)
        copy_access(path, folder)
        folder.rename(out)


def _write_function(folder: Path, points: pd.DataFrame) -> None:
    first = points.iloc[0]
    function, dimension = int(first["landscape_id"]), int(first["n_features"])
    data = f"data_f{function}/IOHprofiler_f{function}_DIM{dimension}.dat"
    lines: list[str] = []
    runs: list[dict[str, Any]] = []
    for _, run in points.groupby("run"):
        trace = list(zip(run["evaluations"].tolist(), run["best_fitness"].tolist(), strict=True))
        (at, best), spent = trace[-1], int(run["spent"].iloc[0])
        trace += [(spent, best)] * (spent > at)
        lines += ["evaluations raw_y", *(f"{count} {fitness!r}" for count, fitness in trace)]
        runs.append({"instance": 1, "evals": spent, "best": {"evals": at, "y": best, "x": []}})
    index = {
        "version": _VERSION,
        "suite": "fsl-duck",
        "function_id": function,
        "function_name": first["title"],
        "maximization": True,
        "algorithm": {"name": first["search"], "info": ""},
        "attributes": ["evaluations", "raw_y"],
        "scenarios": [{"dimension": dimension, "path": data, "runs": runs}],
    }
    (folder / data).parent.mkdir(parents=True)
    (folder / data).write_text("\n".join(lines) + "\n", encoding="utf-8")
    (folder / f"IOHprofiler_f{function}.json").write_text(json.dumps(index), encoding="utf-8")
