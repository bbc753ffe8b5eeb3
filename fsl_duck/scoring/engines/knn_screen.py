"""Votes that no tie and no rounding can change, from distances shared between subsets.

Squared distances add over features, so each test row walks the subsets with one float32 vector
addition a subset. A training row is then surely a neighbor, surely not one, or borderline.
"""

from typing import NamedTuple

import numpy as np
from numba import njit

from fsl_duck.scoring.engines.knn_neighbors import LANES, UNDECIDED
from fsl_duck.scoring.engines.nb_lanes import as_bits, count_bits, load, lowest_bit, repeat, store
from fsl_duck.scoring.engines.nb_lattice import UNFINISHED

# The k-th distance is first bounded by the k-th of the lanes' minima.
MOST_NEIGHBORS = LANES

# Training rows are padded, at an infinite distance, to fill words of one bit a row.
WORD = 4 * LANES

EPSILON_32, EPSILON_64 = 2.0**-23, 2.0**-52
UNDERFLOW = 1e-35


class Ballot(NamedTuple):
    """Scratch space for one vote. The counts by class are zero between votes."""

    minima: np.ndarray
    candidates: np.ndarray
    nearest: np.ndarray
    sure: np.ndarray
    borderline: np.ndarray


@njit(cache=True, nogil=True)
def screen(
    by_column: np.ndarray,
    y_train: np.ndarray,
    x_test: np.ndarray,
    column_bits: np.ndarray,
    steps: np.ndarray,
    brute_force: np.ndarray,
    k: int,
    n_classes: int,
) -> np.ndarray:
    """Return labels by (subset, test row), and UNDECIDED where borderline rows could sway the vote.

    `by_column` is the transposed training matrix, and `brute_force` marks the subsets for which
    scikit-learn would use it.
    """
    n_terms, size = 1, -(-y_train.size // WORD) * WORD
    for bit in column_bits:
        n_terms = max(n_terms, bit + 2)
    terms, sums = np.zeros((n_terms, size), np.float32), np.zeros((n_terms + 1, size), np.float32)
    sums[0, y_train.size :] = np.inf
    norm_terms, norms = np.empty(n_terms), np.zeros(n_terms + 1)
    ballot = Ballot(
        np.empty(LANES, np.float32),
        np.empty(size + 1, np.uint32),
        np.empty(k, np.float32),
        np.zeros(n_classes, np.int64),
        np.zeros(n_classes, np.int64),
    )
    # Each margin is twice what two distances can be off by together. Ours is rounded to float32
    # once a column and once a step. Brute force loses digits of (|x| + |y|)², which is at most
    # 8 |x|² plus twice the distance.
    relative = 2 * EPSILON_32 * (column_bits.size + n_terms + 2)
    cancellation = 16 * EPSILON_64 * (column_bits.size + 4)

    predictions = np.empty((brute_force.size, len(x_test)), np.int32)
    for row in range(len(x_test)):
        _measure(by_column, x_test[row], column_bits, terms, norm_terms)
        for step in range(len(steps)):
            depth, bit, subset = steps[step, 0], steps[step, 1], steps[step, 2]
            _add(sums, depth, terms, bit if depth else n_terms - 1, ballot.minima)
            norms[depth + 1] = norms[depth] + norm_terms[bit]
            if subset != UNFINISHED:
                absolute = UNDERFLOW + brute_force[subset] * cancellation * norms[depth + 1]
                predictions[subset, row] = _vote(
                    sums, depth + 1, y_train, relative, absolute, ballot
                )
    return predictions


@njit
def _measure(
    by_column: np.ndarray, point: np.ndarray, bits: np.ndarray, terms: np.ndarray, norms: np.ndarray
) -> None:
    """Write each bit's share of a point's squared distances, and of its squared length."""
    for bit in bits:
        terms[bit][:], norms[bit] = 0, 0
    for column, bit in enumerate(bits):
        term, values, value = terms[bit], by_column[column], point[column]
        norms[bit] += value * value
        for row in range(values.size):
            term[row] += np.float32((values[row] - value) * (values[row] - value))


@njit(inline="always")
def _add(sums: np.ndarray, depth: int, terms: np.ndarray, bit: int, minima: np.ndarray) -> None:
    """Take a step of the walk, and keep the least distance that passed through each lane."""
    size = sums.shape[1]
    least = repeat(np.float32(np.inf), LANES)
    for word in range(0, size, WORD):
        for row in range(word, word + WORD, LANES):
            total = load(sums, depth * size + row, LANES) + load(terms, bit * size + row, LANES)
            store(sums, (depth + 1) * size + row, total)
            least = min(least, total)
    store(minima, 0, least)


@njit(inline="always")
def _vote(
    sums: np.ndarray, depth: int, y: np.ndarray, relative: float, absolute: float, ballot: Ballot
) -> int:
    k = ballot.nearest.size
    reach = _kth_minimum(ballot.minima, k) * (1 + relative) + absolute
    n_candidates = _gather(sums, depth, np.float32(reach), ballot.candidates)

    # Most rows lie among one class, which has a majority whichever candidates are left out.
    label, n_alike = y[ballot.candidates[0]], 0
    for candidate in range(n_candidates):
        n_alike += y[ballot.candidates[candidate]] == label
    if 2 * (k - (n_candidates - n_alike)) > k:
        return label

    kth = _kth_distance(sums, depth, n_candidates, ballot)
    margin = kth * relative + absolute
    n_open, n_borderline = k, 0
    for candidate in range(n_candidates):
        row = ballot.candidates[candidate]
        sure = sums[depth, row] < kth - margin
        borderline = (sums[depth, row] <= kth + margin) ^ sure
        ballot.sure[y[row]] += sure
        ballot.borderline[y[row]] += borderline
        n_open -= sure
        n_borderline += borderline
    return _certain_winner(ballot, n_open, n_borderline)


@njit(inline="always")
def _kth_minimum(minima: np.ndarray, k: int) -> float:
    lanes, kth = load(minima, 0, LANES), np.float32(np.inf)
    for lane in range(LANES):
        rank = count_bits(as_bits(lanes <= repeat(minima[lane], LANES)))
        kth = min(kth, minima[lane] if rank >= k else np.float32(np.inf))
    return kth


@njit(inline="always")
def _gather(sums: np.ndarray, depth: int, reach: float, candidates: np.ndarray) -> int:
    """List the training rows within reach, and return their number."""
    size, limit, count = sums.shape[1], repeat(reach, LANES), 0
    for word in range(0, size, WORD):
        within = 0
        for lane in range(0, WORD, LANES):
            within |= as_bits(load(sums, depth * size + word + lane, LANES) <= limit) << lane
        # Most words hold a row or none. Writing regardless spares a branch that is hard to guess.
        while True:
            candidates[np.uint64(count)] = word + lowest_bit(within)
            count += within != 0
            within &= within - 1
            if not within:
                break
    return count


@njit(inline="always")
def _kth_distance(sums: np.ndarray, depth: int, n_candidates: int, ballot: Ballot) -> float:
    nearest = ballot.nearest
    nearest[:] = np.inf
    for candidate in range(n_candidates):
        distance = sums[depth, ballot.candidates[candidate]]
        for rank in range(nearest.size):
            nearest[rank], distance = min(nearest[rank], distance), max(nearest[rank], distance)
    return nearest[-1]


@njit(inline="always")
def _certain_winner(ballot: Ballot, n_open: int, n_borderline: int) -> int:
    """Return the class that wins however borderline rows fill the open places; clear the counts.

    Its fewest votes must beat every other class's most. A standing is a class's votes with its
    label as the last digit, reversed, because the lowest label wins a tied vote.
    """
    n_classes = ballot.sure.size
    assured = hoped = second_hoped = 0
    for label in range(n_classes):
        sure, borderline, digit = (
            ballot.sure[label],
            ballot.borderline[label],
            n_classes - 1 - label,
        )
        ballot.sure[label] = ballot.borderline[label] = 0
        fewest = (sure + max(0, n_open - (n_borderline - borderline))) << 32 | digit
        most = (sure + min(n_open, borderline)) << 32 | digit
        assured = max(assured, fewest)
        hoped, second_hoped = max(hoped, most), max(second_hoped, min(hoped, most))
    # Only the class with the highest hope can be assured of more than the second highest.
    return n_classes - 1 - (assured & 0xFFFFFFFF) if assured > second_hoped else UNDECIDED
