"""The matrices that a model sees: cells filled, nominal columns one-hot, numbers maybe scaled."""

from typing import NamedTuple

import numpy as np

from fsl_duck.data.table import Table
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
    values = prepared_values(table, train, scale, fill)
    numeric = table.is_numeric
    widths = np.array([1 if levels is None else len(levels) for levels in table.levels], int)
    source = np.repeat(np.arange(widths.size), widths)
    level = np.arange(source.size) - (np.cumsum(widths) - widths)[source]
    spread = values.take(source, axis=1)
    matrix = np.where(numeric[source], spread, spread == level)
    return Fold(
        np.ascontiguousarray(matrix[train]),
        table.y[train],
        np.ascontiguousarray(matrix[test]),
        table.y[test],
        source if bits is None else bits[source],
        len(table.classes or ()),
    )


def prepared_values(table: Table, train: np.ndarray, scale: bool, fill: bool) -> np.ndarray:
    """Return all the table's cells, filled and scaled as the training rows dictate."""
    values = filled_values(table, train) if fill else table.values.copy()
    numeric = table.is_numeric
    if scale and numeric.any():
        from sklearn.preprocessing import StandardScaler

        scaler = StandardScaler().fit(np.ascontiguousarray(values[train][:, numeric]))
        values[:, numeric] = scaler.transform(values[:, numeric])
    return values


def filled_values(table: Table, train: np.ndarray) -> np.ndarray:
    """Give missing cells the training median, or the first of the most frequent levels."""
    values = table.values.copy()
    missing = np.isnan(values)
    for column in np.flatnonzero(missing.any(axis=0)):
        seen = values[train, column][~missing[train, column]]
        if seen.size == 0:
            filler = 0.0
        elif table.levels[column] is None:
            filler = float(np.median(seen))
        else:
            filler = float(np.bincount(seen.astype(int)).argmax())
        values[missing[:, column], column] = filler
    return values
