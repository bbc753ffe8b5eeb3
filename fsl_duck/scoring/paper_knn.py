"""k-nearest neighbors as the landscape paper's scikit-learn found them."""

from itertools import count
from typing import Any

import numpy as np
from sklearn.neighbors import KNeighborsClassifier
from sklearn.utils.validation import validate_data

MOST_TREE_COLUMNS = 15


class PaperKNeighborsClassifier(KNeighborsClassifier):
    """`KNeighborsClassifier`, but above 15 columns ties fall as the scalar `argpartition` has it.

    There, squared distances are summed column by column, so the neighbors are the same on any
    processor. Where scikit-learn would build a kd-tree, it is that tree's search.
    """

    def __init__(self, n_neighbors: int = 5) -> None:
        super().__init__(n_neighbors)

    def fit(self, X: Any, y: Any) -> "PaperKNeighborsClassifier":
        super().fit(X, y)
        self.rows_ = np.asarray(X, dtype=np.float64)
        return self

    def kneighbors(
        self, X: Any = None, n_neighbors: int | None = None, return_distance: bool = True
    ) -> Any:
        """Find the neighbors of new rows. `predict` and `predict_proba` count their votes."""
        is_narrow = self.n_features_in_ <= MOST_TREE_COLUMNS
        if X is None or (is_narrow and self.n_neighbors < len(self.rows_) // 2):
            return super().kneighbors(X, n_neighbors, return_distance)
        k = n_neighbors or self.n_neighbors
        points = validate_data(self, X, reset=False, dtype=np.float64)
        squares = np.zeros((len(points), len(self.rows_)))
        for own, others in zip(points.T, self.rows_.T, strict=True):
            squares += (own[:, None] - others) ** 2
        nearest = np.array([first_of_partition(row, k) for row in squares.tolist()])
        order = np.take_along_axis(squares, nearest, axis=1).argsort(kind="stable")
        nearest = np.take_along_axis(nearest, order, axis=1)
        distances = np.sqrt(np.take_along_axis(squares, nearest, axis=1))
        return (distances, nearest) if return_distance else nearest


def first_of_partition(values: list[float], k: int) -> list[int]:
    """Return the places of k lowest values, choosing among equals as `argpartition` used to.

    NumPy cannot be asked: its choice now depends on its version and on the processor. This is its
    scalar quickselect, but for the slower pivots that it turns to after 2 log2(n) rounds.
    """
    order = list(range(len(values)))

    def at(place: int) -> float:
        return values[order[place]]

    def swap(one: int, other: int) -> None:
        order[one], order[other] = order[other], order[one]

    if k <= 3:
        for place in range(k):
            swap(place, min(range(place, len(order)), key=at))
        return order[:k]
    low, high = 0, len(order) - 1
    while low + 1 < high:
        # The median of three goes to `low` as the pivot, and the least of them next to it.
        middle = (low + high) // 2
        for lesser, greater in ((middle, high), (low, high), (middle, low)):
            if at(greater) < at(lesser):
                swap(lesser, greater)
        swap(middle, low + 1)
        pivot, up, down = at(low), low + 1, high
        while True:
            up = next(place for place in count(up + 1) if at(place) >= pivot)
            down = next(place for place in count(down - 1, -1) if at(place) <= pivot)
            if down < up:
                break
            swap(up, down)
        swap(low, down)
        high = down - 1 if down >= k - 1 else high
        low = up if down <= k - 1 else low
    if high == low + 1 and at(high) < at(low):
        swap(low, high)
    return order[:k]
