"""The best cut of one column at one node, scored with scikit-learn's arithmetic.

A cut is the highest rank that goes left. Its score is minus the weighted Gini impurity of the
two sides. Weights are whole numbers, so their sums and squares are exact in any order; only the
last few operations round, and `_scores` does those as scikit-learn does. The lowest cut wins a tie.
"""

from typing import Any, NamedTuple

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from fsl_duck.scoring.engines.tree_data import (
    FEATURE_THRESHOLD,
    Ranked,
    Rows,
    label_of,
    row_of,
    span,
    weight_of,
)
from fsl_duck.scoring.engines.tree_lanes import (
    WIDTH,
    floats,
    inlined,
    largest,
    last,
    load,
    running_sum,
    spread,
    store,
    where,
    with_lane,
)

NO_CUT = -np.inf
_NO_RANK = 2**30


class Workspace(NamedTuple):
    """Scratch arrays. `histogram`, `carried` and `seen` are all zero between searches.

    `labels` and `totals` list the classes of the node last counted, and their weights.
    """

    labels: np.ndarray
    totals: np.ndarray
    histogram: np.ndarray
    carried: np.ndarray
    seen: np.ndarray
    bin_of_rank: np.ndarray
    rank_of_bin: np.ndarray
    steps: np.ndarray


def workspace_for(data: Ranked) -> Workspace:
    n_ranks = int(np.diff(data.offsets).max()) + WIDTH
    return Workspace(
        np.zeros(data.n_classes, np.uint32),
        np.zeros(data.n_classes, np.float64),
        np.zeros(n_ranks * data.n_classes, np.int32),
        np.zeros(data.n_classes, np.int32),
        np.zeros(n_ranks // 64 + 1, np.int64),
        np.zeros(n_ranks, np.uint32),
        np.zeros(n_ranks, np.uint32),
        np.arange(WIDTH, dtype=np.int32),
    )


@inlined
def count_classes(work: Workspace, entries: np.ndarray, rows: Rows) -> tuple[int, int]:
    """List a node's classes in the workspace. Return their number and the node's weight."""
    slot, previous, total, weight = -1, -1, 0, 0
    for at in span(rows.start, rows.tests):
        label = label_of(entries[at])
        slot += label != previous
        total = total * (label == previous) + weight_of(entries[at])
        weight += weight_of(entries[at])
        work.labels[np.uintp(slot)] = previous = label
        work.totals[np.uintp(slot)] = total
    return slot + 1, weight


@inlined
def _scores(left: Any, left_squares: Any, right: Any, right_squares: Any, min_leaf: int) -> Any:
    one = spread(1.0)
    left_impurity = one - left_squares / (left * left)
    right_impurity = one - right_squares / (right * right)
    scores = right * -1.0 * right_impurity - left * left_impurity
    return where((left >= min_leaf) & (right >= min_leaf), scores, NO_CUT)


@inlined
def _best_lane(scores: Any, cuts: Any) -> tuple[float, int]:
    score = largest(scores)
    return score, -np.int64(largest(where(scores == score, cuts * -1, -_NO_RANK)))


@inlined
def _cut_by_pairs(
    data: Ranked, entries: np.ndarray, rows: Rows, column: int, min_leaf: int
) -> tuple[float, int]:
    """Try each row's rank as the cut, a vector of them at a time. Best for a few rows."""
    zero = spread(np.int32(0))
    best, best_cuts = spread(NO_CUT), zero
    for first in range(rows.start, rows.tests, WIDTH):
        cuts = zero
        for lane in range(WIDTH):
            entry = entries[np.uintp(min(first + lane, rows.tests - 1))]
            cuts = with_lane(cuts, lane, data.ranks[row_of(entry), column])

        left = left_squares = right_squares = class_left = class_right = zero
        previous, total = -1, 0
        for at in span(rows.start, rows.tests):
            entry = entries[at]
            weight = spread(np.int32(weight_of(entry)))
            to_right = where(cuts < data.ranks[row_of(entry), column], weight, 0)
            to_left = weight - to_right
            same_class = -np.int32(label_of(entry) == previous)
            before_left, before_right = class_left & same_class, class_right & same_class
            class_left, class_right = before_left + to_left, before_right + to_right
            left_squares = left_squares + to_left * (before_left + class_left)
            right_squares = right_squares + to_right * (before_right + class_right)
            left = left + to_left
            previous, total = label_of(entry), total + weight_of(entry)

        right = spread(np.int32(total)) - left
        scores = _scores(
            floats(left), floats(left_squares), floats(right), floats(right_squares), min_leaf
        )
        better = (scores > best) | ((scores == best) & (cuts < best_cuts))
        best, best_cuts = where(better, scores, best), where(better, cuts, best_cuts)
    return _best_lane(best, best_cuts)


@inlined
def _number_bins(
    data: Ranked, work: Workspace, entries: np.ndarray, rows: Rows, column: int
) -> None:
    """Give consecutive bins to the ranks present, and one bin to values too close to cut apart."""
    low, high = _NO_RANK, 0
    for at in span(rows.start, rows.tests):
        rank = np.int64(data.ranks[row_of(entries[at]), column])
        work.seen[rank >> 6] |= 1 << (rank & 63)
        low, high = min(low, rank), max(high, rank)
    values = data.values[data.offsets[column] :]
    number, reach = -1, np.float32(-np.inf)
    for word in range(low >> 6, (high >> 6) + 1):
        bits, work.seen[word] = work.seen[word], 0
        while bits:
            rank = word * 64 + trailing_zeros(bits)
            bits &= bits - 1
            number += values[np.uintp(rank)] > reach
            reach = values[np.uintp(rank)] + FEATURE_THRESHOLD
            work.bin_of_rank[np.uintp(rank)] = number
            work.rank_of_bin[np.uintp(number)] = rank


@inlined
def _cell(data: Ranked, label: int, number: int) -> int:
    """Locate a bin in the histogram, which holds a vector of bins for each class in turn."""
    return np.uintp((number & -WIDTH) * data.n_classes + label * WIDTH + (number & WIDTH - 1))


@inlined
def _sweep(
    data: Ranked, work: Workspace, low: int, high: int, classes: tuple[int, int], min_leaf: int
) -> tuple[float, int]:
    """Score a cut after each bin from `low` to `high`, emptying the histogram on the way."""
    n_classes, weight = classes
    zero = spread(np.int32(0))
    best, best_cuts = spread(NO_CUT), zero
    for first in range(low & -WIDTH, high + 1, WIDTH):
        left, left_squares, right_squares = zero, spread(0.0), spread(0.0)
        for slot in range(n_classes):
            cell = _cell(data, np.int64(work.labels[slot]), first)
            counts = running_sum(load(work.histogram, cell)) + work.carried[slot]
            store(work.histogram, cell, zero)
            work.carried[slot] = last(counts) * (first + WIDTH <= high)
            class_left = floats(counts)
            class_right = class_left - work.totals[slot]
            left = left + counts
            left_squares = left_squares + class_left * class_left
            right_squares = right_squares + class_right * class_right
        right = spread(np.int32(weight)) - left
        scores = _scores(floats(left), left_squares, floats(right), right_squares, min_leaf)
        better = scores > best
        best = where(better, scores, best)
        best_cuts = where(better, load(work.steps, 0) + first, best_cuts)
    return _best_lane(best, best_cuts)


@inlined
def _cut_by_histogram(
    data: Ranked,
    work: Workspace,
    entries: np.ndarray,
    rows: Rows,
    column: int,
    classes: tuple[int, int],
    renumber: bool,
    min_leaf: int,
) -> tuple[float, int]:
    if renumber:
        _number_bins(data, work, entries, rows, column)
    low, high = _NO_RANK, 0
    for at in span(rows.start, rows.tests):
        entry = entries[at]
        number = np.int64(data.ranks[row_of(entry), column])
        if renumber:
            number = np.int64(work.bin_of_rank[number])
        work.histogram[_cell(data, label_of(entry), number)] += weight_of(entry)
        low, high = min(low, number), max(high, number)
    score, cut = _sweep(data, work, low, high, classes, min_leaf)
    return score, np.int64(work.rank_of_bin[cut]) if renumber else cut


@inlined
def best_cut(
    data: Ranked,
    work: Workspace,
    entries: np.ndarray,
    rows: Rows,
    column: int,
    classes: tuple[int, int],
    min_leaf: int,
) -> tuple[float, int, tuple[int, int]]:
    """Return the score and rank of the best cut, or a score of NO_CUT.

    `classes` is (0, 0) for a node's first column; pass the last result's on to its next one.
    """
    size = rows.tests - rows.start
    n_ranks = np.int64(data.offsets[column + 1]) - np.int64(data.offsets[column])
    if size <= min(max(n_ranks // 3, 8), 24) and not data.blurred[column]:
        score, cut = _cut_by_pairs(data, entries, rows, column, min_leaf)
        return score, cut, classes
    if classes[0] == 0:
        classes = count_classes(work, entries, rows)
    renumber = data.blurred[column] or n_ranks > 4 * size
    score, cut = _cut_by_histogram(data, work, entries, rows, column, classes, renumber, min_leaf)
    return score, cut, classes
