"""The engine for `SVC` with an RBF kernel: libsvm's fit, bit for bit, in vector instructions."""

import functools
from typing import Any

import numpy as np
from sklearn.svm import SVC
from sklearn.utils.class_weight import compute_class_weight

from fsl_duck.data.encoding import Fold
from fsl_duck.scoring.engines import Tallies, count_predictions, only_changes
from fsl_duck.scoring.engines.svc_lanes import padded
from fsl_duck.scoring.engines.svc_machine import BLOCK, Machine, Workspace, fit_and_predict
from fsl_duck.scoring.engines.svc_solver import SHRINK_PERIOD, Dual

CACHE_CELLS = 2**26
_MOST_CLASSES = 256
_MOST_WEIGHTS = 2**25


def is_between(value: Any, low: float, high: float) -> bool:
    """Say whether a parameter is a plain number in a closed range."""
    return isinstance(value, int | float) and low <= value <= high


def covers(estimator: Any, fold: Fold) -> bool:
    n_classes = np.unique(fold.y_train).size
    return (
        only_changes(estimator, "C", "gamma", "tol", "class_weight", "cache_size", "random_state")
        and is_between(estimator.C, 1e-12, 1e12)
        and is_between(estimator.tol, 1e-12, 1e12)
        and is_between(estimator.cache_size, 1e-12, 1e12)
        and (estimator.gamma in ("scale", "auto") or is_between(estimator.gamma, 1e-100, 1e100))
        and estimator.class_weight in (None, "balanced")
        and 2 <= n_classes <= _MOST_CLASSES
        and n_classes * fold.y_train.size <= _MOST_WEIGHTS
        and fold.y_test.size > 0
        and bool(np.isfinite(fold.x_train).all() and np.isfinite(fold.x_test).all())
        and rounds_like_libsvm()
    )


def tally(estimator: Any, fold: Fold, masks: np.ndarray, seeds: np.ndarray) -> Tallies:
    fitter = Fitter(estimator, fold)
    counts = np.zeros((masks.size, 1, 2, fold.n_classes), dtype=np.int32)
    proven = np.zeros(masks.size, dtype=bool)
    batch = max(1, 2**18 // fold.y_test.size)
    for start in range(0, masks.size, batch):
        winners = np.zeros((masks[start : start + batch].size, fold.y_test.size), dtype=np.int64)
        with np.errstate(all="ignore"):
            for index, row in enumerate(winners, start):
                proven[index] = fitter.predict(fold.columns(masks[index]), row)
        counts[start : start + batch, 0] = count_predictions(fold, fitter.classes[winners])
    return Tallies(counts.repeat(seeds.size, axis=1), proven)


class Fitter:
    """Fits subsets of one fold, one after another. `work.machine` holds the latest fit."""

    def __init__(self, estimator: Any, fold: Fold) -> None:
        self.fold = fold
        self.gamma = estimator.gamma
        self.classes, sizes = np.unique(fold.y_train, return_counts=True)
        members = [np.flatnonzero(fold.y_train == label) for label in self.classes]
        self.train_rows = np.concatenate([_to_whole_lanes(rows) for rows in members])
        self.x_test = fold.x_test[_to_whole_lanes(np.arange(fold.y_test.size))]
        costs = np.full(sizes.size, float(estimator.C))
        if estimator.class_weight is not None:
            costs *= compute_class_weight("balanced", classes=self.classes, y=fold.y_train)
        self.work = _workspace(sizes, costs, float(estimator.tol))

    def predict(self, columns: np.ndarray, winners: np.ndarray) -> bool:
        """Write each test row's index in `classes` to `winners`. False means the fit is deferred."""
        x = self.fold.x_train.take(columns, axis=1)
        gamma = self._gamma(x)
        # Within this range no square that matters overflows or underflows.
        return 1e-200 < gamma < 1e200 and fit_and_predict(
            self.work,
            x.take(self.train_rows, axis=0),
            self.x_test.take(columns, axis=1),
            gamma,
            winners,
        )

    def _gamma(self, x: np.ndarray) -> float:
        if self.gamma == "scale":
            variance = x.var()
            return float(1 / (x.shape[1] * variance)) if variance != 0 else 1.0
        return 1 / x.shape[1] if self.gamma == "auto" else float(self.gamma)


def _to_whole_lanes(rows: np.ndarray) -> np.ndarray:
    return rows.take(np.arange(padded(rows.size)), mode="clip")


def _workspace(sizes: np.ndarray, costs: np.ndarray, tolerance: float) -> Workspace:
    widths = np.array([padded(size) for size in sizes])
    n_rows, n_classes = int(widths.sum()), sizes.size
    longest = int(np.sort(widths)[-2:].sum())
    pairs = np.zeros((n_classes, n_classes), dtype=np.int64)
    n_pairs = n_classes * (n_classes - 1) // 2
    pairs[np.triu_indices(n_classes, 1)] = np.arange(n_pairs)
    return Workspace(
        starts=np.append(0, widths.cumsum()),
        sizes=sizes,
        costs=costs,
        tolerance=tolerance,
        pool=np.empty(min(n_rows**2, CACHE_CELLS) + 4 * longest, dtype=np.float32),
        cached=np.zeros((n_rows, n_classes), dtype=np.int32),
        reserved=2 * longest,
        line=np.zeros(max(longest, BLOCK)),
        dual=Dual(
            np.zeros(longest, dtype=np.int64),
            *np.zeros((5, longest)),
            pending=np.zeros((2 * SHRINK_PERIOD + 1, 2)),
        ),
        machine=Machine(
            pairs=pairs + pairs.T,
            weights=np.zeros((n_rows, n_classes)),
            intercepts=np.zeros(n_pairs),
            masses=np.zeros(n_pairs),
            decisions=np.zeros((n_pairs, BLOCK)),
            votes=np.zeros((n_classes, BLOCK), dtype=np.int32),
        ),
    )


@functools.cache
def rounds_like_libsvm() -> bool:
    """Say whether the installed libsvm gives our intercepts to the last bit on a trial fit.

    A build that fuses multiplications with additions takes other iterates, and fails this.
    """
    x, y = np.random.default_rng(0).normal(size=(60, 3)), np.arange(60) % 4
    estimator = SVC(C=30.0)
    fitter = Fitter(estimator, Fold(x, y, x, y, np.arange(3), 4))
    fitter.predict(np.arange(3), np.zeros_like(y))
    return np.array_equal(fitter.work.machine.intercepts, estimator.fit(x, y).intercept_)
