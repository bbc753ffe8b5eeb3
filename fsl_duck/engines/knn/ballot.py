"""The vote of a test row whose distances are known only within a margin.

A training row is then surely a neighbor, surely not one, or borderline. The vote is decided if the
same class wins whichever borderline rows fill the open places. The neighbors' labels are decided if
all the borderline rows are needed, or all have one label.
"""

from typing import NamedTuple

import numpy as np

from fsl_duck.engines.knn.neighbors import LANES, UNDECIDED
from fsl_duck.simd.bits import append_positions, as_bits, count_bits
from fsl_duck.simd.compiling import inlined, span
from fsl_duck.simd.lanes import load, spread

# The k-th distance is first bounded by the k-th of the lanes' minima.
MOST_NEIGHBORS = LANES

# Lists of distances are padded with infinity to fill words of one bit a row.
WORD = 4 * LANES


class Ballot(NamedTuple):
    """Scratch space for one vote. The counts by class are zero between votes.

    `minima` holds the least distance in each lane, and `nearest` has a cell for each neighbor.
    `chosen` is room for their labels, which are wanted instead of the winner if `keeps_labels`.
    """

    minima: np.ndarray
    candidates: np.ndarray
    nearest: np.ndarray
    sure: np.ndarray
    borderline: np.ndarray
    chosen: np.ndarray
    keeps_labels: bool


def blank_ballot(n_rows: int, k: int, n_classes: int, keeps_labels: bool) -> Ballot:
    return Ballot(
        np.empty(LANES, np.float32),
        np.empty(n_rows + 1, np.uint32),
        np.empty(k, np.float32),
        np.zeros(n_classes, np.int64),
        np.zeros(n_classes, np.int64),
        np.zeros(k + 1, np.int32),
        keeps_labels,
    )


@inlined
def vote(
    ballot: Ballot,
    distances: np.ndarray,
    y: np.ndarray,
    relative: float,
    absolute: float,
    crowd: int,
) -> int:
    """Return the label that wins for any distances within the margins, or UNDECIDED.

    A ballot that keeps labels writes them to `chosen` instead, and returns the first.
    A vote with more than `crowd` candidates is not worth counting, and is left undecided.
    """
    k = ballot.nearest.size
    n_candidates = gather(ballot, distances, kth_minimum(ballot) * (1 + relative) + absolute)
    if n_candidates > crowd:
        return UNDECIDED
    candidates = ballot.candidates[:n_candidates]
    if ballot.keeps_labels:
        return _certain_labels(ballot, distances, y, candidates, relative, absolute)

    # Most rows lie among one class, which has a majority whichever candidates are left out.
    label, n_others = y[candidates[0]], 0
    for row in candidates:
        n_others += y[row] != label
    if 2 * n_others < k:
        return label

    kth = _kth_distance(distances, candidates, ballot.nearest)
    margin = kth * relative + absolute
    n_open, n_borderline = k, 0
    for row in candidates:
        sure = distances[row] < kth - margin
        borderline = (distances[row] <= kth + margin) ^ sure
        ballot.sure[y[row]] += sure
        ballot.borderline[y[row]] += borderline
        n_open -= sure
        n_borderline += borderline
    return _certain_winner(ballot, n_open, n_borderline)


@inlined
def _certain_labels(
    ballot: Ballot,
    distances: np.ndarray,
    y: np.ndarray,
    candidates: np.ndarray,
    relative: float,
    absolute: float,
) -> int:
    k, chosen = ballot.nearest.size, ballot.chosen
    label, n_others = y[candidates[0]], 0
    for place in span(0, candidates.size):
        chosen[min(place, k)] = y[candidates[place]]
        n_others += y[candidates[place]] != label
    if n_others == 0 or candidates.size == k:
        return chosen[0]

    kth = _kth_distance(distances, candidates, ballot.nearest)
    margin = kth * relative + absolute
    count = 0
    for place in span(0, candidates.size):
        chosen[np.uint64(min(count, k))] = y[candidates[place]]
        count += distances[candidates[place]] <= kth + margin
    if count == k:
        return chosen[0]

    count, label = 0, UNDECIDED
    for row in candidates:
        if distances[row] < kth - margin:
            chosen[count] = y[row]
            count += 1
        elif distances[row] <= kth + margin:
            if label != UNDECIDED and label != y[row]:
                return UNDECIDED
            label = y[row]
    chosen[count:] = label
    return chosen[0]


@inlined
def kth_minimum(ballot: Ballot) -> float:
    """Return a distance within which lie at least k rows, and usually few more."""
    lanes, kth = load(ballot.minima, 0, LANES), np.float32(np.inf)
    for lane in range(LANES):
        minimum = ballot.minima[lane]
        rank = count_bits(as_bits(lanes <= minimum))
        kth = min(kth, minimum if rank >= ballot.nearest.size else kth)
    return np.float64(kth)


@inlined
def gather(ballot: Ballot, distances: np.ndarray, reach: float) -> int:
    """List the rows within reach as the candidates, and return their number."""
    limit, count = spread(np.float32(reach), LANES), 0
    for word in range(0, distances.size, WORD):
        within = 0
        for lane in range(0, WORD, LANES):
            within |= as_bits(load(distances, word + lane, LANES) <= limit) << lane
        count = append_positions(ballot.candidates, count, within, word)
    return count


@inlined
def _kth_distance(distances: np.ndarray, rows: np.ndarray, nearest: np.ndarray) -> float:
    nearest[:] = np.inf
    for row in rows:
        distance = distances[row]
        for rank in range(nearest.size):
            nearest[rank], distance = min(nearest[rank], distance), max(nearest[rank], distance)
    return nearest[-1]


@inlined
def _certain_winner(ballot: Ballot, n_open: int, n_borderline: int) -> int:
    """Return the class that wins however borderline rows fill the open places; clear the counts.

    Its fewest votes must beat every other class's most. A standing is a class's votes with its
    label as the last digit, reversed, because the lowest label wins a tied vote.
    """
    n_classes = ballot.sure.size
    assured = hoped = second_hoped = 0
    for label in range(n_classes):
        sure, borderline = ballot.sure[label], ballot.borderline[label]
        digit = n_classes - 1 - label
        ballot.sure[label] = ballot.borderline[label] = 0
        fewest = (sure + max(0, n_open - (n_borderline - borderline))) << 32 | digit
        most = (sure + min(n_open, borderline)) << 32 | digit
        assured = max(assured, fewest)
        hoped, second_hoped = max(hoped, most), max(second_hoped, min(hoped, most))
    # Only the class with the highest hope can be assured of more than the second highest.
    return n_classes - 1 - (assured & 0xFFFFFFFF) if assured > second_hoped else UNDECIDED
