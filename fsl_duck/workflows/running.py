"""The steps of the main job, in order."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from fsl_duck.errors import FslDuckError
from fsl_duck.options import LandscapeOptions, ScoringOptions, check, pick
from fsl_duck.progress import say
from fsl_duck.scoring.identity import stored_protocol
from fsl_duck.scoring.scorer import MeritScorer
from fsl_duck.warehouse.connection import has_content, reading
from fsl_duck.warehouse.datasets import Dataset
from fsl_duck.warehouse.landscapes import Landscape, all_landscapes
from fsl_duck.workflows.analyzing import analyze
from fsl_duck.workflows.assessing import Assessment
from fsl_duck.workflows.enumerating import Enumeration
from fsl_duck.workflows.loading import Data, announce, resolve
from fsl_duck.workflows.requests import make_requests
from fsl_duck.workflows.searching import search
from fsl_duck.workflows.selecting import from_selection

# `run` adds a landscape's nested estimate if that takes at most this long.
NESTED_SECONDS = 20.0


def prepare(path: Path, data: Data, model: Any, options: Mapping[str, Any]) -> list[Enumeration]:
    """Read the data and check every request against the warehouse, writing nothing."""
    return _enumerations(path, _dataset(path, data, options), model, options)


def _dataset(path: Path, data: Data, options: Mapping[str, Any]) -> Dataset:
    check(options, LandscapeOptions)
    method, top = options.get("method"), options.get("top")
    if not options.get("from_selection"):
        if method is not None or top is not None:
            raise FslDuckError("--method and --top go with --from-selection. Add it, or drop them.")
        return resolve(path, data, options)
    if options.get("keep") or options.get("bundles"):
        raise FslDuckError("--from-selection picks the features. Leave out --keep and --bundle.")
    whole = resolve(path, data, {**options, "name": None})
    return from_selection(path, whole, method, top, options.get("name"))


def _enumerations(
    path: Path, dataset: Dataset, model: Any, options: Mapping[str, Any]
) -> list[Enumeration]:
    requests = make_requests(
        path, dataset, model, options.get("label"), pick(options, ScoringOptions)
    )
    enumerations = [Enumeration(path, request, options.get("jobs")) for request in requests]
    announce(dataset)
    return enumerations


def run_all(path: Path, enumerations: list[Enumeration], scheduler: str | None) -> list[Landscape]:
    """Enumerate, analyze and search, and add the nested estimates that are cheap."""
    landscapes = [enumeration.run(scheduler) for enumeration in enumerations]
    analyze(path, landscapes)
    search(path, landscapes, (), replace=False)
    for enumeration, landscape in zip(enumerations, landscapes, strict=True):
        if isinstance(enumeration.request.scorer, MeritScorer):
            continue
        try:
            nested = Assessment(path, enumeration.request, landscape, permutations=0, reshuffles=0)
            if nested.core_seconds / enumeration.jobs <= NESTED_SECONDS:
                nested.run(enumeration.jobs, scheduler)
        except FslDuckError as error:
            # A table can be large enough for folds, yet too small for folds within folds.
            say(f"{landscape.title} has no nested estimate. {error}")
    return landscapes


def assess_all(
    path: Path,
    data: Data,
    model: Any,
    options: Mapping[str, Any],
    permutations: int,
    reshuffles: int,
) -> list[Landscape]:
    """Assess the named landscapes, enumerating any that is not stored; by default, the stored."""
    if min(permutations, reshuffles) < 0:
        raise FslDuckError("--permutations and --reshuffles take 0 or more.")
    dataset = _dataset(path, data, options)
    if model in (None, []) and not pick(options, ScoringOptions) and has_content(path):
        with reading(path) as db:
            stored = [each for each in all_landscapes(db) if each.dataset == dataset.name]
        model = [e.model for e in stored if e.folds_digest and stored_protocol(e.protocol, [])]
    enumerations = _enumerations(path, dataset, model, options)
    if any(isinstance(each.request.scorer, MeritScorer) for each in enumerations):
        raise FslDuckError("cfs predicts nothing, so it has no held-out score. Choose a model.")
    landscapes = [each.run(options.get("scheduler")) for each in enumerations]
    analyze(path, landscapes)
    for each, landscape in zip(enumerations, landscapes, strict=True):
        assessment = Assessment(path, each.request, landscape, permutations, reshuffles)
        assessment.run(each.jobs, options.get("scheduler"))
    return landscapes
