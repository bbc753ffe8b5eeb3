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

from fsl_duck.engines.lr.exp import exponentiate, library_doubt
from fsl_duck.engines.lr.replay import LEAST_PROGRESS, MEMORY
from fsl_duck.simd.compiling import Pointer, inlined, kernel, pointer, span
from fsl_duck.simd.lanes import WIDTH, greater, load, spread, store, where
from fsl_duck.simd.layout import aligned

_TILE = 96
# What is kept beside each row of a tile.
_TOPS, _SUMS, _LABELS, _WEIGHTS = range(4)
_DOUBT = library_doubt()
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


@kernel
def _binary_terms(
    scores: np.ndarray,
    intercept: float,
    rows: tuple[np.ndarray, np.ndarray, float],
    losses: np.ndarray,
) -> None:
    """Write each row's loss, and replace its score by its share of the gradient."""
    y, weights, total = rows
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
        losses[row] *= weights[row]
        scores[row] = miss / (1 + odds) * weights[row] / total


@inlined
def _center(tile: np.ndarray, intercepts: np.ndarray, tops: np.ndarray) -> None:
    """Add the intercepts to each column of scores, and take away its top score."""
    for at in range(0, _TILE, WIDTH):
        top = spread(-np.inf)
        for label in span(0, len(tile)):
            top = greater(top, load(tile, label * _TILE + at) + intercepts[label])
        for label in span(0, len(tile)):
            cell = label * _TILE + at
            store(tile, cell, load(tile, cell) + intercepts[label] - top)
        store(tops, at, top)


@inlined
def _share_out(tile: np.ndarray, margins: np.ndarray, total: float) -> None:
    """Turn each column of exponentials into its row's share of the gradient."""
    for at in range(0, _TILE, WIDTH):
        summed = spread(0.0)
        for label in span(0, len(tile)):
            summed = summed + load(tile, label * _TILE + at)
        store(margins, _SUMS * _TILE + at, summed)
        own, weight = load(margins, _LABELS * _TILE + at), load(margins, _WEIGHTS * _TILE + at)
        for label in span(0, len(tile)):
            chance = load(tile, label * _TILE + at) / summed
            miss = where(own == float(label), chance - 1.0, chance)
            store(tile, label * _TILE + at, miss * weight / total)


@kernel
def _multinomial_terms(
    scores: np.ndarray,
    intercepts: np.ndarray,
    rows: tuple[np.ndarray, np.ndarray, float],
    losses: np.ndarray,
    sums: np.ndarray,
    room: tuple[np.ndarray, np.ndarray, float, np.ndarray],
) -> None:
    """Do as `_binary_terms` does for many classes, and add the intercepts' gradient to `sums`.

    `scores` and `sums` are used up to WIDTH cells past their end.
    """
    tile, margins, doubt, unsure = room
    (y, weights, total), (n_rows, n_classes) = rows, scores.shape
    for start in range(0, n_rows, _TILE):
        block, count = pointer(scores, start * n_classes), min(_TILE, n_rows - start)
        for row in span(0, count):
            label = y[start + row]
            margins[_LABELS, row], margins[_WEIGHTS, row] = label, weights[start + row]
            losses[start + row] = block[row * n_classes + label] + intercepts[label]
        for label in span(0, n_classes):
            _copy(
                pointer(scores, start * n_classes + label),
                n_classes,
                pointer(tile, label * _TILE),
                1,
                count,
            )
        _center(tile, intercepts, margins)
        exponentiate(tile, doubt, unsure)
        _share_out(tile, margins, total)
        for row in span(0, count):
            loss = math.log(margins[_SUMS, row]) + margins[_TOPS, row] - losses[start + row]
            losses[start + row] = loss * margins[_WEIGHTS, row]
        for label in span(0, n_classes):
            _copy(
                pointer(tile, label * _TILE),
                1,
                pointer(scores, start * n_classes + label),
                n_classes,
                count,
            )
        for label in range(0, n_classes, WIDTH):
            summed = load(sums, label)
            for row in span(0, count):
                summed = summed + load(block, row * n_classes + label)
            store(sums, label, summed)


@inlined
def _copy(source: Pointer, step: int, target: Pointer, target_step: int, count: int) -> None:
    for at in range(0, count - 3, 4):
        for lane in range(4):
            target[(at + lane) * target_step] = source[(at + lane) * step]
    for at in span(count & ~3, count):
        target[at * target_step] = source[at * step]


@functools.cache
def norm_order() -> Literal["C", "F"]:
    """Find the order in which scikit-learn sums the squares of weights by (column, class)."""
    trials = np.random.default_rng(0).normal(size=(32, 7, 5))
    return "C" if all(squared_norm(x.T) == x.ravel() @ x.ravel() for x in trials) else "F"


class _Objective:
    """The loss at `point`, which holds the weights column by column and then the intercepts."""

    def __init__(self, x: np.ndarray, y: np.ndarray, n_classes: int, settings: Settings) -> None:
        self.x, self.penalty, self.total = x, settings.penalty, float(settings.weights.sum())
        self.rows = y, settings.weights, self.total
        self.binary = n_classes == 2
        outputs = () if self.binary else (n_classes,)
        self.table = np.zeros((x.shape[1] + 1, *outputs))
        self.slopes = np.zeros_like(self.table)
        self.point, self.gradient = self.table.reshape(-1), self.slopes.reshape(-1)
        self.weights, self.weight_slopes = self.table[:-1], self.slopes[:-1]
        self.norm_order = norm_order()
        cells = np.zeros(y.size * self.table[0].size + WIDTH)
        self.scores, self.losses = cells[:-WIDTH].reshape(y.size, *outputs), np.empty(y.size)
        unsure = np.empty(n_classes * _TILE, dtype=np.uint32)
        self.room = aligned((n_classes, _TILE)), aligned((4, _TILE)), _DOUBT, unsure

    def evaluate(self) -> float:
        """Return the loss, and write `gradient`."""
        scores = np.matmul(self.x, self.weights, self.scores)
        if self.binary:
            _binary_terms(scores, self.table[-1], self.rows, self.losses)
            self.slopes[-1] = np.add.reduce(scores)
            fit = self.x.T @ scores
        else:
            sums = np.zeros(scores.shape[1] + WIDTH)[:-WIDTH]
            _multinomial_terms(scores, self.table[-1], self.rows, self.losses, sums, self.room)
            self.slopes[-1] = sums
            fit = (scores.T @ self.x).T
        np.add(fit, self.penalty * self.weights, self.weight_slopes)
        flat = self.weights.ravel(self.norm_order)
        norm = flat.dot(flat)
        return np.add.reduce(self.losses) / self.total + 0.5 * self.penalty * norm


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
