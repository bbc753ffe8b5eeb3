"""A regression's columns and targets, less their weighted training means."""

from typing import NamedTuple

import numpy as np

from fsl_duck.data.encoding import Fold
from fsl_duck.engines.gram.design import Columns

# What centering leaves of a constant matters only through the cut-off for singular values.
_WEIGHT_OF_CONSTANT = 1e-6


class Centered(NamedTuple):
    """The targets are by (row, target), and scaled as the rows of `columns` are."""

    columns: Columns
    y_train: np.ndarray
    y_test: np.ndarray
    y_means: np.ndarray
    test_shares: np.ndarray


def centered(fold: Fold, y_train: np.ndarray, y_test: np.ndarray) -> Centered:
    shares, test_shares = _shares(fold.w_train, len(y_train)), _shares(fold.w_test, len(y_test))
    train, test, means = _less_means(fold.x_train, fold.x_test, shares)
    magnitudes = np.abs(test).max(axis=0, initial=0)
    magnitudes += np.abs(means) * np.where(train.any(axis=0), 1, _WEIGHT_OF_CONSTANT)
    targets = (y.reshape(len(y), -1).astype(np.float64) for y in (y_train, y_test))
    columns = Columns(train, test, magnitudes, fold.column_bits)
    return Centered(columns, *_less_means(next(targets), next(targets), shares), test_shares)


def _shares(weights: np.ndarray | None, n_rows: int) -> np.ndarray:
    return np.full(n_rows, 1 / n_rows) if weights is None else weights / weights.sum()


def _less_means(
    train: np.ndarray, test: np.ndarray, shares: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    # Going by way of one of the rows makes a constant exactly zero, and keeps the sums small.
    origin = train[shares.argmax()]
    train = train - origin
    shift = shares @ train
    train -= shift
    train *= np.sqrt(shares)[:, None]
    return train, test - origin - shift, origin + shift
