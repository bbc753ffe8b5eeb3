"""A fold as the tree kernels see it: ranks in place of values, and rows packed into integers."""

from numbers import Integral
from typing import Any, NamedTuple

import numpy as np

from fsl_duck.data.encoding import Fold
from fsl_duck.engines.lattice import selects
from fsl_duck.engines.trees.gini import Criterion, installed_rounding
from fsl_duck.simd.compiling import inlined, span
from fsl_duck.simd.lanes import WIDTH

# scikit-learn never cuts between two float32 values that are no further apart than this.
FEATURE_THRESHOLD = np.float32(1e-7)
RAND_R_MAX = 2**31 - 1

# What the three fields of an entry can count.
MAX_CELLS, MAX_CLASSES, MAX_ROWS = 2**32, 2**10, 2**22
# Histograms have a bin for each class and rank.
_MAX_BINS = 2**25
# Rows of ranks are read two vectors at a time.
_ROW_UNIT = 2 * WIDTH


class Ranked(NamedTuple):
    """Columns of a fold: training rows by class, then test rows by class.

    `values[offsets[c] + ranks[row, c]]` is a cell, rounded to float32. A column is `blurred` if
    two of its distinct values lie within FEATURE_THRESHOLD, so that ranks alone do not say where
    it can be cut. Bit `bits[c]` of a mask switches column c on.

    Regression has one class, and its rows go by target. `targets` is empty for classes.
    """

    ranks: np.ndarray
    values: np.ndarray
    offsets: np.ndarray
    blurred: np.ndarray
    blurred_columns: np.ndarray
    bits: np.ndarray
    targets: np.ndarray
    most_ranks: int
    n_train: int
    n_test: int
    n_classes: int


class Limits(NamedTuple):
    """When a tree stops growing. A node draws `max_features[n]` of a subset's n columns."""

    max_depth: int
    min_split: int
    criterion: Criterion
    max_features: np.ndarray


class Rows(NamedTuple):
    """A node's stretch of an array of entries: training rows by class, then test rows."""

    start: int
    tests: int
    stop: int


def fits_integers(fold: Fold) -> bool:
    """Say whether a fold is within what the kernels' integers can count."""
    sides = fold.x_train, fold.x_test
    n_rows = sum(map(len, sides))
    return (
        fold.n_classes <= min(MAX_CLASSES, _MAX_BINS / max(n_rows, 1))
        and n_rows * (fold.column_bits.size + 2 * WIDTH) < MAX_CELLS
        and all(0 < len(x) < MAX_ROWS for x in sides)
    )


def _by_class(labels: np.ndarray) -> np.ndarray:
    """Return the order of one side's rows in `Ranked`."""
    return np.argsort(labels, kind="stable")


def rank_columns(fold: Fold) -> Ranked:
    """Rank every column. The kernels take `some_columns` of the result."""
    sides = (fold.x_train, fold.y_train), (fold.x_test, fold.y_test)
    columns = np.hstack([x.astype(np.float32)[_by_class(y)].T for x, y in sides]).copy()
    order = columns.argsort()
    rising = np.take_along_axis(columns, order, axis=1)
    is_new = np.insert(rising[:, 1:] != rising[:, :-1], 0, True, axis=1)
    is_close = rising[:, 1:] <= rising[:, :-1] + FEATURE_THRESHOLD
    sizes, blurred = is_new.sum(axis=1), (is_new[:, 1:] & is_close).any(axis=1)
    ranks = np.empty(columns.shape, np.uint16 if sizes.max() <= 2**16 else np.uint32)
    np.put_along_axis(ranks, order, is_new.cumsum(axis=1) - 1, axis=1)
    return Ranked(
        ranks=ranks.T,
        values=rising[is_new].astype(np.float64),
        offsets=np.insert(sizes.cumsum(), 0, 0).astype(np.uint32),
        blurred=blurred,
        blurred_columns=np.flatnonzero(blurred).astype(np.uint32),
        bits=fold.column_bits,
        targets=np.zeros(0) if fold.n_classes else np.sort(fold.y_train).astype(np.float64),
        most_ranks=int(sizes.max()),
        n_train=fold.y_train.size,
        n_test=fold.y_test.size,
        n_classes=max(int(fold.n_classes), 1),
    )


def some_columns(every: Ranked, columns: np.ndarray, bits: np.ndarray) -> Ranked:
    # The last column is repeated to fill the rows.
    padded = np.append(columns, columns[-1:].repeat(-columns.size % _ROW_UNIT))
    return every._replace(
        ranks=every.ranks[:, padded].copy(),
        offsets=every.offsets[columns],
        blurred=every.blurred[columns],
        blurred_columns=np.flatnonzero(every.blurred[columns]).astype(np.uint32),
        bits=bits.astype(np.int64),
        targets=every.targets.repeat(padded.size // _ROW_UNIT),
        most_ranks=int((every.offsets[columns + 1] - every.offsets[columns]).max()),
    )


def limits_of(estimator: Any, data: Ranked) -> Limits:
    def rows(setting: float) -> int:
        count = setting if isinstance(setting, Integral) else np.ceil(setting * data.n_train)
        return int(min(count, MAX_ROWS))

    min_leaf = rows(estimator.min_samples_leaf)
    return Limits(
        int(min(estimator.max_depth or MAX_ROWS, MAX_ROWS)),
        max(rows(estimator.min_samples_split), 2 * min_leaf),
        Criterion(min_leaf, installed_rounding()),
        np.array([_n_drawn(estimator.max_features, n) for n in range(data.bits.size + 1)]),
    )


def _n_drawn(max_features: str | float | None, n_columns: int) -> int:
    if max_features is None or n_columns == 0:
        return n_columns
    if isinstance(max_features, str):
        return max(1, int(np.sqrt(n_columns) if max_features == "sqrt" else np.log2(n_columns)))
    if isinstance(max_features, Integral):
        return min(int(max_features), n_columns)
    return max(1, int(max_features * n_columns))


def first_state(random: np.random.RandomState) -> int:
    """Return the state from which a tree with this `random_state` draws its columns."""
    return max(int(random.randint(RAND_R_MAX)), 1)


class Sampler:
    """Makes the root of a tree: each test row, and each training row that has weight, packed.

    An entry holds the row's first cell in `ranks`, its class, and its weight or, for a test row,
    its number in the fold. In a root the place of the cell has the row, which suits any columns.
    """

    def __init__(self, fold: Fold) -> None:
        self.train, tests = _by_class(fold.y_train), _by_class(fold.y_test)
        labels = np.concatenate([fold.y_train[self.train], fold.y_test[tests]])
        labels = (labels * bool(fold.n_classes)).astype(np.int64)
        rows = labels << 32 | np.arange(labels.size)
        self.rows, self.tests = rows[: self.train.size], rows[self.train.size :] | tests << 42

    def entries(self, weights: np.ndarray) -> np.ndarray:
        weights = weights[self.train]
        return np.concatenate([(self.rows | weights << 42)[weights > 0], self.tests])


@inlined
def cell_of(entry: int) -> int:
    return entry & MAX_CELLS - 1


@inlined
def label_of(entry: int) -> int:
    return entry >> 32 & MAX_CLASSES - 1


@inlined
def weight_of(entry: int) -> int:
    return entry >> 42 & MAX_ROWS - 1


number_of = weight_of


@inlined
def target_of(data: Ranked, entry: int) -> float:
    return data.targets[np.uintp(cell_of(entry) // _ROW_UNIT)]


@inlined
def list_columns(data: Ranked, mask: int, order: np.ndarray) -> int:
    """Put a subset's columns at the front of `order`, and return how many there are."""
    count = 0
    for column in span(0, data.bits.size):
        order[count] = column
        count += selects(mask, data.bits[column])
    return count
