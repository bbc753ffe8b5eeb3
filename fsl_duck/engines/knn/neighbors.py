"""The k nearest rows met so far, kept in scikit-learn's own heap, and their vote."""

from typing import NamedTuple

import numpy as np

from fsl_duck.data.encoding import Fold
from fsl_duck.engines.knn.routines import heap_push
from fsl_duck.engines.lattice import selects
from fsl_duck.simd.bits import as_bits, lowest_bit, without_lowest_bit
from fsl_duck.simd.compiling import allocating, inlined
from fsl_duck.simd.lanes import load, spread

# Distances are computed and compared this many at once. Their arrays need as many spare cells.
LANES = 16

UNDECIDED = -1


class Queries(NamedTuple):
    """Subsets of a fold, and their labels by (subset, test row), some still UNDECIDED.

    `exact` marks the subsets on whose columns no distance is ever rounded.
    """

    fold: Fold
    masks: np.ndarray
    exact: np.ndarray
    k: int
    predictions: np.ndarray


class Neighbors(NamedTuple):
    """A max-heap of squared distances, and the labels that go with them."""

    distances: np.ndarray
    labels: np.ndarray


@allocating
def open_question(queries: Queries, subset: int) -> tuple[np.ndarray, np.ndarray]:
    """Return a subset's undecided test rows, and its columns."""
    bits, predictions = queries.fold.column_bits, queries.predictions[subset]
    rows, columns = np.empty(predictions.size, np.int64), np.empty(bits.size, np.int64)
    n_rows = n_columns = 0
    for row, label in enumerate(predictions):
        rows[n_rows] = row
        n_rows += label == UNDECIDED
    for column, bit in enumerate(bits):
        columns[n_columns] = column
        n_columns += selects(queries.masks[subset], bit)
    return rows[:n_rows], columns[:n_columns]


@inlined
def offer(
    heap: Neighbors, distances: np.ndarray, labels: np.ndarray, start: int, stop: int
) -> None:
    """Offer training rows `start` to `stop` in order. Their distances begin at index 0."""
    for first in range(start, stop, 2 * LANES):
        cell, farthest = first - start, spread(heap.distances[0], LANES)
        nearer = as_bits(load(distances, cell, LANES) < farthest)
        nearer |= as_bits(load(distances, cell + LANES, LANES) < farthest) << LANES
        nearer &= (1 << min(2 * LANES, stop - first)) - 1
        while nearer:
            lane = lowest_bit(nearer)
            nearer = without_lowest_bit(nearer)
            heap_push(
                heap.distances.ctypes.data,
                heap.labels.ctypes.data,
                heap.labels.size,
                distances[cell + lane],
                labels[first + lane],
            )


@inlined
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
