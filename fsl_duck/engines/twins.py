"""Which test rows a subset cannot tell apart, so that scikit-learn gives them one value."""

from functools import lru_cache

import numpy as np

from fsl_duck.data.encoding import ALWAYS, Fold

_TRIALS = 64


class RowKeys:
    """A 64-bit hash of each test row's cells, which adds over features."""

    def __init__(self, fold: Fold) -> None:
        salts = np.random.default_rng(0).integers(2**64, size=fold.x_test.shape[1], dtype=np.uint64)
        cells = _scrambled(_scrambled((fold.x_test + 0.0).view(np.uint64)) + salts).view(np.int64)
        # ALWAYS and NONE both index the last feature. It is left empty, for NONE.
        n_rows = fold.column_bits.max(initial=0) + 2
        self._keys = np.zeros((n_rows, len(cells)), np.int64)
        np.add.at(self._keys, fold.column_bits, cells.T)
        self._widths = np.bincount(fold.column_bits % n_rows, minlength=n_rows)
        self._kept = int(self._widths[ALWAYS])
        self._always = self._keys[ALWAYS].copy()
        self._keys[ALWAYS] = self._widths[ALWAYS] = 0

    def of(self, members: np.ndarray, product_outputs: int = 0) -> np.ndarray:
        """Return keys by (subset, test row), for rows of `Subsets.members`.

        If scikit-learn's values are a matrix product with `product_outputs` columns, equal rows
        get one key only at positions that BLAS rounds alike.
        """
        keys = np.tile(self._always, (len(members), 1))
        for features in members.T:
            keys += self._keys[features]
        if product_outputs:
            widths = self._kept + self._widths[members].sum(axis=1)
            for width in np.unique(widths):
                keys[widths == width] += product_kinds(keys.shape[1], int(width), product_outputs)
        return keys


def _scrambled(words: np.ndarray) -> np.ndarray:
    """Mix each word's bits, one to one, as SplitMix64 does."""
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        words = (words ^ words >> np.uint64(shift)) * np.uint64(factor)
    return words ^ words >> np.uint64(31)


@lru_cache(maxsize=256)
def product_kinds(n_rows: int, n_columns: int, n_outputs: int) -> np.ndarray:
    """Number the rows of a matrix product, alike where this machine's BLAS rounds them alike.

    BLAS takes rows in groups, and the few that are left over go through other instructions.
    """
    rng, kinds = np.random.default_rng(0), np.zeros(n_rows, np.uint64)
    for trial in range(_TRIALS):
        x = np.tile(rng.normal(size=n_columns), (n_rows, 1))
        weights = np.array(rng.normal(size=(n_columns, n_outputs)), order="F" if trial % 2 else "C")
        for values in (x @ weights).T:
            kinds = _scrambled(kinds + np.ascontiguousarray(values).view(np.uint64))
    return kinds.view(np.int64)
