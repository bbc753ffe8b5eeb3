"""scikit-learn's logistic regression to the last bit, without its overhead.

A fit that rounding can change must repeat every rounding. So this drives scipy's own L-BFGS-B
routine, leaves the matrix products and pairwise sums to NumPy, and does the rest in scikit-learn's
order with the same `exp` and `log`.
"""

import functools
import math
import warnings
from typing import NamedTuple

import numpy as np
from numba import njit
from sklearn.linear_model import LogisticRegression

from fsl_duck.scoring.engines.lr_replay import LEAST_PROGRESS, MEMORY

_NEW_POINT, _EVALUATE = 1, 3
_MOST_TRIALS, _MOST_EVALUATIONS = 50, 15000


class Settings(NamedTuple):
    """The weight of the L2 penalty against the mean loss, and when to stop."""

    penalty: float
    tolerance: float
    max_iter: int


@njit(cache=True, nogil=True, error_model="numpy")
def _binary_terms(scores: np.ndarray, intercept: float, y: np.ndarray, losses: np.ndarray) -> None:
    """Write each row's loss, and replace its score by its share of the gradient."""
    for row in range(y.size):
        score, label = scores[row] + intercept, float(y[row])
        # The form of the formula changes with the score, so that nothing overflows.
        if score <= -2:
            odds = math.exp(score)
            losses[row] = (odds if score <= -37 else math.log1p(odds)) - label * score
            miss = -1.0 if label else odds
        else:
            odds = math.exp(-score)
            losses[row] = (odds if score > 18 else math.log1p(odds)) + (1 - label) * score
            miss = -odds if label else 1.0
        scores[row] = miss / (1 + odds) / y.size


@njit(cache=True, nogil=True, error_model="numpy")
def _multinomial_terms(
    scores: np.ndarray, intercepts: np.ndarray, y: np.ndarray, losses: np.ndarray, sums: np.ndarray
) -> None:
    """Do as `_binary_terms` does for many classes, and write the intercepts' gradient to `sums`."""
    n_rows, n_classes = scores.shape
    sums[:] = 0.0
    for row in range(n_rows):
        top = -np.inf
        for label in range(n_classes):
            scores[row, label] += intercepts[label]
            top = max(top, scores[row, label])
        right, summed = scores[row, y[row]], 0.0
        for label in range(n_classes):
            scores[row, label] = math.exp(scores[row, label] - top)
            summed += scores[row, label]
        losses[row] = math.log(summed) + top - right
        for label in range(n_classes):
            scores[row, label] = (scores[row, label] / summed - (label == y[row])) / n_rows
            sums[label] += scores[row, label]


class _Objective:
    """The loss at `point`, which holds the weights column by column and then the intercepts."""

    def __init__(self, x: np.ndarray, y: np.ndarray, n_classes: int, penalty: float) -> None:
        self.x, self.y, self.penalty = x, y, penalty
        self.binary = n_classes == 2
        outputs = () if self.binary else (n_classes,)
        self.table = np.zeros((x.shape[1] + 1, *outputs))
        self.slopes = np.zeros_like(self.table)
        self.point, self.gradient = self.table.reshape(-1), self.slopes.reshape(-1)
        self.weights, self.weight_slopes = self.table[:-1], self.slopes[:-1]
        self.flat_weights = self.weights.reshape(-1)
        self.scores, self.losses = np.empty((y.size, *outputs)), np.empty(y.size)

    def evaluate(self) -> float:
        """Return the loss, and write `gradient`."""
        scores = np.matmul(self.x, self.weights, self.scores)
        if self.binary:
            _binary_terms(scores, self.table[-1], self.y, self.losses)
            self.slopes[-1] = np.add.reduce(scores)
            fit = self.x.T @ scores
        else:
            _multinomial_terms(scores, self.table[-1], self.y, self.losses, self.slopes[-1])
            fit = (scores.T @ self.x).T
        np.add(fit, self.penalty * self.weights, self.weight_slopes)
        norm = self.flat_weights.dot(self.flat_weights)
        return np.add.reduce(self.losses) / self.y.size + 0.5 * self.penalty * norm


def fit_exactly(
    x: np.ndarray, y: np.ndarray, n_classes: int, settings: Settings
) -> tuple[np.ndarray | None, bool]:
    """Return a row of weights for each column, then the intercepts, and whether `max_iter` hit.

    The weights are None where the loss overflows or scipy's limit on evaluations would matter.
    """
    from scipy.optimize._lbfgsb import setulb

    objective = _Objective(x, y, n_classes, settings.penalty)
    size = objective.point.size
    bounds = np.zeros(size), np.zeros(size), np.zeros(size, np.int32)
    task, line_task, flags, integers = (np.zeros(count, np.int32) for count in (2, 2, 4, 44))
    state = (
        objective.gradient,
        LEAST_PROGRESS / np.finfo(float).eps,
        settings.tolerance,
        np.zeros((2 * MEMORY + 5) * size + (11 * MEMORY + 8) * MEMORY),
        np.zeros(3 * size, np.int32),
        *(task, flags, integers, np.zeros(29), _MOST_TRIALS, line_task),
    )
    loss, n_moves = 0.0, 0
    for _ in range(_MOST_EVALUATIONS):
        setulb(MEMORY, objective.point, *bounds, loss, *state)
        request = task.item(0)
        if request == _EVALUATE:
            loss = objective.evaluate()
            if not math.isfinite(loss):
                break
        else:
            n_moves += request == _NEW_POINT
            if request != _NEW_POINT or n_moves == settings.max_iter:
                return objective.table, n_moves == settings.max_iter
    return None, False


def exact_scores(x: np.ndarray, table: np.ndarray) -> np.ndarray:
    """Return `decision_function` for the weights of `fit_exactly`, with a column for each score."""
    table = table.reshape(len(table), -1)
    return x @ table[:-1] + table[-1]


@functools.cache
def rounds_like_scikit_learn() -> bool:
    """Say whether trial fits, scaled badly enough to magnify any rounding, match to the last bit.

    They would not if scipy's private routine or scikit-learn's arithmetic changed.
    """
    x = np.random.default_rng(0).normal(size=(150, 5)) * 4.0 ** np.arange(5)
    for n_classes in (2, 3):
        y = np.argsort(np.argsort(x[:, 2] + x[:, 3])) * n_classes // len(x)
        with warnings.catch_warnings(action="ignore"):
            expected = LogisticRegression(max_iter=30).fit(x, y).decision_function(x)
        try:
            table, _ = fit_exactly(x, y, n_classes, Settings(1 / len(x), 1e-4, 30))
        except (ImportError, TypeError, ValueError):
            return False
        if table is None or not np.array_equal(exact_scores(x, table).squeeze(), expected):
            return False
    return True
