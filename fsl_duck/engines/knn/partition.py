"""Neighbors as NumPy's `argpartition` leaves them where it has no vector instructions.

`scoring/paper_knn.py` defines that choice in plain Python.
"""

import numpy as np

from fsl_duck.engines.knn.brute import measure
from fsl_duck.engines.knn.halving import swap
from fsl_duck.engines.knn.neighbors import Neighbors, Queries, conclude, open_question
from fsl_duck.simd.compiling import allocating_kernel, inlined, span


@allocating_kernel
def search_by_partition(queries: Queries, subsets: np.ndarray) -> None:
    """Answer for the undecided rows of some subsets."""
    n_rows = queries.labels.size
    rows_met = Neighbors(np.empty(n_rows), np.empty(n_rows, np.int64))
    votes, spare = np.zeros(n_rows, np.int64), np.empty((2, n_rows + 1), np.int64)
    for subset in subsets:
        rows, chosen, _ = open_question(queries, subset)
        for row in rows:
            measure(queries.blocks, chosen, row, rows_met.distances)
            for other in range(n_rows):
                rows_met.labels[other] = queries.labels[other]
            _bring_nearest_forward(rows_met, queries.k, spare)
            conclude(rows_met.labels[: queries.k], votes, queries.answers[subset, row])


@inlined
def _bring_nearest_forward(rows: Neighbors, k: int, spare: np.ndarray) -> None:
    """Select by medians of three."""
    distances, low, high = rows.distances, 0, rows.labels.size - 1
    if k <= 3:
        for place in range(k):
            nearest = place
            for other in range(place + 1, high + 1):
                nearest = other if distances[other] < distances[nearest] else nearest
            _swap(rows, place, nearest)
        return
    while low + 1 < high and low < k <= high:
        middle = (low + high) // 2
        for lesser, greater in ((middle, high), (low, high), (middle, low)):
            if distances[greater] < distances[lesser]:
                _swap(rows, lesser, greater)
        _swap(rows, middle, low + 1)
        up, down = _exchange(rows, low + 1, high, distances[low], spare)
        _swap(rows, low, down)
        high = down - 1 if down >= k - 1 else high
        low = up if down <= k - 1 else low
    if high == low + 1 and distances[high] < distances[low]:
        _swap(rows, low, high)


@inlined
def _exchange(
    rows: Neighbors, first: int, last: int, pivot: float, spare: np.ndarray
) -> tuple[int, int]:
    """Walk inward from two ends and swap the rows that stop the walks, as rows at the pivot do.

    Return where the two walks end. The stops are listed first, which needs no branches.
    """
    rising, falling, n_rising, n_falling = spare[0], spare[1], 0, 0
    for step in span(1, last - first + 1):
        rising[np.uint64(n_rising)], falling[np.uint64(n_falling)] = first + step, last - step
        n_rising += rows.distances[np.uint64(first + step)] >= pivot
        n_falling += rows.distances[np.uint64(last - step)] <= pivot
    up, down, pair = first, last, 0
    while True:
        # A walk stops at the latest where the other has just put a row.
        next_up = min(rising[pair], down) if pair < n_rising else down
        next_down = max(falling[pair], up) if pair < n_falling else up
        if next_down < next_up:
            return next_up, next_down
        if next_down == next_up:
            return next_up + 1, next_down - 1
        up, down, pair = next_up, next_down, pair + 1
        _swap(rows, up, down)


@inlined
def _swap(rows: Neighbors, one: int, other: int) -> None:
    swap(rows.distances, one, other)
    swap(rows.labels, one, other)
