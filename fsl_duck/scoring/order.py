"""What the order of a table's rows gives away."""

import numpy as np
import pandas as pd

from fsl_duck.data.table import Table

# An order counts as meant only if shuffled rows would show it more rarely than this.
_CHANCE = 1e-4
_NEARLY_SORTED = 0.8
_STANDARD_ERRORS = 6.0
_SLOW_DRIFT = 0.9


def is_sorted_by_target(table: Table) -> bool:
    """Say whether a regression target only rises or only falls."""
    steps = np.diff(table.y)
    return table.classes is None and bool((steps >= 0).all() or (steps <= 0).all())


def is_nearly_sorted_by_target(table: Table) -> bool:
    """Say whether a regression target's rank follows the row number closely."""
    if table.classes is not None:
        return False
    ranks = pd.Series(table.y).rank().to_numpy()
    strength = abs(_correlation(ranks, np.arange(table.n_rows)))
    is_clear = strength**2 * (table.n_rows - 2) > _STANDARD_ERRORS**2 * (1 - strength**2)
    return bool(strength >= _NEARLY_SORTED and is_clear)


def sorting_feature(table: Table) -> str | None:
    """Return a numeric feature that the rows are sorted by.

    Stratified folds cut each class on its own, so it is the order within classes that counts.
    """
    from scipy.special import gammaln

    strata = _strata(table)
    rising, falling = table.is_numeric, table.is_numeric
    for rows in strata:
        values = table.values[rows]
        # A comparison with a missing cell is false, so those are passed over.
        rising &= ~(values < np.fmax.accumulate(values)).any(axis=0)
        falling &= ~(values > np.fmin.accumulate(values)).any(axis=0)
    for column in np.flatnonzero(rising | falling):
        log_orders = 0.0
        for rows in strata:
            counts = pd.Series(table.values[rows, column]).value_counts().to_numpy()
            log_orders += gammaln(counts.sum() + 1) - gammaln(counts + 1).sum()
        if log_orders > np.log(2 * len(table.names) / _CHANCE):
            return table.names[column]
    return None


def drifting_feature(table: Table) -> str | None:
    """Return a numeric feature that moves slowly from row to row, if the target lingers too."""
    same = table.y if table.classes is None else table.y == np.bincount(table.y).argmax()
    if _correlation(same[1:], same[:-1]) * np.sqrt(table.n_rows) < _STANDARD_ERRORS:
        return None
    values = pd.DataFrame(table.values)
    if table.classes is not None:
        values -= values.groupby(table.y).transform("mean")
    # Half the mean squared step is the variance times one less the autocorrelation.
    is_slow = (values.diff() ** 2).mean() / 2 < (1 - _SLOW_DRIFT) * values.var()
    found = np.flatnonzero(is_slow.to_numpy() & table.is_numeric)
    return table.names[found[0]] if found.size else None


def _strata(table: Table) -> list[np.ndarray]:
    if table.classes is None:
        return [np.arange(table.n_rows)]
    return [np.flatnonzero(table.y == label) for label in np.unique(table.y)]


def _correlation(first: np.ndarray, second: np.ndarray) -> float:
    if np.ptp(first * 1.0) == 0 or np.ptp(second * 1.0) == 0:
        return 0.0
    return float(np.corrcoef(first, second)[0, 1])
