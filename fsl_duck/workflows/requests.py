"""A dataset and a protocol, checked and identified before any work starts."""

from pathlib import Path
from typing import Any, NamedTuple

from fsl_duck.enumeration.plan import check_width
from fsl_duck.errors import FslDuckError, unknown
from fsl_duck.scoring.identity import Identity, identify, stored_protocol
from fsl_duck.scoring.models import CFS, expand_models, is_built_in, make_estimator
from fsl_duck.scoring.protocol import Protocol
from fsl_duck.scoring.scorer import Scorer, make_scorer
from fsl_duck.warehouse.connection import Connection, has_content, reading
from fsl_duck.warehouse.datasets import Dataset, has_cells, read_dataset, read_splits
from fsl_duck.warehouse.landscapes import Landscape, all_landscapes


class Request(NamedTuple):
    """One landscape to be had. `label` is the model label that the user insisted on, if any."""

    dataset: Dataset
    scorer: Scorer
    identity: Identity
    label: str | None

    @property
    def title(self) -> str:
        return f"{self.dataset.name} / {self.label or self.identity.label}"


def make_requests(
    path: Path, dataset: Dataset, models: Any, label: str | None, settings: dict[str, Any]
) -> list[Request]:
    """Check every model before the first runs. `settings` are the other fields of a Protocol."""
    regression = dataset.table.classes is None
    models = expand_models(models, regression)
    if label is not None and (len(models) > 1 or not label.strip()):
        raise FslDuckError("--label names one landscape. Give one --model, and a label with text.")
    check_width(
        dataset.name,
        len(Protocol(**settings).layout(dataset.table).features),
        "Choose some with --features or --drop, search them with `fsl-duck select`, "
        "or estimate the landscape with `fsl-duck sample`.",
    )
    requests = {}
    for model, own in zip(models, _share_params(models, settings, regression), strict=True):
        protocol = _labelled_protocol(path, dataset.name, model, own)
        scorer = make_scorer(dataset.table, protocol or Protocol(model, **own))
        identity = identify(scorer)
        requests[identity.digest] = Request(dataset, scorer, identity, label)
    return list(requests.values())


def _share_params(
    models: list[Any], settings: dict[str, Any], regression: bool
) -> list[dict[str, Any]]:
    """Return each model's settings. Of several models, a parameter goes to those that have it."""
    params = settings.get("params")
    if not params or len(models) == 1:
        return [settings] * len(models)
    known: list[Any] = [
        {} if m == CFS else make_estimator(m, {}, regression).get_params() for m in models
    ]
    for name in params:
        if not any(name in names for names in known):
            raise unknown("parameter", name, {each for names in known for each in names})
    return [
        settings | {"params": {k: v for k, v in params.items() if k in names}} for names in known
    ]


def _labelled_protocol(
    path: Path, dataset: str, model: Any, settings: dict[str, Any]
) -> Protocol | None:
    """Return the protocol of a stored landscape, where `model` is its label."""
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
            return protocol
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
    scorer = make_scorer(read_dataset(db, landscape.dataset).table, protocol)
    scorer.unit = landscape.score_unit
    return scorer
