"""The protocol as a warehouse stores it, and how a built-in model's is rebuilt from that.

A record is data: nothing that it names is ever imported. It holds no label, row or identifier.
"""

import json
from typing import Any

import numpy as np

from fsl_duck.data.table import Table
from fsl_duck.errors import FslDuckError
from fsl_duck.scoring.description import describe
from fsl_duck.scoring.folds import Split
from fsl_duck.scoring.labels import ClassAt, class_position
from fsl_duck.scoring.learner import Learner
from fsl_duck.scoring.models import CFS, is_built_in
from fsl_duck.scoring.protocol import Protocol
from fsl_duck.scoring.scores import ONE_SIDED, depends_on_positive

_LONGEST_SETTING = 4
_AS_GIVEN = ("model", "params", "runs", "seed", "scale", "scoring", "keep", "bundles")


def protocol_record(
    table: Table, protocol: Protocol, learner: Learner | None, code: str | None
) -> dict[str, Any]:
    """Describe a protocol. `code` is the hash of the user's estimator and scorer, if any."""
    if learner is None:
        return {"model": CFS, "params": {}, "estimator": CFS, "scoring": "cfs_merit"}
    is_ours = is_built_in(protocol.model)
    params = dict(protocol.params)
    class_weights = _by_position(params.get("class_weight"), table)
    if class_weights:
        del params["class_weight"]
    shown = {k: v for k, v in params.items() if _is_harmless(v, table, is_ours)}
    kind = type(learner.estimator)
    has_positive = protocol.positive is not None or depends_on_positive(table, learner.scoring)
    return {
        "model": protocol.model if is_ours else None,
        "params": describe(shown),
        "plain_params": repr(describe(shown)) == repr(params),
        "class_weights": class_weights,
        "estimator": {"class": f"{kind.__module__.partition('.')[0]}.{kind.__qualname__}"},
        "code": code,
        "folds": protocol.folds if isinstance(protocol.folds, int) else "given",
        "seed": protocol.seed,
        "runs": learner.seeds.size,
        "scale": protocol.scale,
        "fill": bool(learner.preparation.filled),
        "scoring": None if callable(learner.scoring) else learner.scoring,
        "positive": learner.positive if has_positive else None,
        "keep": list(protocol.keep),
        "bundles": describe(dict(protocol.bundles)),
        "rules": protocol.rules,
    }


def _by_position(class_weight: Any, table: Table) -> list[tuple[int | None, float]] | None:
    if not isinstance(class_weight, dict):
        return None
    pairs = [(class_position(key, table.classes), describe(w)) for key, w in class_weight.items()]
    return None if any(position is None for position, _ in pairs) else pairs


def _is_harmless(value: Any, table: Table, is_ours: bool) -> bool:
    """Say whether a parameter is a setting. One of the user's own model might hold their data."""
    if isinstance(value, list | tuple):
        is_setting = is_ours or len(value) <= _LONGEST_SETTING
        return is_setting and all(_is_harmless(item, table, is_ours) for item in value)
    if isinstance(value, str):
        return is_ours or all(value not in (each or ()) for each in (table.classes, *table.levels))
    return value is None or isinstance(value, int | float | np.number)


def stored_protocol(
    text: str, splits: list[Split] | None = None, **changes: Any
) -> Protocol | None:
    """Rebuild a stored protocol, or return None if that would take the user's own code.

    `splits` stand in for a splitter, and `changes` replace fields.
    """
    try:
        return _rebuild(json.loads(text), splits, changes)
    except (json.JSONDecodeError, KeyError, TypeError, AttributeError) as error:
        raise FslDuckError(
            f"A stored protocol is damaged ({error!r}). Get a good copy of the warehouse."
        ) from error


def _rebuild(
    record: dict[str, Any], splits: list[Split] | None, changes: dict[str, Any]
) -> Protocol | None:
    if not is_built_in(record["model"]) or not isinstance(record["scoring"], str):
        return None
    if record["model"] == CFS:
        return Protocol(CFS)
    folds = record["folds"] if isinstance(record["folds"], int) else splits
    if folds is None or not record["plain_params"]:
        return None
    fields = {name: record[name] for name in _AS_GIVEN}
    fields |= {"folds": folds, "rules": record.get("rules") or _rules_of_format1(record)}
    if weights := record.get("class_weights"):
        fields["params"] |= {"class_weight": {ClassAt(pair[0]): pair[1] for pair in weights}}
    if record.get("positive") is not None:
        fields["positive"] = ClassAt(record["positive"])
    if changes.get("shuffle") is False:
        fields["seed"] = None
    fields |= changes
    return Protocol(**{"shuffle": fields["seed"] is not None, **fields})


def _rules_of_format1(record: dict[str, Any]) -> int:
    """Return 1 only where that may matter, so that what is derived from it gets today's rules."""
    is_least_squares = record["estimator"]["class"] == "sklearn.LinearRegression"
    return 1 if record["scale"] or is_least_squares or record["scoring"] in ONE_SIDED else 2
