"""What makes two requests the same landscape. Whatever is stored under a digest may be reused."""

import hashlib
import json
import platform
from functools import cache, partial
from importlib import metadata
from typing import Any, NamedTuple

from fsl_duck.data.table import Table
from fsl_duck.scoring import format1
from fsl_duck.scoring.behavior import behavior
from fsl_duck.scoring.building import computes_in_float32, has_wide_integer_knn, learner_of_format1
from fsl_duck.scoring.description import describe, digest_of, is_plain
from fsl_duck.scoring.fingerprint import fingerprint
from fsl_duck.scoring.folds import Split
from fsl_duck.scoring.learner import Learner
from fsl_duck.scoring.models import CFS, DEFAULT_RUNS, is_built_in, model_name, parts
from fsl_duck.scoring.protocol import DEFAULT_FOLDS
from fsl_duck.scoring.record import protocol_record
from fsl_duck.scoring.scorer import Scorer
from fsl_duck.scoring.scores import CRITERIA, depends_on_positive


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


def identify(scorer: Scorer) -> Identity:
    """Hash everything that a fitness depends on. The engine is no part of it."""
    protocol, layout, learner = scorer.protocol, scorer.layout, scorer.learner
    folds_digest = None if learner is None else splits_digest(scorer.splits)
    layout_digest = digest_of(layout.features, layout.bits.tolist())
    scoring = scorer.scoring if isinstance(scorer.scoring, str) else "custom"
    settings = _settings(scorer, learner) if learner else {"estimator": CFS, "scoring": scoring}
    record = protocol_record(scorer.table, protocol, learner, settings.get("code"))
    return Identity(
        digest_of(scorer.table.digest, layout_digest, folds_digest, settings),
        CFS if learner is None else _label(scorer, learner, scoring, record["params"]),
        list(layout.features),
        list(dict.fromkeys(protocol.keep)),
        scoring,
        json.dumps(record),
        layout_digest,
        folds_digest,
    )


def format1_digest(scorer: Scorer, identity: Identity) -> str | None:
    """Return the digest that format 1 gave a user's own code, if it scored by the same rules.

    It saw only a part of the code, so score some of such a landscape again before using it.
    """
    if scorer.learner is None or not json.loads(identity.protocol)["code"]:
        return None
    if (settings := _format1_settings(scorer, scorer.learner)) is None:
        return None
    return digest_of(scorer.table.digest, identity.layout_digest, identity.folds_digest, settings)


def splits_digest(splits: list[Split]) -> str:
    rows = (side.astype("<i8").tobytes() for split in splits for side in split)
    return digest_of([hashlib.sha256(side).hexdigest() for side in rows])


def _settings(scorer: Scorer, learner: Learner) -> dict[str, Any]:
    """Describe what decides a fit, besides the table, the features and the folds.

    A key appears only where it can change a score, so that landscapes stored without it resume.
    """
    table, preparation = scorer.table, learner.preparation
    settings: dict[str, Any] = {
        "runs": scorer.n_runs,
        "scale": preparation.scale,
        "fill": bool(preparation.filled),
    }
    if _scaling_order_matters(table, learner) and not preparation.scales_by_row:
        settings["scaling"] = "by column"
    if _has_other_positive(table, learner):
        settings["positive"] = learner.positive
    is_ours = is_built_in(scorer.protocol.model)
    bare = list(parts(learner.estimator))[-1] if is_ours else learner.estimator
    if learner.on_matrix and is_plain(bare) and not callable(learner.scoring):
        return settings | {"estimator": describe(learner.estimator), "scoring": learner.scoring}
    # Column types count through the behavior alone, so that a stored table finds its landscape.
    given = [sorted(preparation.filled), sorted(preparation.one_hot), preparation.as_array]
    given += [computes_in_float32(learner), has_wide_integer_knn(learner), scorer.protocol.rules]
    use = partial(behavior, table, learner, scorer.splits[0], scorer.layout.bits)
    code = fingerprint((learner.estimator, learner.scoring), use)
    return settings | {"input": given, "code": code}


def _scaling_order_matters(table: Table, learner: Learner) -> bool:
    return learner.preparation.scale and table.is_numeric.sum() > 1


def _has_other_positive(table: Table, learner: Learner) -> bool:
    """Say whether the score depends on a positive class other than 1, or else the last."""
    return depends_on_positive(table, learner.scoring) and learner.positive != format1.positive(
        table.classes or (), learner.scoring
    )


def _format1_settings(scorer: Scorer, learner: Learner) -> dict[str, Any] | None:
    """Return the settings as format 1 described them, unless it scored by other rules."""
    table, protocol = scorer.table, scorer.protocol
    try:
        earlier = learner_of_format1(table, learner, is_built_in(protocol.model))
        described = {"estimator": describe(learner.estimator), "scoring": describe(learner.scoring)}
    except (RecursionError, ValueError):
        # Format 1 failed on such code too.
        return None
    now, then = learner.preparation, earlier.preparation
    # A scaler's last bit depends on the order of its input in memory, and kNN's ties on that.
    nested = list(parts(learner.estimator))
    flips_ties = all(any(hasattr(p, name) for p in nested) for name in ("with_mean", "n_neighbors"))
    is_changed = (
        (now.filled, now.one_hot) != (then.filled, then.one_hot)
        or _scaling_order_matters(table, learner)
        or (flips_ties and earlier.on_matrix and not now.as_array)
        or has_wide_integer_knn(learner)
    )
    if _has_other_positive(table, learner) or (is_changed and protocol.rules > 1):
        return None
    return described | {"runs": scorer.n_runs, "scale": then.scale, "fill": bool(then.filled)}


def _label(scorer: Scorer, learner: Learner, scoring: str, shown: dict[str, Any]) -> str:
    """Name the model and what sets its protocol apart, without any class's label."""
    protocol, table, runs = scorer.protocol, scorer.table, scorer.n_runs
    words = [model_name(protocol.model)]
    for name, value in sorted(protocol.params.items()):
        words.append(f"{name}={value if name in shown else 'custom'}"[:40])
    has_folds = scoring not in CRITERIA
    is_least_squares = table.classes is None and words[0] == "lr"
    traits = {
        "scaled": protocol.scale,
        scoring: scoring not in ("accuracy", "r2"),
        f"positive{learner.positive}": _has_other_positive(table, learner),
        f"folds{protocol.folds}" if isinstance(protocol.folds, int) else "ownfolds": (
            protocol.folds != DEFAULT_FOLDS and has_folds
        ),
        f"seed{protocol.seed}": protocol.seed is not None and has_folds,
        f"runs{runs}": runs != DEFAULT_RUNS.get(words[0], 1),
        "keep": protocol.keep,
        "bundled": protocol.bundles,
        "rules1": protocol.rules == 1
        and (_scaling_order_matters(table, learner) or is_least_squares),
    }
    return "-".join(words + [word for word, applies in traits.items() if applies])


def environment() -> str:
    """Name what a score may depend on besides its request."""
    import sklearn

    return f"scikit-learn {sklearn.__version__}, {platform.system()} {platform.machine()}"


@cache
def libraries() -> str:
    names = ("fsl-duck", "numpy", "scipy", "numba", "pandas", "duckdb")
    versions = (f"{name} {metadata.version(name)}" for name in names)
    return ", ".join([f"Python {platform.python_version()}", *versions])
