"""The engine for `SVC` with an RBF kernel: libsvm's fit, bit for bit, in vector instructions."""

import functools
from typing import Any

import numpy as np
from sklearn.svm import SVC
from sklearn.utils.class_weight import compute_class_weight

from fsl_duck.data.encoding import Fold
from fsl_duck.engines import Tallies, only_changes
from fsl_duck.engines.one_by_one import is_between, is_ordinary, tally_each
from fsl_duck.engines.svc.kernel import Cache
from fsl_duck.engines.svc.machine import (
    BLOCK,
    Machine,
    Workspace,
    fit_and_predict,
    take_columns,
)
from fsl_duck.engines.svc.solver import SHRINK_PERIOD, Dual
from fsl_duck.simd.layout import aligned, padded

CACHE_CELLS = 2**26
_MOST_CLASSES = 256
_MOST_WEIGHTS = 2**25


def covers(estimator: Any, fold: Fold) -> bool:
    n_classes = np.unique(fold.y_train).size
    return (
        only_changes(estimator, "C", "gamma", "tol", "class_weight", "cache_size", "random_state")
        and is_between(estimator.C, 1e-12, 1e12)
        and is_between(estimator.tol, 1e-12, 1e12)
        and is_between(estimator.cache_size, 1e-12, 1e12)
        and (estimator.gamma in ("scale", "auto") or is_between(estimator.gamma, 1e-100, 1e100))
        and estimator.class_weight in (None, "balanced")
        and n_classes <= _MOST_CLASSES
        and n_classes * fold.y_train.size <= _MOST_WEIGHTS
        and is_ordinary(fold)
        and rounds_like_libsvm()
    )


def tally(estimator: Any, fold: Fold, masks: np.ndarray, seeds: np.ndarray) -> Tallies:
    return tally_each(Fitter(estimator, fold).predict, fold, masks, seeds.size)


class Fitter:
    """Fits subsets of one fold, one after another. `work.machine` holds the latest fit."""

    def __init__(self, estimator: Any, fold: Fold) -> None:
        self.fold = fold
        self.gamma = estimator.gamma
        self.work = _workspace(estimator, fold)

    def predict(self, columns: np.ndarray, winners: np.ndarray) -> bool:
        """Write each test row's index among the training classes, or return False to defer."""
        x_train, x_test = _taken(self.fold.x_train, columns), _taken(self.fold.x_test, columns)
        gamma = self._gamma(x_train)
        # Within this range no square that matters overflows or underflows.
        return 1e-200 < gamma < 1e200 and fit_and_predict(
            self.work, x_train, x_test, gamma, winners
        )

    def _gamma(self, x: np.ndarray) -> float:
        if self.gamma == "scale":
            variance = _variance(x.reshape(-1))
            return 1 / (x.shape[1] * variance) if variance != 0 else 1.0
        return 1 / x.shape[1] if self.gamma == "auto" else float(self.gamma)


def _taken(matrix: np.ndarray, columns: np.ndarray) -> np.ndarray:
    taken = np.empty((len(matrix), columns.size))
    take_columns(matrix, columns, taken)
    return taken


def _variance(values: np.ndarray) -> float:
    """Return `values.var()` by the same sums, without its overhead."""
    deviations = values - float(np.add.reduce(values)) / values.size
    deviations *= deviations
    return float(np.add.reduce(deviations)) / values.size


def _to_whole_lanes(rows: np.ndarray) -> np.ndarray:
    return rows.take(np.arange(padded(rows.size)), mode="clip")


def _workspace(estimator: Any, fold: Fold) -> Workspace:
    classes, sizes = np.unique(fold.y_train, return_counts=True)
    members = [np.flatnonzero(fold.y_train == label) for label in classes]
    costs = np.full(sizes.size, float(estimator.C))
    if estimator.class_weight is not None:
        costs *= compute_class_weight("balanced", classes=classes, y=fold.y_train)
    widths = np.array([padded(size) for size in sizes])
    n_rows, n_classes = int(widths.sum()), sizes.size
    n_tests, n_columns = padded(fold.y_test.size), fold.x_test.shape[1]
    longest = int(np.sort(widths)[-2:].sum())
    pairs = np.zeros((n_classes, n_classes), dtype=np.int64)
    n_pairs = n_classes * (n_classes - 1) // 2
    pairs[np.triu_indices(n_classes, 1)] = np.arange(n_pairs)
    return Workspace(
        starts=np.append(0, widths.cumsum()),
        sizes=sizes,
        costs=costs,
        tolerance=float(estimator.tol),
        cache=Cache(
            pool=aligned(min(n_rows**2, CACHE_CELLS) + 4 * longest, dtype=np.float32),
            found=np.zeros((n_rows, n_classes), dtype=np.int32),
            reserved=2 * longest,
            used=np.zeros(1, dtype=np.int64),
            line=aligned(max(n_rows, BLOCK)),
            factors=np.zeros(n_columns),
            offsets=np.zeros(n_columns, dtype=np.int64),
        ),
        train_order=np.concatenate([_to_whole_lanes(rows) for rows in members]),
        test_order=_to_whole_lanes(np.arange(fold.y_test.size)),
        train_lanes=aligned((n_columns + 1, n_rows)),
        test_lanes=aligned((n_columns + 1, n_tests)),
        dual=Dual(
            place=np.zeros(longest, dtype=np.int64),
            weight=aligned(longest),
            residual=aligned(longest),
            no_rise=aligned(longest),
            no_fall=aligned(longest),
            capped=aligned(longest),
            pending=np.zeros((2 * SHRINK_PERIOD + 1, 2)),
        ),
        machine=Machine(
            pairs=pairs + pairs.T,
            weights=np.zeros((n_rows, n_classes)),
            intercepts=np.zeros(n_pairs),
            masses=np.zeros(n_pairs),
            decisions=aligned((n_pairs, BLOCK)),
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
