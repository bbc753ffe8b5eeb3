"""The steps of the main job, in order."""

import math
import shlex
from dataclasses import replace
from functools import partial
from numbers import Real
from pathlib import Path
from typing import Any

from fsl_duck.data.costs import read_costs
from fsl_duck.data.options import ReadOptions
from fsl_duck.errors import FslDuckError
from fsl_duck.options import DatasetOptions, LandscapeOptions
from fsl_duck.progress import say
from fsl_duck.request import Request
from fsl_duck.scoring.models import is_cfs
from fsl_duck.scoring.record import stored_protocol
from fsl_duck.selection.costs import Budget
from fsl_duck.warehouse.connection import Connection, has_content, reading
from fsl_duck.warehouse.datasets import Dataset, check_name, find_dataset
from fsl_duck.warehouse.landscapes import (
    Landscape,
    all_landscapes,
    finished_landscapes,
    select_landscapes,
)
from fsl_duck.workflows.analyzing import analyze
from fsl_duck.workflows.assessing import Assessment
from fsl_duck.workflows.enumerating import Enumeration
from fsl_duck.workflows.jobs import make_jobs
from fsl_duck.workflows.loading import announce, resolve
from fsl_duck.workflows.recommending import Entry, Wishes, check_costs, recommend, stored_entries
from fsl_duck.workflows.searching import search
from fsl_duck.workflows.shortlisting import from_selection


def prepare(path: Path, request: Request) -> list[Enumeration]:
    """Read the data and check every job against the warehouse, writing nothing."""
    return _enumerations(path, _dataset(path, request), request)


def _dataset(path: Path, request: Request) -> Dataset:
    wanted = request.landscape
    if not wanted.from_selection:
        return resolve(path, request)
    whole = resolve(path, replace(request, dataset=DatasetOptions()))
    return from_selection(path, whole, wanted.method, wanted.top, request.dataset.name)


def _enumerations(path: Path, dataset: Dataset, request: Request) -> list[Enumeration]:
    jobs = make_jobs(path, dataset, request)
    enumerations = [Enumeration(path, job, request.workers) for job in jobs]
    announce(dataset)
    return enumerations


def wishes_of(request: Request, costs: Any, max_cost: float | None, thorough: bool) -> Wishes:
    if max_cost is not None and not (isinstance(max_cost, Real) and 0 <= max_cost < math.inf):
        raise FslDuckError(f"--max-cost is {max_cost!r}. Give a number of 0 or more.")
    if costs is None and max_cost is not None:
        say("Without --costs, each feature costs 1.")
    limit = None if max_cost is None else float(max_cost)
    return Wishes(
        Budget(None if costs is None else read_costs(costs), limit), thorough, request.workers
    )


def run_all(path: Path, enumerations: list[Enumeration], wishes: Wishes) -> list[Landscape]:
    """Enumerate, analyze, search and recommend."""
    entries = _enumerated(enumerations, wishes)
    landscapes = [each.landscape for each in entries]
    analyze(path, [each for each in landscapes if each.max_features is None])
    scorers = {each.job.identity.digest: each.job.scorer for each in enumerations}
    search(path, landscapes, (), scorers=scorers)
    recommend(path, entries, wishes)
    _name_other_rivals(path, landscapes)
    return landscapes


def _name_other_rivals(path: Path, landscapes: list[Landscape]) -> None:
    kinds = {(each.scoring, each.folds_digest) for each in landscapes}
    ours, dataset = {each.digest for each in landscapes}, landscapes[0].dataset
    with reading(path) as db:
        stored = [each for each in select_landscapes(db, [dataset]) if each.digest not in ours]
    if others := [e.model for e in stored if e.finished and (e.scoring, e.folds_digest) in kinds]:
        command = shlex.join(["fsl-duck", "recommend", dataset])
        say(f"To choose among these and the stored {', '.join(others)}, run: {command}")


def _enumerated(enumerations: list[Enumeration], wishes: Wishes) -> list[Entry]:
    for each in enumerations:
        check_costs(each.job, wishes.budget)
    return [Entry(each.run(), partial(getattr, each, "plan")) for each in enumerations]


def recommend_all(path: Path, request: Request, wishes: Wishes) -> list[Landscape]:
    """Recommend among the stored landscapes that a request names; if it names others, make them."""
    settings = {name: value for name, value in request.settings.items() if name != "scoring"}
    is_plain = not settings and request.landscape == LandscapeOptions()
    if request.data is None and not (is_plain and request.reading == ReadOptions()):
        raise FslDuckError("These options describe a landscape. Name its DATASET too.")
    dataset, stored = None, []
    if request.data is None or (is_plain and has_content(path)):
        if (name := _stored_name(path, request)) is None and request.data is not None:
            dataset = _dataset(path, request)
        with reading(path) as db:
            if dataset is None or check_name(db, dataset):
                stored = _named(db, dataset.name if dataset else name, request)
            entries = stored_entries(db, stored)
    if not stored:
        enumerations = _enumerations(path, dataset or _dataset(path, request), request)
        entries = _enumerated(enumerations, wishes)
    landscapes = [each.landscape for each in entries]
    analyze(path, [each for each in landscapes if each.max_features is None])
    recommend(path, entries, wishes)
    return landscapes


def _stored_name(path: Path, request: Request) -> str | None:
    """Return the stored dataset that a request names as it is. It may have no rows."""
    data = request.data
    if not isinstance(data, str) or Path(data).expanduser().is_file():
        return None
    if request.reading != ReadOptions() or request.dataset.name is not None:
        return None
    with reading(path) as db:
        return data if find_dataset(db, data) else None


def _named(db: Connection, dataset: str | None, request: Request) -> list[Landscape]:
    """Return the finished landscapes of a request's labels and score, if it has them all."""
    given, scoring = request.model, request.fitting.scoring
    models = [] if given is None else given if isinstance(given, list | tuple) else [given]
    found = (
        finished_landscapes(db, [], models) if dataset is None else select_landscapes(db, [dataset])
    )
    found = [each for each in found if each.finished and scoring in (None, each.scoring)]
    if dataset is None and not found:
        raise FslDuckError(f"No landscape is scored by {scoring}. Name a DATASET to make one.")
    labels = [each.model for each in found]
    if not all(isinstance(model, str) and model in labels for model in models):
        return []
    return [each for each in found if not models or each.model in models]


def assess_all(path: Path, request: Request, permutations: int, reshuffles: int) -> list[Landscape]:
    """Assess the named landscapes, enumerating any that is not stored; by default, the stored."""
    if min(permutations, reshuffles) < 0:
        raise FslDuckError("--permutations and --reshuffles take 0 or more.")
    dataset = _dataset(path, request)
    is_open = request.model is None and not request.settings and not request.landscape.max_features
    if is_open and has_content(path):
        with reading(path) as db:
            stored = [each for each in all_landscapes(db) if each.dataset == dataset.name]
        labels = [e.model for e in stored if e.folds_digest and stored_protocol(e.protocol, [])]
        request = replace(request, model=labels or None)
    enumerations = _enumerations(path, dataset, request)
    if any(is_cfs(each.job.scorer.protocol.model) for each in enumerations):
        raise FslDuckError("cfs predicts nothing, so it has no held-out score. Choose a model.")
    landscapes = [each.run() for each in enumerations]
    analyze(path, [each for each in landscapes if each.max_features is None])
    for each, landscape in zip(enumerations, landscapes, strict=True):
        if not each.job.scorer.holds_rows_out:
            say(f"{landscape.title} is scored on its training rows, so it has no held-out figure.")
        Assessment(path, each, landscape, permutations, reshuffles).run()
    return landscapes
