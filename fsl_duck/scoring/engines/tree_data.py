"""A fold as the tree kernels see it: ranks in place of values, and rows packed into integers."""

from typing import Any, NamedTuple

import numpy as np

from fsl_duck.data.encoding import ALWAYS, Fold
from fsl_duck.scoring.engines.tree_lanes import WIDTH, inlined

# scikit-learn never cuts between two float32 values that are no further apart than this.
FEATURE_THRESHOLD = np.float32(1e-7)
RAND_R_MAX = 2**31 - 1
MAX_ROWS, MAX_CLASSES = 2**22, 2**10
PARAMETERS = ("random_state", "max_depth", "max_features", "min_samples_split", "min_samples_leaf")


class Ranked(NamedTuple):
    """The columns that some subset uses, for training rows and then test rows.

    `values[offsets[c] + ranks[row, c]]` is a cell as float32. A column is `blurred` if two of its
    distinct values lie within FEATURE_THRESHOLD, so that ranks alone do not say where it can be
    cut. Bit `bits[c]` of a mask switches column c on.
    """

    ranks: np.ndarray
    values: np.ndarray
    offsets: np.ndarray
    blurred: np.ndarray
    blurred_columns: np.ndarray
    bits: np.ndarray
    n_train: int
    n_classes: int


class Limits(NamedTuple):
    """When a tree stops growing. A node draws `max_features[n]` of a subset's n columns."""

    max_depth: int
    min_split: int
    min_leaf: int
    max_features: np.ndarray


class Rows(NamedTuple):
    """A node's stretch of an array of entries: training rows by class, then test rows."""

    start: int
    tests: int
    stop: int


def can_replay(estimator: Any, fold: Fold) -> bool:
    """Say whether the fold fits the kernels' integers and scikit-learn would accept the fit."""
    try:
        estimator._validate_params()
    except ValueError:
        return False
    return (
        0 < fold.n_classes <= MAX_CLASSES
        and 0 < fold.y_train.size <= MAX_ROWS
        and 0 < fold.y_test.size <= MAX_ROWS
        and all(
            np.abs(x).max(initial=0) <= np.finfo(np.float32).max
            for x in (fold.x_train, fold.x_test)
        )
    )


def rank_columns(fold: Fold, masks: np.ndarray) -> Ranked:
    used = fold.columns(int(np.bitwise_or.reduce(masks)))
    cells = np.vstack([fold.x_train[:, used], fold.x_test[:, used]]).astype(np.float32)
    levels, ranks = zip(*(np.unique(c, return_inverse=True) for c in cells.T), strict=True)
    sizes = [level.size for level in levels]
    blurred = np.array([(level[1:] <= level[:-1] + FEATURE_THRESHOLD).any() for level in levels])
    # Rows are read two vectors at a time, so the last column is repeated to fill them.
    padded = np.stack(ranks + ranks[-1:] * (-used.size % (2 * WIDTH)), axis=1)
    return Ranked(
        padded.astype(np.uint16 if max(sizes) <= 2**16 else np.uint32),
        np.concatenate(levels),
        np.cumsum([0, *sizes]).astype(np.uint32),
        blurred,
        np.flatnonzero(blurred).astype(np.uint32),
        fold.column_bits[used].astype(np.int64),
        fold.y_train.size,
        fold.n_classes,
    )


def limits_of(estimator: Any, data: Ranked) -> Limits:
    def rows(setting: float) -> int:
        count = np.ceil(setting * data.n_train) if isinstance(setting, float) else setting
        return int(min(count, MAX_ROWS + 1))

    min_leaf = rows(estimator.min_samples_leaf)
    return Limits(
        int(min(estimator.max_depth or MAX_ROWS, MAX_ROWS)),
        max(rows(estimator.min_samples_split), 2 * min_leaf),
        min_leaf,
        np.array([_n_drawn(estimator.max_features, n) for n in range(data.bits.size + 1)]),
    )


def _n_drawn(max_features: str | float | None, n_columns: int) -> int:
    if max_features is None or n_columns == 0:
        return n_columns
    if isinstance(max_features, str):
        return max(1, int({"sqrt": np.sqrt, "log2": np.log2}[max_features](n_columns)))
    if isinstance(max_features, float | np.floating):
        return max(1, int(max_features * n_columns))
    return int(min(max_features, n_columns))


def entries_of(rows: np.ndarray, labels: np.ndarray, weights: np.ndarray | int) -> np.ndarray:
    """Pack rows into one integer each, which sorts by class."""
    return labels.astype(np.int64) << 48 | weights << 24 | rows


@inlined
def row_of(entry: int) -> int:
    return entry & 0xFFFFFF


@inlined
def weight_of(entry: int) -> int:
    return entry >> 24 & 0xFFFFFF


@inlined
def label_of(entry: int) -> int:
    return entry >> 48 & 0xFFFF


@inlined
def span(start: int, stop: int) -> range:
    """Count without a sign, which spares every index its check for wrapping around."""
    return range(np.uintp(start), np.uintp(stop))


@inlined
def list_columns(data: Ranked, mask: int, order: np.ndarray) -> int:
    """Put a subset's columns at the front of `order`, and return how many there are."""
    count = 0
    for column in range(data.bits.size):
        order[count] = column
        count += data.bits[column] == ALWAYS or mask >> data.bits[column] & 1
    return count
