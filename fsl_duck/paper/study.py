"""Running both studies, the cheapest work first."""

import heapq
import math
import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from fsl_duck.errors import FslDuckError, unknown
from fsl_duck.options import WorkerOptions
from fsl_duck.paper import sets
from fsl_duck.paper.comparison import compare
from fsl_duck.paper.protocol import prepared, protocol_of
from fsl_duck.progress import say
from fsl_duck.scoring.models import PAPER_MODELS, expand_models
from fsl_duck.scoring.protocol import Protocol
from fsl_duck.scoring.scorer import Scorer
from fsl_duck.selection.wide import SelectionRequest
from fsl_duck.subsets import space_of
from fsl_duck.warehouse.connection import has_content, reading
from fsl_duck.warehouse.datasets import Dataset, find_dataset, has_cells, read_dataset
from fsl_duck.warehouse.landscapes import Landscape
from fsl_duck.workflows.analyzing import analyze
from fsl_duck.workflows.enumerating import Enumeration
from fsl_duck.workflows.jobs import Job
from fsl_duck.workflows.searching import search
from fsl_duck.workflows.selecting import select, stored_selection

# Core-seconds a subset and row, on the low side. They only decide when a landscape is timed.
_LEAST_COST = {"nb": 2e-9, "dt": 1e-7, "knn": 2e-7, "svc": 2e-6, "lr": 1e-6, "rf": 1e-5}


class Study(NamedTuple):
    """Our values beside the published ones, and the landscapes that are still to be run."""

    comparison: pd.DataFrame
    not_run: pd.DataFrame


def run_study(
    path: Path,
    names: Sequence[str],
    models: Sequence[str],
    data_dir: Path | None,
    time_limit: float | None,
    workers: WorkerOptions,
    dry_run: bool,
) -> Study:
    deadline = time.monotonic() + (math.inf if time_limit is None else time_limit)
    for kind, given, known in (
        ("dataset", names, sets.NAMES),
        ("model", models, [*PAPER_MODELS, "all"]),
    ):
        for name in given:
            if name not in known:
                raise unknown(kind, name, known)
    if data_dir is not None and not data_dir.is_dir():
        raise FslDuckError(
            f"--data-dir {data_dir} is not a folder. Name the folder with the files."
        )
    sources = _sources(names, data_dir)
    datasets = [_prepared(path, n, sources[n]) for n in sets.LANDSCAPE_SETS if n in sources]
    enumerations = [
        Enumeration(path, _job(dataset, model), workers)
        for dataset in datasets
        for model in dict.fromkeys(expand_models([*models] or "all", regression=False))
    ]
    wide = [name for name in sources if name not in sets.LANDSCAPE_SETS and not dry_run]
    selections = [
        selection
        for name in wide
        for selection in _selections(path, sets.read_set(name, sources[name]), deadline)
    ]
    done = _cheapest_first(path, enumerations, -math.inf if dry_run else deadline)
    left = [each.estimate(timed=dry_run) for each in enumerations if not each.is_finished]
    return Study(compare(path, done, selections), pd.DataFrame(left))


def _sources(names: Sequence[str], data_dir: Path | None) -> dict[str, str]:
    found = {name: sets.locate(name, data_dir) for name in names or sets.NAMES}
    if lacking := [name for name, source in found.items() if source is None]:
        advice = f"No file for {', '.join(lacking)}. Put NAME.csv, class last, in --data-dir."
        if names:
            raise FslDuckError(advice)
        say(f"{advice} Going on without them.")
    return {name: source for name, source in found.items() if source is not None}


def _prepared(path: Path, name: str, source: str) -> Dataset:
    """Return a set as the paper prepared it, under a name that no table of the user's has.

    One that would come from OpenML is taken from the warehouse if it is there, to resume offline.
    """
    own_name = name + sets.SUFFIX
    if source.startswith("openml:") and has_content(path):
        with reading(path) as db:
            stored = find_dataset(db, own_name)
            if stored and stored["source"] == sets.SOURCE and has_cells(db, own_name):
                return read_dataset(db, own_name)
    return Dataset(own_name, prepared(name, sets.read_set(name, source).table), sets.SOURCE)


def _job(dataset: Dataset, model: str) -> Job:
    scorer = Scorer(dataset.table, protocol_of(model))
    return Job.of(dataset, scorer, space_of(scorer.n_features), label=model)


def _selections(path: Path, dataset: Dataset, deadline: float) -> Iterator[int]:
    """Yield the ids of SS and PGSS on a set. Past the deadline, only of those already stored."""
    judge = Protocol("nb-weka", scoring="accuracy", shuffle=False)
    for method in ("ss", "pgss"):
        obtain = select if time.monotonic() < deadline else stored_selection
        if (found := obtain(path, dataset, SelectionRequest(method), judge)) is not None:
            yield found


def _cheapest_first(
    path: Path, enumerations: list[Enumeration], deadline: float
) -> list[Landscape]:
    """Finish as many landscapes as time allows, and return all that are finished.

    Timing a dear landscape takes a while, so each waits in the queue at its least cost first.
    """
    queue = [
        (
            each.n_missing * each.job.dataset.table.n_rows * _LEAST_COST[each.label],
            place,
        )
        for place, each in enumerate(enumerations)
    ]
    heapq.heapify(queue)
    while queue and time.monotonic() < deadline:
        cost, place = heapq.heappop(queue)
        enumeration = enumerations[place]
        if enumeration.core_seconds > cost:
            heapq.heappush(queue, (enumeration.core_seconds, place))
        elif not enumeration.is_finished and (landscape := enumeration.run(deadline)).finished:
            analyze(path, [landscape])
    done = [each.landscape for each in enumerations if each.landscape and each.is_finished]
    if done:
        analyze(path, done)
        search(path, done, ())
    return done
