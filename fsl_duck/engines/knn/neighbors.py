"""The k nearest rows met so far, in a heap that drops tied rows as scikit-learn's does."""

from typing import NamedTuple

import numpy as np

from fsl_duck.engines.blocks import Blocks, choose
from fsl_duck.simd.bits import as_bits, lowest_bit, without_lowest_bit
from fsl_duck.simd.compiling import allocating, inlined
from fsl_duck.simd.lanes import load, spread

# Distances are computed and compared this many at once. Their arrays need as many spare cells.
LANES = 16

UNDECIDED = -1


class Queries(NamedTuple):
    """Subsets of a fold, and their `answers` by (subset, test row, place).

    With one place, an answer is the label that wins the vote; with k, the labels of the neighbors
    in any order. Until it is known, its first place is UNDECIDED. `labels` are those of the
    training rows, and `exact` marks the subsets on whose columns no distance is ever rounded.
    """

    blocks: Blocks
    labels: np.ndarray
    masks: np.ndarray
    exact: np.ndarray
    k: int
    answers: np.ndarray


class Neighbors(NamedTuple):
    """A max-heap of squared distances, and the labels that go with them."""

    distances: np.ndarray
    labels: np.ndarray


@allocating
def open_question(queries: Queries, subset: int) -> tuple[np.ndarray, np.ndarray, int]:
    """Return a subset's undecided test rows, its blocks, and their number of columns."""
    rows, n_rows = np.empty(queries.answers.shape[1], np.int64), 0
    for row in range(rows.size):
        rows[n_rows] = row
        n_rows += queries.answers[subset, row, 0] == UNDECIDED
    chosen = np.empty(queries.blocks.bits.size, np.int64)
    n_blocks, n_columns = choose(queries.blocks, queries.masks[subset], chosen)
    return rows[:n_rows], chosen[:n_blocks], n_columns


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
            distance = distances[np.uint64(cell + lane)]
            if distance < heap.distances[0]:
                _replace_farthest(heap, distance, labels[np.uint64(first + lane)])


@inlined
def _replace_farthest(heap: Neighbors, distance: float, label: int) -> None:
    """Sink a row from the top while a child is farther: the left one, if they are level."""
    distances, labels = heap
    place, child = 0, 1
    while child < labels.size:
        sibling = min(child + 1, labels.size - 1)
        child += distances[np.uint64(sibling)] > distances[np.uint64(child)]
        if distances[np.uint64(child)] <= distance:
            break
        distances[np.uint64(place)] = distances[np.uint64(child)]
        labels[np.uint64(place)] = labels[np.uint64(child)]
        place, child = child, 2 * child + 1
    distances[np.uint64(place)], labels[np.uint64(place)] = distance, label


@inlined
def conclude(labels: np.ndarray, votes: np.ndarray, answer: np.ndarray) -> None:
    """Answer from the neighbors' labels. The lowest wins a tied vote. `votes` stays all zero."""
    if answer.size == labels.size:
        for place, label in enumerate(labels):
            answer[place] = label
        return
    winner = labels[0]
    for label in labels:
        votes[label] += 1
        if (votes[label], winner) > (votes[winner], label):
            winner = label
    for label in labels:
        votes[label] = 0
    answer[0] = winner
