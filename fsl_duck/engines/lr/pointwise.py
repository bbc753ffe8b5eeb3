"""Each row's logistic loss and its share of the gradient, rounded as in scikit-learn.

Its only products have a label of 0 or 1 as a factor, or are added to nothing. So a build that fuses
multiplications with additions rounds them alike.
"""

import math
from typing import Any

import numpy as np

from fsl_duck.engines.lr.exp import exponentiate, library_doubt
from fsl_duck.simd.compiling import inlined, kernel, pointer, span
from fsl_duck.simd.lanes import WIDTH, greater, load, spread, store, where
from fsl_duck.simd.layout import aligned, padded, transpose_between

_TILE = 64
_DOUBT = library_doubt()
_LABELS, _WEIGHTS = range(2)
# What is kept beside each row of a tile: its top score, its own class's, and its exponentials' sum.
_TOPS, _OWNS, _SUMS = range(0, 3 * _TILE, _TILE)


class Pointwise:
    """`evaluate` replaces `scores`, which lack the intercepts, by their share of the gradient."""

    def __init__(self, y: np.ndarray, weights: np.ndarray, n_classes: int) -> None:
        # Rows of no weight fill the last tile.
        n_rows, self._total = padded(y.size, _TILE), float(weights.sum())
        self._rows, self._losses = np.zeros((2, n_rows)), np.empty(n_rows)
        self._rows[:, : y.size] = y, weights
        if n_classes == 2:
            self.scores: np.ndarray = np.empty(y.size)
        else:
            self._cells = np.zeros(n_rows * n_classes + WIDTH)
            self.scores = self._cells[: y.size * n_classes].reshape(y.size, n_classes)
            self._sums, tile = np.empty(padded(n_classes)), aligned((padded(n_classes), _TILE))
            self._room = tile, np.empty(3 * _TILE), _DOUBT, np.empty(tile.size + 1, np.uint32)

    def evaluate(self, intercepts: Any) -> tuple[float, Any]:
        """Return the mean loss and the intercepts' gradient."""
        arguments = intercepts, self._rows, self._total, self._losses
        if self.scores.ndim == 1:
            _binary(self.scores, *arguments)
            slopes = np.add.reduce(self.scores)
        else:
            _multinomial(self._cells, *arguments, self._sums, *self._room)
            slopes = self._sums[: intercepts.size]
        return np.add.reduce(self._losses[: len(self.scores)]) / self._total, slopes


@kernel
def _binary(
    scores: np.ndarray, intercept: float, rows: np.ndarray, total: float, losses: np.ndarray
) -> None:
    for row in range(scores.size):
        score, label, weight = scores[row] + intercept, rows[_LABELS, row], rows[_WEIGHTS, row]
        # The form of the formula changes with the score, so that nothing overflows.
        if score <= -2:
            odds = math.exp(score)
            loss = (odds if score <= -37 else math.log1p(odds)) - label * score
            miss = -1.0 if label else odds
        else:
            odds = math.exp(-score)
            loss = (odds if score > 18 else math.log1p(odds)) + (1 - label) * score
            miss = -odds if label else 1.0
        losses[row], scores[row] = loss * weight, miss / (1 + odds) * weight / total


@inlined
def _center(tile: np.ndarray, intercepts: np.ndarray, labels: Any, margins: np.ndarray) -> None:
    """Add the intercepts to each column of scores, and take away its top score."""
    for at in range(0, _TILE, WIDTH):
        top = own = spread(-np.inf)
        left = load(labels, at)
        for label in range(len(tile)):
            score = load(tile, label * _TILE + at) + intercepts[label]
            store(tile, label * _TILE + at, score)
            top, own, left = greater(top, score), where(left == 0.0, score, own), left - 1.0
        for label in range(len(tile)):
            store(tile, label * _TILE + at, load(tile, label * _TILE + at) - top)
        store(margins, _TOPS + at, top)
        store(margins, _OWNS + at, own)


@inlined
def _share_out(
    tile: np.ndarray, labels: Any, weights: Any, total: float, margins: np.ndarray
) -> None:
    """Turn each column of exponentials into its row's share of the gradient."""
    for at in range(0, _TILE, WIDTH):
        summed = spread(0.0)
        for label in range(len(tile)):
            summed = summed + load(tile, label * _TILE + at)
        store(margins, _SUMS + at, summed)
        left, weight = load(labels, at), load(weights, at)
        for label in range(len(tile)):
            chance = load(tile, label * _TILE + at) / summed
            miss, left = where(left == 0.0, chance - 1.0, chance), left - 1.0
            store(tile, label * _TILE + at, miss * weight / total)


@inlined
def _write_back(tile: np.ndarray, n_classes: int, cells: Any, sums: np.ndarray) -> None:
    """Transpose a tile into rows of `n_classes` cells, and add those to `sums` one by one."""
    # The last classes' lanes run over into the next row, so they are written first.
    beyond = load(cells, _TILE * n_classes)
    for row in range(0, _TILE, WIDTH):
        for label in range(len(tile) - WIDTH, -1, -WIDTH):
            to = row * n_classes + label
            transpose_between(tile, label * _TILE + row, _TILE, cells, to, n_classes)
    store(cells, _TILE * n_classes, beyond)
    for label in span(0, len(tile) // WIDTH):
        summed = load(sums, label * WIDTH)
        for row in range(_TILE):
            summed = summed + load(cells, row * n_classes + label * WIDTH)
        store(sums, label * WIDTH, summed)


@kernel
def _multinomial(
    scores: np.ndarray,
    intercepts: np.ndarray,
    rows: np.ndarray,
    total: float,
    losses: np.ndarray,
    sums: np.ndarray,
    tile: np.ndarray,
    margins: np.ndarray,
    doubt: float,
    unsure: np.ndarray,
) -> None:
    """Work on tiles of rows, turned so that a lane is a row."""
    n_classes, used = intercepts.size, tile[: intercepts.size]
    for label in span(0, sums.size):
        sums[label] = 0.0
    for start in range(0, losses.size, _TILE):
        cells, own_losses = pointer(scores, start * n_classes), pointer(losses, start)
        labels, weights = pointer(rows, start), pointer(rows, losses.size + start)
        for row in range(0, _TILE, WIDTH):
            for label in range(0, len(tile), WIDTH):
                at = row * n_classes + label
                transpose_between(cells, at, n_classes, tile, label * _TILE + row, _TILE)
        _center(used, intercepts, labels, margins)
        exponentiate(used, doubt, unsure)
        _share_out(used, labels, weights, total, margins)
        for row in span(0, _TILE):
            loss = math.log(margins[_SUMS + row]) + margins[_TOPS + row] - margins[_OWNS + row]
            own_losses[row] = loss * weights[row]
        _write_back(tile, n_classes, cells, sums)
