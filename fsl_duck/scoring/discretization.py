"""Fayyad and Irani's MDL discretization, for many columns at once.

The sorted columns are laid end to end, so an interval of any column is a range of positions.
Each pass tries one cut in every interval that the pass before it made.
"""

import numpy as np
from scipy.special import xlogy

from fsl_duck.data.encoding import filled_values
from fsl_duck.data.table import Table

# Class counts held at once. Small blocks stay in the processor's cache.
_BLOCK_COUNTS = 2**17


def count_information(n_rows: int) -> tuple[np.ndarray, float]:
    """Return c log2(c) for each count c up to `n_rows` in fixed point, and the value of one bit.

    Integers add up to the same total in any order, so entropies that should tie do tie.
    """
    counts = np.arange(n_rows + 1)
    bits = xlogy(counts, counts) / np.log(2)
    one_bit = 2.0 ** (60 - int(bits[-1] + 1).bit_length())
    return np.rint(bits * one_bit).astype(np.int64), one_bit


def discretize(table: Table) -> np.ndarray:
    """Return each cell's interval or level, counted from 0, as rows by columns.

    Missing cells are filled first, as they are for a model. A numeric column in which no cut
    pays for itself is all 0.
    """
    values = filled_values(table, np.arange(table.n_rows))
    is_numeric = np.array([levels is None for levels in table.levels], dtype=bool)
    codes = np.empty(values.shape, np.int32)
    codes[:, ~is_numeric] = values[:, ~is_numeric]
    numeric = np.flatnonzero(is_numeric)
    width = max(1, _BLOCK_COUNTS // (table.n_rows * (int(table.y.max()) + 1)))
    for start in range(0, numeric.size, width):
        block = numeric[start : start + width]
        codes[:, block] = _intervals(np.ascontiguousarray(values[:, block].T), table.y).T
    return codes


def _intervals(columns: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Return the interval of each cell of a block, as columns by rows."""
    order = columns.argsort(axis=1)
    ordered = np.take_along_axis(columns, order, axis=1).ravel()
    cutter = _Cutter(y[order].ravel(), y.size)
    is_candidate = np.r_[False, ordered[1:] > ordered[:-1]]
    candidates = np.flatnonzero(is_candidate)

    is_cut = np.zeros(ordered.size, dtype=bool)
    starts = np.arange(0, ordered.size, y.size)
    stops = starts + y.size
    while starts.size:
        starts, cuts, stops = cutter.cut(starts, stops, candidates)
        is_cut[cuts] = True
        starts, stops = np.r_[starts, cuts], np.r_[cuts, stops]

    codes = np.empty(columns.shape, np.int32)
    np.put_along_axis(codes, order, is_cut.reshape(columns.shape).cumsum(axis=1), axis=1)
    return codes


class _Cutter:
    """Judges cuts in ranges of a sequence of labels."""

    def __init__(self, labels: np.ndarray, n_rows: int) -> None:
        self._information, self._one_bit = count_information(n_rows)
        self._seen = np.zeros((labels.max() + 1, labels.size + 1), np.int64)
        for label, seen in enumerate(self._seen):
            np.cumsum(labels == label, out=seen[1:])

    def cut(
        self, starts: np.ndarray, stops: np.ndarray, candidates: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return the start, best cut and stop of each range whose best cut pays for itself."""
        first = candidates.searchsorted(starts, side="right")
        counts = candidates.searchsorted(stops) - first
        starts, stops, first, counts = (a[counts > 0] for a in (starts, stops, first, counts))
        offsets = counts.cumsum() - counts
        tried = candidates[np.arange(counts.sum()) + (first - offsets).repeat(counts)]
        cost = self._cost(starts.repeat(counts), tried) + self._cost(tried, stops.repeat(counts))
        lowest = np.flatnonzero(cost == np.minimum.reduceat(cost, offsets).repeat(counts))
        # Of equally good cuts the lowest wins.
        cuts = tried[lowest[lowest.searchsorted(offsets)]]
        pays = self._pays(starts, cuts, stops, counts)
        return starts[pays], cuts[pays], stops[pays]

    def _cost(self, starts: np.ndarray, stops: np.ndarray) -> np.ndarray:
        """Return each range's size times its class entropy, in fixed point."""
        cost = self._information[stops - starts]
        for seen in self._seen:
            cost -= self._information[seen[stops] - seen[starts]]
        return cost

    def _pays(
        self, starts: np.ndarray, cuts: np.ndarray, stops: np.ndarray, n_candidates: np.ndarray
    ) -> np.ndarray:
        """Say whether each cut saves more bits than it takes to describe."""
        low, high = np.stack([starts, starts, cuts]), np.stack([stops, cuts, stops])
        cost = self._cost(low, high) / self._one_bit
        n_classes = (self._seen[:, high] > self._seen[:, low]).sum(axis=0)
        whole, left, right = n_classes * cost / (high - low)
        # This is log2(3^k - 2), kept from overflowing with many classes.
        partitions = n_classes[0] * np.log2(3) + np.log2(1 - 2 * 3.0 ** -n_classes[0])
        # As in Weka, naming the cut costs log2(candidates), not the original's log2(rows - 1).
        charge = np.log2(n_candidates) + partitions - (whole - left - right)
        saving = cost[0] - cost[1] - cost[2]
        return (n_classes[0] > 1) & (saving > np.maximum(charge, 0))
