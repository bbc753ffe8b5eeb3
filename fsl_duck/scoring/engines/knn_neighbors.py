"""The k nearest rows met so far, kept in scikit-learn's own heap, and their vote."""

from typing import NamedTuple

import numpy as np
from numba import njit

from fsl_duck.scoring.engines.knn_routines import heap_push
from fsl_duck.scoring.engines.nb_lanes import as_bits, load, lowest_bit, repeat

# Distances are computed and compared this many at once. Their arrays need as many spare cells.
LANES = 16

UNDECIDED = -1


class Neighbors(NamedTuple):
    """A max-heap of squared distances, and the labels that go with them."""

    distances: np.ndarray
    labels: np.ndarray


@njit(inline="always")
def offer(
    heap: Neighbors, distances: np.ndarray, labels: np.ndarray, start: int, stop: int
) -> None:
    """Offer training rows `start` to `stop` in order. Their distances begin at index 0."""
    for first in range(start, stop, 2 * LANES):
        cell, farthest = first - start, repeat(heap.distances[0], LANES)
        nearer = as_bits(load(distances, cell, LANES) < farthest)
        nearer |= as_bits(load(distances, cell + LANES, LANES) < farthest) << LANES
        nearer &= (1 << min(2 * LANES, stop - first)) - 1
        while nearer:
            lane = lowest_bit(nearer)
            nearer &= nearer - 1
            heap_push(
                heap.distances.ctypes.data,
                heap.labels.ctypes.data,
                heap.labels.size,
                distances[cell + lane],
                labels[first + lane],
            )


@njit(inline="always")
def commonest(labels: np.ndarray, votes: np.ndarray) -> int:
    """Return the commonest label, the lowest if several are. `votes` is all zero, and stays so."""
    winner = labels[0]
    for label in labels:
        votes[label] += 1
        if (votes[label], winner) > (votes[winner], label):
            winner = label
    for label in labels:
        votes[label] = 0
    return winner
