"""The safe defaults of the command line and `Warehouse`: what a user left open, decided."""

from dataclasses import replace
from typing import Any

import numpy as np

from fsl_duck.data.table import Table
from fsl_duck.errors import FslDuckError
from fsl_duck.scoring import order
from fsl_duck.scoring.labels import ClassAt
from fsl_duck.scoring.models import is_cfs, make_estimator, model_name
from fsl_duck.scoring.protocol import Protocol
from fsl_duck.scoring.scores import CRITERIA, depends_on_positive, positive_of, scoring_of
from fsl_duck.scoring.weights import takes_weights

# From this share of one class on, always predicting it is hard to beat in accuracy.
DOMINANT_SHARE = 0.8


def default_models(table: Table, scoring: Any = None) -> list[tuple[str, dict[str, Any]]]:
    """Return the models to try when none is named, each with the protocol fields that it sets."""
    if scoring in CRITERIA:
        return [("lr", {})]
    plain = ["knn", "dt"] if table.classes is None else ["knn", "nb", "dt"]
    models: list[tuple[str, dict[str, Any]]] = [(name, {}) for name in plain]
    if not table.is_numeric.any():
        return [*models, ("lr", {})]
    return [*models, ("lr", {"scale": True}), ("knn", {"scale": True})]


def settle(table: Table, protocol: Protocol) -> tuple[Protocol, list[str]]:
    """Return the protocol with the defaults applied, and a line for each decision.

    Where no default is safe, the error names the options that decide. A settled protocol, and
    one rebuilt from a stored landscape, come through unchanged.
    """
    if is_cfs(protocol.model):
        return protocol, []
    notes: list[str] = []
    # The checks that the scorer will make anyway come before any question.
    scoring_of(table, protocol)
    estimator = make_estimator(protocol.model, protocol.params, table.classes is None)
    if protocol.scoring not in CRITERIA:
        protocol = _settle_order(table, protocol, notes)
    if protocol.scoring is None and protocol.rules > 1:
        protocol = _settle_score(table, protocol, estimator, notes)
    positive = positive_of(table, protocol)
    if protocol.positive is None and depends_on_positive(table, protocol.scoring):
        assert table.classes is not None and positive is not None
        notes.append(
            f"The positive class is {table.classes[positive]!r}; --positive names another."
        )
        protocol = replace(protocol, positive=ClassAt(positive))
    if table.weights is not None and not takes_weights(estimator):
        notes.append(
            f"{model_name(protocol.model)} takes no weights: it is fitted without them, "
            "and scored with them."
        )
    return protocol, notes


def _settle_order(table: Table, protocol: Protocol, notes: list[str]) -> Protocol:
    is_shuffled = protocol.seed is not None
    if is_shuffled and protocol.shuffle is False:
        raise FslDuckError("--seed shuffles the rows, and --no-shuffle forbids it. Leave one out.")
    if table.time is not None:
        if is_shuffled:
            raise FslDuckError(
                "--time tests on later rows, so they cannot be shuffled. "
                "Leave out --shuffle and --seed, or --time."
            )
        notes.append(f"Each fold tests on rows later in {table.time_name!r} than it trains on.")
        return protocol
    # Folds of subjects do not follow the rows.
    if protocol.shuffle is not None or protocol.rules == 1 or table.groups is not None:
        return protocol
    if is_shuffled:
        if not _order_clue(table) and (name := order.drifting_feature(table)):
            notes.append(
                f"{name!r} and the target drift from row to row. If that is time, shuffled folds "
                "flatter the scores: use --time COL in place of --seed."
            )
        return protocol
    if order.is_sorted_by_target(table):
        which = "folds" if isinstance(protocol.folds, int) else "inner folds"
        notes.append(
            f"The rows are sorted by the target, so the {which} are shuffled with seed 0; "
            "--no-shuffle keeps the order."
        )
        return replace(protocol, shuffle=True)
    if isinstance(protocol.folds, int) and (clue := _order_clue(table)):
        raise FslDuckError(
            f"The rows are {clue}, so folds in that order would differ from one another. If it is "
            "the order of time, name its column with --time COL. If they are merely sorted, use "
            "--shuffle. --no-shuffle keeps the folds in this order."
        )
    return protocol


def _order_clue(table: Table) -> str | None:
    if name := order.sorting_feature(table):
        return f"sorted by {name!r}"
    return "nearly sorted by the target" if order.is_nearly_sorted_by_target(table) else None


def _settle_score(table: Table, protocol: Protocol, estimator: Any, notes: list[str]) -> Protocol:
    if (
        table.classes is None
        or (share := np.bincount(table.y).max() / table.n_rows) < DOMINANT_SHARE
    ):
        return protocol
    can_rank = hasattr(estimator, "decision_function") or hasattr(estimator, "predict_proba")
    use_auc = len(table.classes) == 2 and can_rank and _has_both_classes(table, protocol)
    scoring = "roc_auc" if use_auc else "balanced_accuracy"
    notes.append(
        f"One class has {share:.0%} of the rows, so the score is {scoring}; "
        "--scoring names another."
    )
    return replace(protocol, scoring=scoring)


def _has_both_classes(table: Table, protocol: Protocol, nested: bool = True) -> bool:
    """Say whether the AUC is defined on every fold, and on the folds within each."""
    for train, test in protocol.splits(table):
        if np.ptp(table.y[train]) == 0 or np.ptp(table.y[test]) == 0:
            return False
        try:
            if nested and not _has_both_classes(table.take_rows(train), protocol.inner(), False):
                return False
        except FslDuckError:
            # Too few rows for inner folds: no score has a nested estimate.
            nested = False
    return True
