"""Least squares by singular values, for the subsets that the elimination cannot prove.

Those have near copies, columns a million apart in scale, more columns than rows, or a dependence
that the test rows do not share. This is scikit-learn's method, on no more rows than columns.
"""

from collections.abc import Iterator

import numpy as np

from fsl_duck.engines.base import blocks
from fsl_duck.engines.gram.centering import Centered
from fsl_duck.engines.gram.design import compressed
from fsl_duck.engines.gram.system import Fits
from fsl_duck.subsets import Subsets

# What a factorization may be off by, relative to the largest singular value.
_ROUNDOFF = 2.0**-51
# A singular value this close to the cut-off, relatively, might fall on either side of it.
_TOO_CLOSE = 1e-3


class Truncation:
    """Fits subsets with the singular values below `tolerance` times the largest set to zero."""

    def __init__(self, data: Centered, tolerance: float, by_row: bool) -> None:
        self._tolerance, self._by_row, self._mean = tolerance, by_row, data.y_means[0]
        self._magnitudes, self._features = data.columns.magnitudes, data.columns.features
        self._train = compressed(np.column_stack([data.columns.train, data.y_train]))
        self._test = np.column_stack([data.columns.test, data.y_test])
        # By row, the bound must hold under the test rows' weights and without them.
        self._shares = np.maximum(data.test_shares, 1 / len(self._test))
        if not by_row:
            self._test = compressed(self._test * np.sqrt(data.test_shares)[:, None])
            self._shares = np.ones(len(self._test))

    def fits(self, subsets: Subsets) -> Iterator[tuple[np.ndarray, Fits]]:
        """Yield the places of subsets with equally many columns, and their fits."""
        n_rows, members = len(self._train) + len(self._test), subsets.members
        for block in blocks(len(subsets), max(subsets.n_features, n_rows * members.shape[1] // 8)):
            # NONE marks the last entry, and ALWAYS looks it up.
            has = np.zeros((block.stop - block.start, subsets.n_features + 1), bool)
            np.put_along_axis(has, members[block], True, axis=1)
            has[:, -1] = True
            chosen = has[:, self._features]
            sizes = chosen.sum(axis=1)
            for size in np.unique(sizes):
                places = np.flatnonzero(sizes == size)
                yield block.start + places, self._fit(chosen[places].nonzero()[1].reshape(-1, size))

    def _fit(self, columns: np.ndarray) -> Fits:
        train, test = (rows.T[columns].swapaxes(1, 2) for rows in (self._train, self._test))
        y_train, y_test = self._train[:, -1], self._test[:, -1]
        left, values, right = np.linalg.svd(train, full_matrices=False)
        largest, cutoff = values[:, 0], self._tolerance * values[:, :1]
        kept = values > cutoff
        inverses = np.where(kept, 1 / values, 0)
        coefficients = np.einsum("sk,skc->sc", y_train @ left * inverses, right)
        rows = np.einsum("src,sc->sr", test, coefficients)
        misses = rows - y_test
        squares = (misses**2).sum(axis=1)

        # The usual first-order bound, seen through the test rows. What is cut off still leaks in
        # as the directions turn, the more so the narrower the gap between kept and discarded.
        gap = np.where(kept, values, np.inf).min(axis=1) - np.where(kept, 0, values).max(axis=1)
        residuals = np.einsum("src,sc->sr", train, coefficients) - y_train
        pull = np.linalg.norm(coefficients, axis=1) + np.linalg.norm(residuals, axis=1) / gap
        sizes = (np.abs(coefficients) * self._magnitudes[columns]).sum(axis=1) + abs(self._mean)

        def moved(probes: np.ndarray) -> np.ndarray:
            """Bound the length of the change in `probes[subset] @ coefficients[subset]`."""
            turned = probes @ right.swapaxes(1, 2)
            inside = np.linalg.norm(turned * inverses[:, None], axis=(1, 2))
            outside = np.linalg.norm(probes - (turned * kept[:, None]) @ right, axis=(1, 2))
            return _ROUNDOFF * largest * pull * (inside + outside / gap)

        errors = moved(test * np.sqrt(self._shares)[:, None]) + _ROUNDOFF * sizes
        errors[(np.abs(values - cutoff) <= _TOO_CLOSE * cutoff).any(axis=1)] = np.inf
        slope = moved(misses[:, None] @ test) + _ROUNDOFF * sizes * np.sqrt(squares)
        square_errors = 2 * slope + errors**2
        predictions = rows[:, None, : len(y_test) * self._by_row] + self._mean
        return Fits(squares, square_errors, kept.sum(axis=1), errors, predictions, np.empty(0))
