"""What Gaussian naive Bayes learns from a fold's columns, before any smoothing."""

from typing import NamedTuple

import numpy as np


class Moments(NamedTuple):
    """Means and variances by (training class, column), and each column's variance over all rows."""

    log_priors: np.ndarray
    means: np.ndarray
    variances: np.ndarray
    overall: np.ndarray


def moments_of(x: np.ndarray, y: np.ndarray, alone: bool = False) -> Moments:
    """Return the moments that each column has beside others, or `alone`.

    They differ in the last bit: NumPy sums a lone column pairwise, and several row by row.
    """
    labels, sizes = np.unique(y, return_counts=True)
    *by_class, every = (
        np.array(rows, order="F" if alone else "C") for rows in [*(x[y == c] for c in labels), x]
    )
    return Moments(
        np.log(sizes / sizes.sum()),
        np.array([rows.mean(axis=0) for rows in by_class]),
        np.array([rows.var(axis=0) for rows in by_class]),
        every.var(axis=0),
    )
