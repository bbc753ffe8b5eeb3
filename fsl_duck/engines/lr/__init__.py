"""The engine for `LogisticRegression` with L-BFGS.

A fast replay answers where rounding cannot have mattered. The other fits repeat scikit-learn's
every rounding, which is slower.
"""

import math
from typing import Any

import numpy as np

from fsl_duck.data.encoding import Fold
from fsl_duck.engines import Tallies, only_changes
from fsl_duck.engines.lr.exact import (
    Settings,
    exact_scores,
    fit_exactly,
    opening_slopes,
    rounds_like_scikit_learn,
)
from fsl_duck.engines.lr.loss import Problem, in_blocks
from fsl_duck.engines.lr.replay import NOISE, Task, replay
from fsl_duck.engines.one_by_one import is_between, is_ordinary, tally_each
from fsl_duck.simd.lanes import WIDTH
from fsl_duck.simd.layout import aligned

_MOST_GAPS = 2**13
_PATIENCE = 4


def covers(estimator: Any, fold: Fold) -> bool:
    return (
        only_changes(estimator, "C", "tol", "max_iter", "random_state")
        and is_between(estimator.C, 1e-12, math.inf)
        and is_between(estimator.tol, 0, 1e12)
        and isinstance(estimator.max_iter, int)
        and is_between(estimator.max_iter, 1, 2**31)
        and is_ordinary(fold)
        and rounds_like_scikit_learn()
    )


def tally(estimator: Any, fold: Fold, masks: np.ndarray, seeds: np.ndarray) -> Tallies:
    fitter = Fitter(estimator, fold)
    tallies = tally_each(fitter.predict, fold, masks, seeds.size)
    return tallies._replace(unconverged=fitter.unconverged * seeds.size)


class Fitter:
    """Fits subsets of one fold, one after another."""

    def __init__(self, estimator: Any, fold: Fold) -> None:
        self.fold = fold
        classes, self.y = np.unique(fold.y_train, return_inverse=True)
        self.n_classes = classes.size
        penalty = 1 / (estimator.C * self.y.size)
        self.settings = Settings(penalty, float(estimator.tol), int(estimator.max_iter))
        self.task = _task(fold, self.y, self.n_classes, self.settings)
        self.unconverged = 0
        self.misses = 0

    def predict(self, columns: np.ndarray, winners: np.ndarray) -> bool:
        """Write each test row's index among the training classes, or return False to defer."""
        # On badly scaled data nearly every replay fails, so a run of misses makes them rarer.
        worth_trying = self.misses < _PATIENCE or self.misses % _PATIENCE == 0
        if worth_trying and replay(self.task, columns, winners):
            self.misses = 0
            return True
        self.misses += 1
        return self._predict_exactly(columns, winners)

    def _predict_exactly(self, columns: np.ndarray, winners: np.ndarray) -> bool:
        x = self.fold.x_train.take(columns, axis=1)
        table, unconverged = fit_exactly(x, self.y, self.n_classes, self.settings)
        if table is None:
            return False
        self.unconverged += unconverged
        scores = exact_scores(self.fold.x_test.take(columns, axis=1), table)
        winners[:] = scores[:, 0] > 0 if self.n_classes == 2 else scores.argmax(axis=1)
        return True


def _task(fold: Fold, y: np.ndarray, n_classes: int, settings: Settings) -> Task:
    blocks, (tests,) = in_blocks(fold.x_train), in_blocks(fold.x_test, len(fold.x_test))
    n_blocks, _, width = blocks.shape
    score_rows = np.pad(1 - y if n_classes == 2 else y, (0, n_blocks * width - y.size))
    labels = score_rows.reshape(n_blocks, width) * width + np.arange(width)
    scores = aligned((n_classes, width))
    # The rounding in a sum taken row by row, as for the intercepts, grows with the rows.
    intercept_magnitude = 1 + y.size * 2.0**-55 / NOISE
    with np.errstate(over="ignore"):
        magnitudes = np.append(np.abs(fold.x_train).mean(axis=0), intercept_magnitude)
    return Task(
        Problem(blocks, labels.astype(np.uint32), y.size, settings.penalty, scores, aligned(WIDTH)),
        settings.tolerance,
        settings.max_iter,
        magnitudes,
        opening_slopes(y, n_classes),
        tests,
        gaps=np.empty((3, _MOST_GAPS)),
        test_scores=aligned((3, n_classes, tests.shape[1])),
    )
