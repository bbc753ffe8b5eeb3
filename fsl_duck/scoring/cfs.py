"""Hall's correlation-based feature selection (CFS) merit.

The merit of k features is the sum of their SU with the class, over the square root of k plus
twice the sum of SU over their pairs.
"""

import numpy as np

from fsl_duck.scoring.uncertainty import Uncertainty
from fsl_duck.subsets import Batch, Subsets

_DECIMALS = 9


def merit(relevance: np.ndarray, size: np.ndarray, redundancy: np.ndarray) -> np.ndarray:
    """Return the rounded merit, or -inf for the empty subset."""
    spread = np.sqrt(np.maximum(size + 2 * redundancy, 1))
    return np.where(size > 0, (relevance / spread).round(_DECIMALS), -np.inf)


class MeritFold:
    """The merit on all rows, which stands where a model has its folds."""

    engine_name, slow_reason, chunk = "cfs", None, 1

    def __init__(self, uncertainty: Uncertainty) -> None:
        self._uncertainty = uncertainty

    def scores(self, subsets: Subsets) -> tuple[np.ndarray, int]:
        """Return the merits as one run, with no fit unconverged."""
        merits = np.empty((len(subsets), 1))
        for batch in subsets.batches():
            merits[batch.places, 0] = self._merits(batch)
        return merits, 0

    def _merits(self, batch: Batch) -> np.ndarray:
        shared, varying, masks, _ = batch
        relevance, row = self._uncertainty.relevance, self._uncertainty.row
        redundancy = np.zeros(masks.size)
        for place, feature in enumerate(shared):
            redundancy += row(feature)[shared[:place]].sum()
        for bit, feature in enumerate(varying):
            overlap = row(feature)[shared].sum() + _sum_over(row(feature)[varying[:bit]], masks)
            redundancy += (masks >> bit & 1) * overlap
        total = relevance[shared].sum() + _sum_over(relevance[varying], masks)
        return merit(total, shared.size + np.bitwise_count(masks).astype(int), redundancy)


def _sum_over(weights: np.ndarray, masks: np.ndarray) -> np.ndarray:
    """Return the sum of `weights` over each mask's bits, looked up some bits at a time."""
    step = min(12, masks.size.bit_length() + 1)
    total = np.zeros(masks.size)
    for start in range(0, weights.size, step):
        sums = np.zeros(1)
        for weight in weights[start : start + step]:
            sums = np.concatenate([sums, sums + weight])
        total += sums[(masks >> start) & (sums.size - 1)]
    return total
