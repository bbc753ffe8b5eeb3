"""scikit-learn's logistic regression to the last bit, without its overhead.

A fit that rounding can change must repeat every rounding. So this drives scipy's own L-BFGS-B
routine, leaves the matrix products and pairwise sums to NumPy, and does the rest in scikit-learn's
order with the same `exp` and `log`.
"""

import functools
import math
import warnings
from collections.abc import Iterator
from itertools import product
from typing import Literal, NamedTuple

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.utils.extmath import squared_norm

from fsl_duck.engines.lr.pointwise import Pointwise
from fsl_duck.engines.lr.replay import LEAST_PROGRESS, MEMORY

_NEW_POINT, _EVALUATE = 1, 3
_MOST_TRIALS, _MOST_EVALUATIONS = 50, 15000


class Settings(NamedTuple):
    """The weight of the L2 penalty against the mean loss, when to stop, and the rows' weights.

    From version 1.10 on, scikit-learn `centers` the intercepts of more than two classes.
    """

    penalty: float
    tolerance: float
    max_iter: int
    weights: np.ndarray
    centers: bool


@functools.cache
def norm_order() -> Literal["C", "F"]:
    """Find the order in which scikit-learn sums the squares of weights by (column, class)."""
    trials = np.random.default_rng(0).normal(size=(32, 7, 5))
    return "C" if all(squared_norm(x.T) == x.ravel() @ x.ravel() for x in trials) else "F"


class _Objective:
    """The loss at `point`, which holds the weights column by column and then the intercepts."""

    def __init__(self, x: np.ndarray, y: np.ndarray, n_classes: int, settings: Settings) -> None:
        self.x, self.penalty, self.binary = x, settings.penalty, n_classes == 2
        self.rows = Pointwise(y, settings.weights, n_classes)
        self.table = np.zeros((x.shape[1] + 1, *self.rows.scores.shape[1:]))
        self.slopes = np.zeros_like(self.table)
        self.point, self.gradient = self.table.reshape(-1), self.slopes.reshape(-1)
        self.weights, self.weight_slopes = self.table[:-1], self.slopes[:-1]
        self.norm_order = norm_order()

    def evaluate(self) -> float:
        """Return the loss, and write `gradient`."""
        scores = np.matmul(self.x, self.weights, self.rows.scores)
        loss, self.slopes[-1] = self.rows.evaluate(self.table[-1])
        fit = self.x.T @ scores if self.binary else (scores.T @ self.x).T
        np.add(fit, self.penalty * self.weights, self.weight_slopes)
        flat = self.weights.ravel(self.norm_order)
        norm = flat.dot(flat)
        return loss + 0.5 * self.penalty * norm


def opening_slopes(y: np.ndarray, n_classes: int, settings: Settings) -> np.ndarray:
    """Return the intercepts' gradient where every fit starts, rounded as scikit-learn rounds it."""
    objective = _Objective(np.zeros((y.size, 1)), y, n_classes, settings)
    objective.evaluate()
    return np.atleast_1d(objective.slopes[-1])


def fit_exactly(
    x: np.ndarray, y: np.ndarray, n_classes: int, settings: Settings
) -> tuple[np.ndarray | None, bool]:
    """Return a row of weights for each column, then the intercepts, and whether `max_iter` hit.

    The weights are None where the loss overflows or scipy's limit on evaluations would matter.
    """
    from scipy.optimize._lbfgsb import setulb

    objective = _Objective(x, y, n_classes, settings)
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
                if settings.centers and not objective.binary:
                    objective.table[-1] -= objective.table[-1].mean()
                return objective.table, n_moves == settings.max_iter
    return None, False


def exact_scores(x: np.ndarray, table: np.ndarray) -> np.ndarray:
    """Return `decision_function` for the weights of `fit_exactly`, with a column for each score."""
    table = table.reshape(len(table), -1)
    return x @ table[:-1] + table[-1]


@functools.cache
def centers_intercepts() -> bool | None:
    """Find the `Settings.centers` with which trial fits match scikit-learn's to the last bit.

    None means that neither does, as when scipy's private routine or scikit-learn's arithmetic has
    changed.
    """
    left = {False, True}
    for x, y, weights in _trials():
        model = LogisticRegression(max_iter=8)
        with warnings.catch_warnings(action="ignore"):
            expected = model.fit(x, y, weights).decision_function(x)
        for centers in sorted(left):
            settings = Settings(1 / weights.sum(), 1e-4, 8, weights, centers)
            try:
                table, _ = fit_exactly(x, y, y.max() + 1, settings)
            except (ImportError, TypeError, ValueError):
                return None
            if table is None or not np.array_equal(exact_scores(x, table).squeeze(), expected):
                left.remove(centers)
    return min(left, default=None)


def _trials() -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray]]:
    """Yield rows, labels and weights whose fits show every rounding.

    Bad scaling reaches each form of the loss. The loss's last bit counts only where a line search
    interpolates, and the penalty's only where it outweighs the rows: light rows bring both about.
    """
    rng = np.random.default_rng(0)
    for n_classes, growth, light in product((2, 3, 9), (1.0, 4.0), (False, True)):
        x = rng.normal(size=(151, 5)) * growth ** np.arange(5)
        y = np.argsort(np.argsort(x[:, 2] + x[:, 3])) * n_classes // len(x)
        yield x, y, rng.random(len(x)) / 1000 if light else np.ones(len(x))
