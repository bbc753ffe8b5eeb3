"""From a request to the landscapes that it asks for, checked and identified before any work."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from fsl_duck.data.table import Table
from fsl_duck.enumeration.limits import checked_space
from fsl_duck.enumeration.workers import local_jobs
from fsl_duck.errors import FslDuckError, unknown
from fsl_duck.progress import say
from fsl_duck.request import Request
from fsl_duck.scoring.defaults import default_models, settle
from fsl_duck.scoring.description import digest_of
from fsl_duck.scoring.identity import Identity, identify
from fsl_duck.scoring.models import expand_models, is_built_in, is_cfs, make_estimator
from fsl_duck.scoring.protocol import Protocol
from fsl_duck.scoring.record import stored_protocol
from fsl_duck.scoring.scorer import Scorer
from fsl_duck.subsets import AllSubsets, Space
from fsl_duck.subsets.spaces import MAX_COMPLETE
from fsl_duck.warehouse.connection import Connection, has_content, reading
from fsl_duck.warehouse.datasets import Dataset, has_cells, read_dataset, read_splits
from fsl_duck.warehouse.landscapes import Landscape, all_landscapes
from fsl_duck.workflows.loading import settings_of

_OTHER_WAYS = (
    "Or choose some with --features or --drop, search them with `fsl-duck select`, "
    "or estimate the landscape with `fsl-duck sample`."
)


class Job(NamedTuple):
    """One landscape to be had. `label` is the model label that the user insisted on, if any."""

    dataset: Dataset
    scorer: Scorer
    space: Space
    identity: Identity
    label: str | None = None
    decisions: tuple[str, ...] = ()

    @classmethod
    def of(cls, dataset: Dataset, scorer: Scorer, space: Space, **rest: Any) -> "Job":
        job = cls(dataset, scorer, space, identity := identify(scorer), **rest)
        if (limit := job.max_features) is None:
            return job
        bounded = identity._replace(
            digest=digest_of(identity.digest, limit),
            label=f"{identity.label}-max{limit}",
            layout_digest=digest_of(identity.layout_digest, limit),
        )
        return job._replace(identity=bounded)

    @property
    def max_features(self) -> int | None:
        """None for a complete landscape, even if it was asked for by a limit that leaves all in."""
        is_complete = isinstance(self.space, AllSubsets) and self.space.n_features <= MAX_COMPLETE
        return None if is_complete else self.space.max_features


def make_jobs(path: Path, dataset: Dataset, request: Request) -> list[Job]:
    """Check every model before the first runs, and say what the defaults decided."""
    table, label = dataset.table, request.landscape.label
    models = _models(table, request.model, settings_of(request))
    if label is not None and (len(models) > 1 or not label.strip()):
        raise FslDuckError("--label names one landscape. Give one --model, and a label with text.")
    wanted = []
    for model, settings in models:
        limit = request.landscape.max_features
        if stored := _labelled(path, dataset.name, model, settings):
            protocol, limit = stored[0], stored[1] if limit is None else limit
        else:
            protocol = Protocol(model, **settings)
        protocol, decisions = settle(table, protocol)
        wanted.append((Scorer(table, protocol), limit, tuple(decisions)))
    for line in dict.fromkeys(line for _, _, decisions in wanted for line in decisions):
        say(line)

    jobs: dict[str, Job] = {}
    for scorer, limit, lines in wanted:
        alike = [other for other, _, _ in wanted if other.n_features == scorer.n_features]
        sizes, cores = (scorer.layout.first_mask, limit), local_jobs(request.workers.jobs)
        space = checked_space(dataset.name, alike, sizes, cores, "--max-features ", _OTHER_WAYS)
        job = Job.of(dataset, scorer, space, label=label, decisions=lines)
        jobs.setdefault(job.identity.digest, job)
    return list(jobs.values())


def _models(table: Table, model: Any, settings: dict[str, Any]) -> list[tuple[Any, dict[str, Any]]]:
    """Return each model with its settings. Of several, a parameter goes to those that have it."""
    regression = table.classes is None
    if model is None and settings.get("rules") != 1:
        models = [(m, own | settings) for m, own in default_models(table, settings.get("scoring"))]
    else:
        models = [(each, settings) for each in expand_models(model, regression)]
    params = settings.get("params")
    if not params or len(models) == 1:
        return models
    known: list[Any] = [
        {} if is_cfs(m) else make_estimator(m, {}, regression).get_params() for m, _ in models
    ]
    for name in params:
        if not any(name in names for names in known):
            raise unknown("parameter", name, {each for names in known for each in names})
    return [
        (each, own | {"params": {k: v for k, v in params.items() if k in names}})
        for (each, own), names in zip(models, known, strict=True)
    ]


def _labelled(
    path: Path, dataset: str, model: Any, settings: Mapping[str, Any]
) -> tuple[Protocol, int | None] | None:
    """Return the protocol and the size limit of a stored landscape, where `model` is its label."""
    if not isinstance(model, str) or is_built_in(model) or ":" in model or not has_content(path):
        return None
    with reading(path) as db:
        for landscape in all_landscapes(db):
            if (landscape.dataset, landscape.model) != (dataset, model):
                continue
            splits = read_splits(db, dataset, landscape.folds_digest)
            protocol = stored_protocol(landscape.protocol, splits or None, **settings)
            if protocol is None:
                raise FslDuckError(
                    f"{landscape.title} was not made by a built-in model and scorer, and a "
                    "warehouse never names code to run. Give its model and options again."
                )
            return protocol, landscape.max_features
    return None


def stored_scorer(db: Connection, landscape: Landscape, engine: str = "auto") -> Scorer | None:
    """Rebuild a landscape's fitness function, if the file has all that it takes."""
    if not has_cells(db, landscape.dataset):
        return None
    splits = read_splits(db, landscape.dataset, landscape.folds_digest)
    given: dict[str, Any] = {"folds": splits} if splits else {}
    protocol = stored_protocol(landscape.protocol, splits or None, engine=engine, **given)
    if protocol is None:
        return None
    table = read_dataset(db, landscape.dataset).table
    return Scorer(table, protocol).with_unit(landscape.score_unit)
