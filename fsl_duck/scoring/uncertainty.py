"""Symmetrical uncertainty (SU) of features with the class and with one another."""

from collections import OrderedDict
from collections.abc import Sequence

import numpy as np

from fsl_duck.data.table import Table
from fsl_duck.errors import FslDuckError
from fsl_duck.scoring.discretization import count_information, discretize

_CACHE_BYTES = 128 * 2**20
# SU is a multiple of this, so sums of it are exact in float64 and a merit that is updated step
# by step equals one computed afresh. It also makes independent columns exactly 0.
_GRAIN = 2.0**-34


class Uncertainty:
    """SU over discrete columns. `relevance` is each feature's SU with the class.

    The SU between features is computed a row at a time, and only the recently used rows are kept.
    """

    def __init__(self, codes: np.ndarray, y: np.ndarray) -> None:
        self._codes, self._y = codes, y
        self.n_features = codes.shape[1]
        # A constant column has SU 0 with everything, and most columns of wide data are constant.
        self._varying = np.flatnonzero((codes != codes[0]).any(axis=0))
        varying = np.ascontiguousarray(codes[:, self._varying], dtype=np.int64)
        n_levels = varying.max(axis=0) + 1
        self._offsets = n_levels.cumsum() - n_levels
        self._n_levels = int(n_levels.sum())
        self._cells = varying + self._offsets
        self._information, _ = count_information(len(y))
        self._entropy = self._joint_entropy(np.zeros_like(y))
        self._rows: OrderedDict[int, np.ndarray] = OrderedDict()
        self.relevance = self._against(y)

    @classmethod
    def of(cls, table: Table) -> "Uncertainty":
        """Discretize a table on the rows that it has."""
        if table.classes is None:
            raise FslDuckError(
                f"CFS needs classes, and {table.target!r} is a regression target. "
                "Use a model's score as the objective instead."
            )
        return cls(discretize(table), table.y)

    def among(self, features: Sequence[int]) -> "Uncertainty":
        """Return the SU of some features only, numbered from 0 in the order given."""
        return Uncertainty(self._codes[:, list(features)], self._y)

    def ranking(self) -> list[int]:
        """Return the relevant features by falling SU with the class, the lowest first in a tie."""
        order = np.argsort(-self.relevance, kind="stable")
        return order[self.relevance[order] > 0].tolist()

    def row(self, feature: int) -> np.ndarray:
        """Return the SU of one feature with every feature."""
        if feature not in self._rows:
            if len(self._rows) * self.relevance.nbytes > _CACHE_BYTES:
                self._rows.popitem(last=False)
            self._rows[feature] = self._against(self._codes[:, feature])
        self._rows.move_to_end(feature)
        return self._rows[feature]

    def _against(self, column: np.ndarray) -> np.ndarray:
        uncertainty = np.zeros(self.n_features)
        entropy = self._information[-1] - self._information[np.bincount(column)].sum()
        if entropy > 0:
            apart = self._entropy + entropy
            shared = 2 * ((apart - self._joint_entropy(column)) / apart)
            uncertainty[self._varying] = np.rint(shared.clip(0, 1) / _GRAIN) * _GRAIN
        return uncertainty

    def _joint_entropy(self, column: np.ndarray) -> np.ndarray:
        """Return rows times the joint entropy of `column` and each varying feature."""
        information = np.zeros(self._n_levels, np.int64)
        # A level seen once adds 1 log 1, which is nothing.
        for level in np.flatnonzero(np.bincount(column) > 1):
            counts = np.bincount(self._cells[column == level].ravel(), minlength=self._n_levels)
            information += self._information[counts]
        return self._information[-1] - np.add.reduceat(information, self._offsets)
