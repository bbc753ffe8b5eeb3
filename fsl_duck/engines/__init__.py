"""Engines: scikit-learn's predictions for many subsets of one fold, with the work shared.

An engine is a module with the two functions of `Engine`. It answers only where its answer must
equal scikit-learn's on one thread, and marks the other subsets as not proven.
"""

import importlib
from typing import Any, NamedTuple, Protocol, cast

import numpy as np

from fsl_duck.data.encoding import Fold

HITS, PREDICTED = 0, 1

_MODULES = {
    "GaussianNB": "nb",
    "KNeighborsClassifier": "knn",
    "DecisionTreeClassifier": "trees.dt",
    "RandomForestClassifier": "trees.rf",
    "SVC": "svc",
    "LogisticRegression": "lr",
}


class Tallies(NamedTuple):
    """What the fits of one fold predicted, counted by class.

    `counts[subset, run, HITS, c]` is the number of test rows of class c predicted as c, and
    `counts[subset, run, PREDICTED, c]` the number of all test rows predicted as c (int32).
    Where `proven[subset]` is false the counts mean nothing, and the caller fits scikit-learn.
    `unconverged` counts the proven fits whose solver stopped at its iteration limit.
    """

    counts: np.ndarray
    proven: np.ndarray
    unconverged: int = 0


class Engine(Protocol):
    def covers(self, estimator: Any, fold: Fold) -> bool:
        """Say whether the engine reproduces this estimator's parameters on this fold."""

    def tally(self, estimator: Any, fold: Fold, masks: np.ndarray, seeds: np.ndarray) -> Tallies:
        """Tally each of the int64 `masks` once for each `random_state` in `seeds`.

        Masks are distinct, come in any order, use up to 62 bits, and select at least one column.
        Enumeration sends runs of consecutive masks. No result depends on the other masks.
        """


def engine_for(estimator: Any, fold: Fold) -> Engine | None:
    """Return the engine that covers an estimator. Only that engine is imported and compiled."""
    kind = type(estimator)
    if not kind.__module__.startswith("sklearn.") or kind.__name__ not in _MODULES:
        return None
    engine = cast(Engine, importlib.import_module(f"{__name__}.{_MODULES[kind.__name__]}"))
    return engine if engine.covers(estimator, fold) else None


def only_changes(estimator: Any, *names: str) -> bool:
    """Say whether every parameter but those named has scikit-learn's default."""
    defaults = type(estimator)().get_params()
    return all(
        name in names or repr(value) == repr(defaults[name])
        for name, value in estimator.get_params(deep=False).items()
    )


def count_predictions(fold: Fold, predictions: np.ndarray) -> np.ndarray:
    """Turn labels of shape (..., test rows) into counts of shape (..., 2, classes)."""
    rows = predictions.reshape(-1, fold.y_test.size)
    outcome = (rows != fold.y_test) + 2 * np.arange(len(rows))[:, None]
    cells = (outcome * fold.n_classes + rows).ravel()
    counts = np.bincount(cells, minlength=len(rows) * 2 * fold.n_classes).astype(np.int32)
    # The second row holds the misses so far; predictions are hits plus misses.
    return counts.reshape(*predictions.shape[:-1], 2, fold.n_classes).cumsum(-2, dtype=np.int32)
