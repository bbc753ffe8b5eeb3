"""The steps of the main job, in order."""

from dataclasses import replace
from pathlib import Path

from fsl_duck.errors import FslDuckError
from fsl_duck.options import DatasetOptions
from fsl_duck.progress import say
from fsl_duck.request import Request
from fsl_duck.scoring.models import is_cfs
from fsl_duck.scoring.record import stored_protocol
from fsl_duck.warehouse.connection import has_content, reading
from fsl_duck.warehouse.datasets import Dataset
from fsl_duck.warehouse.landscapes import Landscape, all_landscapes
from fsl_duck.workflows.analyzing import analyze
from fsl_duck.workflows.assessing import Assessment
from fsl_duck.workflows.enumerating import Enumeration
from fsl_duck.workflows.jobs import make_jobs
from fsl_duck.workflows.loading import announce, resolve
from fsl_duck.workflows.searching import search
from fsl_duck.workflows.shortlisting import from_selection

# `run` adds a landscape's nested estimate if that takes at most this long.
NESTED_SECONDS = 20.0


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


def run_all(path: Path, enumerations: list[Enumeration]) -> list[Landscape]:
    """Enumerate, analyze and search, and add the nested estimates that are cheap."""
    landscapes = [enumeration.run() for enumeration in enumerations]
    analyze(path, [each for each in landscapes if each.max_features is None])
    scorers = {each.job.identity.digest: each.job.scorer for each in enumerations}
    search(path, landscapes, (), scorers=scorers)
    for enumeration, landscape in zip(enumerations, landscapes, strict=True):
        try:
            nested = Assessment(path, enumeration, landscape, permutations=0, reshuffles=0)
            if nested.core_seconds / enumeration.cores <= NESTED_SECONDS:
                nested.run()
        except FslDuckError as error:
            # A table can be large enough for folds, yet too small for folds within folds.
            say(f"{landscape.title} has no nested estimate. {error}")
    return landscapes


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
