"""Hall's correlation-based feature selection (CFS) merit.

The merit of k features is the sum of their SU with the class, over the square root of k plus
twice the sum of SU over their pairs.
"""

import numpy as np

from fsl_duck.data.table import Table
from fsl_duck.scoring.uncertainty import Uncertainty
from fsl_duck.search.objective import Objective
from fsl_duck.subsets.masks import features_of, membership

_DECIMALS = 9


def merit(relevance: np.ndarray, size: np.ndarray, redundancy: np.ndarray) -> np.ndarray:
    """Return the rounded merit, or -inf for the empty subset."""
    spread = np.sqrt(np.maximum(size + 2 * redundancy, 1))
    return np.where(size > 0, (relevance / spread).round(_DECIMALS), -np.inf)


class CfsObjective(Objective):
    """The merit of subsets, updated from the last subset that was asked about.

    A neighbor's merit costs less than remembering it, so neighbors are not kept in `scored`,
    and `evaluations` counts them each time they are computed.
    """

    def __init__(self, uncertainty: Uncertainty) -> None:
        super().__init__(uncertainty.n_features)
        self._uncertainty = uncertainty
        self._n_neighbors = 0
        self._start_over()

    @property
    def evaluations(self) -> int:
        return len(self.scored) + self._n_neighbors

    def neighbor_fitness(self, mask: int, features: np.ndarray) -> np.ndarray:
        self._move_to(mask)
        self._n_neighbors += features.size
        sign = np.where(membership(mask, self.n_features)[features], -1.0, 1.0)
        return merit(
            self._relevance + sign * self._uncertainty.relevance[features],
            mask.bit_count() + sign,
            self._redundancy + sign * self._overlap[features],
        )

    def _score(self, masks: list[int]) -> list[float]:
        sums = []
        for mask in masks:
            self._move_to(mask)
            sums.append((self._relevance, mask.bit_count(), self._redundancy))
        return merit(*np.transpose(sums)).tolist()

    def _start_over(self) -> None:
        self._mask = 0
        self._relevance = self._redundancy = 0.0
        # Each feature's summed SU with the members other than itself.
        self._overlap = np.zeros(self.n_features)

    def _move_to(self, mask: int) -> None:
        if (mask ^ self._mask).bit_count() > mask.bit_count():
            self._start_over()
        for feature in features_of(mask ^ self._mask):
            row, own = self._uncertainty.row(feature), self._overlap.item(feature)
            sign, update = (1, np.add) if mask >> feature & 1 else (-1, np.subtract)
            self._relevance += sign * self._uncertainty.relevance.item(feature)
            self._redundancy += sign * own
            update(self._overlap, row, out=self._overlap)
            self._overlap[feature] = own
        self._mask = mask


def cfs_landscape(table: Table, masks: np.ndarray) -> np.ndarray:
    """Return the merit, on all rows, of int64 masks over a table of up to 24 columns."""
    uncertainty = Uncertainty.of(table)
    relevance, redundancy = np.zeros(masks.size), np.zeros(masks.size)
    for feature in range(uncertainty.n_features):
        chosen = (masks >> feature) & 1
        relevance += chosen * uncertainty.relevance[feature]
        redundancy += chosen * _sum_over(uncertainty.row(feature)[:feature], masks)
    return merit(relevance, np.bitwise_count(masks), redundancy)


def _sum_over(weights: np.ndarray, masks: np.ndarray) -> np.ndarray:
    """Return the sum of `weights` over each mask's bits, looked up 12 bits at a time."""
    total = np.zeros(masks.size)
    for start in range(0, weights.size, 12):
        sums = np.zeros(1)
        for weight in weights[start : start + 12]:
            sums = np.concatenate([sums, sums + weight])
        total += sums[(masks >> start) & (sums.size - 1)]
    return total
