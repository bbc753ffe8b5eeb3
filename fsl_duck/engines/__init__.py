"""Engines: scikit-learn's predictions for many subsets of one fold, with the work shared.

An engine is a module with the two functions of `Engine`. It answers only where its answer must
equal scikit-learn's on one thread, and marks the other subsets as not proven.
"""

import importlib
from typing import Any, NamedTuple, Protocol, cast

import numpy as np

from fsl_duck.data.encoding import ALWAYS, Fold
from fsl_duck.metrics import HITS as HITS
from fsl_duck.metrics import PREDICTED as PREDICTED
from fsl_duck.metrics import Metric, score_counts
from fsl_duck.subsets import Batch, Subsets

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


class Kernels(Protocol):
    def covers(self, estimator: Any, fold: Fold) -> bool:
        """Say whether the engine reproduces this estimator's parameters on this fold."""

    def tally(self, estimator: Any, fold: Fold, masks: np.ndarray, seeds: np.ndarray) -> Tallies:
        """Tally each of the int64 `masks` once for each `random_state` in `seeds`.

        Masks are distinct, come in any order, use up to 62 bits, and select at least one column.
        Enumeration sends runs of consecutive masks. No result depends on the other masks.
        """


def engine_for(estimator: Any, fold: Fold) -> Kernels | None:
    """Return the engine that covers an estimator. Only that engine is imported and compiled."""
    kind = type(estimator)
    if not kind.__module__.startswith("sklearn.") or kind.__name__ not in _MODULES:
        return None
    engine = cast(Kernels, importlib.import_module(f"{__name__}.{_MODULES[kind.__name__]}"))
    return engine if engine.covers(estimator, fold) else None


class Uncovered(Exception):
    """No engine serves a request. The message says why, and what would bring one back."""


class Scores(NamedTuple):
    """`scores[subset, run]` on one fold. Where `proven[subset]` is false, they mean nothing."""

    scores: np.ndarray
    proven: np.ndarray
    unconverged: int = 0


class Engine:
    """An estimator and a metric, prepared for one fold. `chunk` subsets a call share work best."""

    def __init__(
        self, kernels: Kernels, estimator: Any, fold: Fold, metric: Metric, seeds: np.ndarray
    ) -> None:
        self.kernels, self.estimator, self.fold = kernels, estimator, fold
        self.metric, self.seeds = metric, seeds
        self.name = getattr(kernels, "__name__", "").rpartition(".")[2]
        self.chunk = getattr(kernels, "CHUNK", 1)

    def evaluate(self, subsets: Subsets) -> Scores:
        scores = np.empty((len(subsets), self.seeds.size))
        proven, unconverged = np.empty(len(subsets), bool), 0
        for batch in subsets.batches():
            fold = fold_of(self.fold, batch, subsets.n_features)
            tallies = self.kernels.tally(self.estimator, fold, batch.masks, self.seeds)
            scores[batch.places] = score_counts(self.metric, tallies.counts, fold.y_test)
            proven[batch.places] = tallies.proven
            unconverged += tallies.unconverged
        return Scores(scores, proven, unconverged)


def prepare(estimator: Any, fold: Fold, metric: Metric | None, seeds: np.ndarray) -> Engine:
    """Return the engine for a fold whose `column_bits` are features, or raise `Uncovered`."""
    if metric is None:
        raise Uncovered("No engine computes this score.")
    if fold.w_train is not None or np.isnan(fold.x_train).any() or np.isnan(fold.x_test).any():
        raise Uncovered("No engine takes weights or missing cells.")
    kernels = engine_for(estimator, fold)
    if kernels is None:
        raise Uncovered(f"No engine covers {type(estimator).__name__} with these parameters.")
    return Engine(kernels, estimator, fold, metric, seeds)


def fold_of(fold: Fold, batch: Batch, n_features: int) -> Fold:
    """Return the columns of a batch, with its bits as their `column_bits`."""
    if batch.varying.size == n_features:
        return fold
    unused = ALWAYS - 1
    # ALWAYS looks up the last entry.
    bit_of = np.append(np.full(n_features, unused), ALWAYS)
    bit_of[batch.shared], bit_of[batch.varying] = ALWAYS, np.arange(batch.varying.size)
    bits = bit_of[fold.column_bits]
    columns = np.flatnonzero(bits != unused)
    return fold._replace(
        x_train=fold.x_train.take(columns, axis=1),
        x_test=fold.x_test.take(columns, axis=1),
        column_bits=bits[columns],
    )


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
