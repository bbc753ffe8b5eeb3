"""The matrices that a model sees: cells filled, nominal columns one-hot, numbers maybe scaled."""

from typing import Literal, NamedTuple

import numpy as np

from fsl_duck.data.table import Levels, Table
from fsl_duck.subsets.masks import membership

ALWAYS = -1


class Fold(NamedTuple):
    """One training and test split, with every feature's columns.

    The matrices are float64 and C-ordered. `column_bits` gives the bit of a mask that switches
    each matrix column on, or ALWAYS. Labels are int64 below `n_classes` (0 for regression),
    and either side may lack some classes. `w_train` and `w_test` weigh the rows, if anything does.
    """

    x_train: np.ndarray
    y_train: np.ndarray
    x_test: np.ndarray
    y_test: np.ndarray
    column_bits: np.ndarray
    n_classes: int
    w_train: np.ndarray | None = None
    w_test: np.ndarray | None = None

    def columns(self, mask: int) -> np.ndarray:
        """Return the matrix columns of a subset, in order."""
        return switched_on(self.column_bits, mask)


def switched_on(bits: np.ndarray, mask: int) -> np.ndarray:
    """Return the positions in `bits` that a mask selects, those that are ALWAYS on included."""
    # ALWAYS looks up the last entry.
    return np.flatnonzero(np.append(membership(int(mask), bits.max(initial=0) + 1), True)[bits])


def encode(
    table: Table,
    train: np.ndarray,
    test: np.ndarray,
    bits: np.ndarray | None = None,
    scale: bool = False,
    fill: bool = True,
) -> Fold:
    """Build a fold, learning fills and scales from its training rows alone.

    `bits` gives the bit of each table column; by default, its position.
    """
    values = filled_values(table, train) if fill else table.values.copy()
    if scale:
        standardize(values, table.is_numeric, train, table.weights)
    return fold_from(table, values, train, test, bits)


def fold_from(
    table: Table, values: np.ndarray, train: np.ndarray, test: np.ndarray, bits: np.ndarray | None
) -> Fold:
    """Build a fold from a table's prepared cells. A missing level is a block of zeros."""
    numeric = table.is_numeric
    widths = np.array([1 if levels is None else len(levels) for levels in table.levels], int)
    source = np.repeat(np.arange(widths.size), widths)
    level = np.arange(source.size) - (np.cumsum(widths) - widths)[source]

    def matrix(rows: np.ndarray) -> np.ndarray:
        spread = values[rows]
        if not numeric.all():
            spread = spread.take(source, axis=1)
            spread = np.where(numeric[source], spread, spread == level)
        return np.ascontiguousarray(spread)

    return Fold(
        matrix(train),
        table.y[train],
        matrix(test),
        table.y[test],
        source if bits is None else bits[source],
        len(table.classes or ()),
        *(None if table.weights is None else table.weights[rows] for rows in (train, test)),
    )


def standardize(
    values: np.ndarray,
    columns: np.ndarray,
    train: np.ndarray,
    weights: np.ndarray | None = None,
    order: Literal["C", "F"] = "F",
) -> None:
    """Scale the marked columns in place, as `StandardScaler` does for the training rows.

    A DataFrame is column-major. Sums along rows differ in the last bit, which flips kNN's ties.
    """
    from sklearn.preprocessing import StandardScaler

    if columns.any():
        seen = np.asarray(values[train][:, columns], order=order)
        scaler = StandardScaler().fit(
            seen, sample_weight=None if weights is None else weights[train]
        )
        values[:, columns] = scaler.transform(values[:, columns])


def filled_values(table: Table, train: np.ndarray, columns: np.ndarray | bool = True) -> np.ndarray:
    """Return the table's cells with the missing ones filled, in the marked columns or in all."""
    values = table.values.copy()
    missing = np.isnan(values)
    for column in np.flatnonzero(missing.any(axis=0) & columns):
        values[missing[:, column], column] = filler(values[train, column], table.levels[column])
    return values


def filler(cells: np.ndarray, levels: Levels) -> float:
    """Return the median of a column's cells, or the first of its most frequent levels."""
    seen = cells[~np.isnan(cells)]
    if seen.size == 0:
        return 0.0
    return float(np.median(seen) if levels is None else np.bincount(seen.astype(int)).argmax())
