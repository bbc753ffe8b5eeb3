"""What makes two requests the same landscape, and how a stored one is scored again."""

import hashlib
import json
import platform
from functools import cache
from importlib import metadata
from typing import TYPE_CHECKING, Any, NamedTuple

from fsl_duck.errors import FslDuckError
from fsl_duck.scoring.description import describe, digest_of
from fsl_duck.scoring.models import CFS, DEFAULT_RUNS, is_built_in, model_name
from fsl_duck.scoring.protocol import DEFAULT_FOLDS, Protocol, Split

if TYPE_CHECKING:
    from fsl_duck.scoring.scorer import Scorer


class Identity(NamedTuple):
    """The columns of `landscapes` that follow from the request, and a label that describes it."""

    digest: str
    label: str
    feature_names: list[str]
    kept: list[str]
    scoring: str
    protocol: str
    layout_digest: str
    folds_digest: str | None


def identify(scorer: "Scorer") -> Identity:
    """Hash everything that a fitness depends on. The engine is no part of it."""
    protocol, layout = scorer.protocol, scorer.layout
    settings = scorer.settings()
    is_filter = settings["estimator"] == CFS
    folds_digest = None if is_filter else splits_digest(scorer.splits)
    layout_digest = digest_of(layout.features, layout.bits.tolist())
    scoring = scorer.scoring if isinstance(scorer.scoring, str) else "custom"
    record = {
        "model": protocol.model if is_built_in(protocol.model) else None,
        "params": describe(dict(protocol.params)),
        "plain_params": _is_plain(dict(protocol.params)),
        "folds": "given" if isinstance(protocol.folds, list) else describe(protocol.folds),
        "seed": protocol.seed,
        "keep": list(protocol.keep),
        "bundles": describe(dict(protocol.bundles)),
        **settings,
    }
    return Identity(
        digest_of(scorer.table.digest, layout_digest, folds_digest, settings),
        CFS if is_filter else _label(protocol, scoring, scorer.n_runs),
        list(layout.features),
        list(dict.fromkeys(protocol.keep)),
        scoring,
        json.dumps(record),
        layout_digest,
        folds_digest,
    )


def _is_plain(params: dict[str, Any]) -> bool:
    """Say whether parameters come back from JSON as they were; a function would not."""
    return repr(describe(params)) == repr(params)


def splits_digest(splits: list[Split]) -> str:
    rows = (side.astype("<i8").tobytes() for split in splits for side in split)
    return digest_of([hashlib.sha256(side).hexdigest() for side in rows])


def _label(protocol: Protocol, scoring: str, runs: int) -> str:
    words = [model_name(protocol.model)]
    words += [f"{name}={value}"[:40] for name, value in sorted(protocol.params.items())]
    traits = {
        "scaled": protocol.scale,
        scoring: scoring not in ("accuracy", "r2"),
        f"folds{protocol.folds}" if isinstance(protocol.folds, int) else "ownfolds": (
            protocol.folds != DEFAULT_FOLDS
        ),
        f"seed{protocol.seed}": protocol.seed is not None,
        f"runs{runs}": runs != DEFAULT_RUNS.get(words[0], 1),
        "keep": protocol.keep,
        "bundled": protocol.bundles,
    }
    return "-".join(words + [word for word, applies in traits.items() if applies])


def stored_protocol(
    text: str, splits: list[Split] | None = None, **changes: Any
) -> Protocol | None:
    """Rebuild a stored protocol, or return None if that would take the user's own code.

    A file is data: nothing that it names is ever imported. `splits` stand in for a splitter.
    """
    try:
        return _rebuild(json.loads(text), splits, changes)
    except (json.JSONDecodeError, KeyError, TypeError) as error:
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
    same = ("model", "params", "runs", "seed", "scale", "scoring", "keep", "bundles")
    return Protocol(
        **{
            "shuffle": None if changes.get("seed") is not None else record["seed"] is not None,
            "folds": folds,
            **{name: record[name] for name in same},
            **changes,
        }
    )


def environment() -> str:
    """Name what a score may depend on besides its request."""
    import sklearn

    return f"scikit-learn {sklearn.__version__}, {platform.system()} {platform.machine()}"


@cache
def libraries() -> str:
    names = ("fsl-duck", "numpy", "scipy", "numba", "pandas", "duckdb")
    versions = (f"{name} {metadata.version(name)}" for name in names)
    return ", ".join([f"Python {platform.python_version()}", *versions])
