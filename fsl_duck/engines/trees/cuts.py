"""The best cut of a column at a node, scored with scikit-learn's arithmetic.

A cut is the highest rank that goes left. Its score is minus the weighted Gini impurity of the
two sides. Weights are whole numbers, so their sums and squares are exact in any order; only the
last few operations round, and `gini` does those as scikit-learn does. The lowest cut wins a tie.
"""

from typing import Any, NamedTuple

import numpy as np

from fsl_duck.engines.trees.data import (
    FEATURE_THRESHOLD,
    Ranked,
    cell_of,
    label_of,
    weight_of,
)
from fsl_duck.engines.trees.gini import DOUBTFUL, NO_CUT, Criterion, cut_scores
from fsl_duck.engines.trees.means import best_mean_cut
from fsl_duck.simd.bits import lowest_bit, without_lowest_bit
from fsl_duck.simd.compiling import (
    Pointer,
    either,
    inlined,
    keep_apart,
    pointer,
    signed,
    span,
)
from fsl_duck.simd.lanes import (
    WIDTH,
    floats,
    largest,
    last,
    load,
    running_sum,
    spread,
    store,
    where,
    with_lane,
)

UNSEARCHED = np.inf

# scikit-learn makes a leaf where a cut's gain rounds to below -2^-52. Up to this weight a gain is
# exactly zero or at least 8 / weight^4, and neither can. Above it, a tiny gain is DOUBTFUL.
_SAFE_WEIGHT = 8192

# A class's histogram is a header and then the bins of up to three columns.
_WEIGHT_SO_FAR, _CARRY, _HEADER, _BATCH = 0, 1, WIDTH, 3


class Workspace(NamedTuple):
    """Scratch arrays. Bins, carries, `sums` and `seen` are all zero between searches."""

    histograms: np.ndarray
    sums: np.ndarray
    n_bins: int
    seen: np.ndarray
    bin_of_rank: np.ndarray
    rank_of_bin: np.ndarray
    queue: np.ndarray


class Columns(NamedTuple):
    """What one node knows of each column: bounds on its ranks, and its best score and cut."""

    low: Pointer
    high: Pointer
    scores: Pointer
    cuts: Pointer


def workspace_for(data: Ranked) -> Workspace:
    n_bins = data.most_ranks + WIDTH
    return Workspace(
        histograms=np.zeros((data.n_classes + 1) * (_HEADER + _BATCH * n_bins), np.int32),
        sums=np.zeros(2 * n_bins),
        n_bins=n_bins,
        seen=np.zeros(n_bins // 64 + 1, np.int64),
        bin_of_rank=np.zeros(n_bins, np.uint32),
        rank_of_bin=np.zeros(n_bins, np.uint32),
        queue=np.zeros(data.bits.size + _BATCH, np.uint32),
    )


@inlined
def _best_lane(scores: Any, cuts: Any) -> tuple[float, int]:
    score = largest(scores)
    return score, -signed(largest(where(scores == score, cuts * -1, -(2**30))))


@inlined
def _try_each_row(
    entries: Pointer, size: int, ranks: Pointer, criterion: Criterion
) -> tuple[float, int]:
    """Score every row's rank as the cut, a vector of them at a time. This needs no sorting."""
    keep_apart()
    zero = spread(np.int32(0))
    best, best_cuts, first = spread(NO_CUT), zero, 0
    while first < size:
        cuts = zero
        for lane in range(WIDTH):
            cuts = with_lane(cuts, lane, ranks[cell_of(entries[min(first + lane, size - 1)])])

        left = left_squares = right_squares = class_left = class_right = zero
        previous, total = -1, 0
        for at in span(0, size):
            entry = entries[at]
            weight = spread(np.int32(weight_of(entry)))
            to_right = where(cuts < ranks[cell_of(entry)], weight, 0)
            to_left = weight - to_right
            same_class = -np.int32(label_of(entry) == previous)
            before_left, before_right = class_left & same_class, class_right & same_class
            class_left, class_right = before_left + to_left, before_right + to_right
            left_squares = left_squares + to_left * (before_left + class_left)
            right_squares = right_squares + to_right * (before_right + class_right)
            left = left + to_left
            previous, total = label_of(entry), total + weight_of(entry)

        right = spread(np.int32(total)) - left
        scores = cut_scores(
            floats(left), floats(left_squares), floats(right), floats(right_squares), criterion
        )
        better = (scores > best) | ((scores == best) & (cuts < best_cuts))
        best, best_cuts = where(better, scores, best), where(better, cuts, best_cuts)
        first += WIDTH
    return _best_lane(best, best_cuts)


@inlined
def _fill(
    entries: Pointer, size: int, histograms: Pointer, n_bins: int, ranks: tuple, bins: Any
) -> int:
    """Add up the rows' weights by class and rank in one pass, for each column in `ranks`.

    Classes take histograms in turn, from the second on. Return where the last one starts.
    If `bins` is given, it maps the first column's ranks to bins.
    """
    keep_apart()
    stride, start, previous, total = _HEADER + _BATCH * n_bins, 0, -1, 0
    for at in span(0, size):
        entry = entries[at]
        start += either(label_of(entry) != previous, stride, 0)
        previous, total = label_of(entry), total + weight_of(entry)
        histogram = pointer(histograms, start)
        histogram[_WEIGHT_SO_FAR] = total
        for which in range(len(ranks)):
            rank = ranks[which][cell_of(entry)]
            number = signed(rank if bins is None else bins[rank])
            histogram[_HEADER + which * n_bins + number] += weight_of(entry)
    return start


@inlined
def _sweep(
    histograms: Pointer,
    n_bins: int,
    end: int,
    which: int,
    low: int,
    high: int,
    criterion: Criterion,
) -> tuple[float, int]:
    """Score a cut after each of a column's bins from `low` to `high`, and empty them."""
    keep_apart()
    stride, zero = _HEADER + _BATCH * n_bins, spread(np.int32(0))
    total = histograms[end + _WEIGHT_SO_FAR]
    best, best_cuts = spread(NO_CUT), zero
    cuts = running_sum(zero + 1) + (low - 1)
    while low <= high:
        left, left_squares, right_squares = zero, spread(0.0), spread(0.0)
        more, bins = -np.int32(low + WIDTH <= high), _HEADER + which * n_bins + low
        start, before = 0, 0
        while start < end:
            start += stride
            histogram = pointer(histograms, start)
            counts = running_sum(load(histogram, bins)) + histogram[_CARRY]
            store(histogram, bins, zero)
            histogram[_CARRY] = last(counts & more)
            class_left = floats(counts)
            class_right = floats(counts - (histogram[_WEIGHT_SO_FAR] - before))
            before = histogram[_WEIGHT_SO_FAR]
            left = left + counts
            left_squares = left_squares + class_left * class_left
            right_squares = right_squares + class_right * class_right
        right = spread(total) - left
        scores = cut_scores(floats(left), left_squares, floats(right), right_squares, criterion)
        better = scores > best
        best, best_cuts = where(better, scores, best), where(better, cuts, best_cuts)
        low, cuts = low + WIDTH, cuts + WIDTH
    score, cut = _best_lane(best, best_cuts)
    # The last lane has every row on the left, which gives the node's own impurity.
    if total > _SAFE_WEIGHT and score + total - last(left_squares) / total < 1e-14 * total:
        return score, DOUBTFUL
    return score, cut


@inlined
def _number_bins(
    work: Workspace,
    entries: Pointer,
    size: int,
    ranks: Pointer,
    values: Pointer,
    low: int,
    high: int,
) -> int:
    """Give consecutive bins to the ranks present, and one bin to values too close to cut apart.

    Return the last bin.
    """
    seen = pointer(work.seen, 0)
    for at in span(0, size):
        rank = signed(ranks[cell_of(entries[at])])
        seen[rank >> 6] |= 1 << (rank & 63)
    number, reach = -1, np.float32(-np.inf)
    for word in span(low >> 6, (high >> 6) + 1):
        bits, seen[word] = signed(seen[word]), 0
        while bits:
            rank = word * 64 + lowest_bit(bits)
            bits = without_lowest_bit(bits)
            number += signed(np.float32(values[rank]) > reach)
            reach = np.float32(values[rank]) + FEATURE_THRESHOLD
            work.bin_of_rank[np.uintp(rank)] = number
            work.rank_of_bin[np.uintp(number)] = rank
    return number


@inlined
def _search_sparse(
    data: Ranked,
    work: Workspace,
    entries: Pointer,
    size: int,
    column: int,
    known: Columns,
    criterion: Criterion,
) -> tuple[float, int]:
    ranks, values = pointer(data.ranks, column), pointer(data.values, data.offsets[column])
    low, high = signed(known.low[column]), signed(known.high[column])
    top = _number_bins(work, entries, size, ranks, values, low, high)
    if data.targets.size:
        bins = pointer(work.bin_of_rank, 0), pointer(work.rank_of_bin, 0), top
        return best_mean_cut(data, entries, size, ranks, bins, pointer(work.sums, 0), criterion)
    histograms = pointer(work.histograms, 0)
    end = _fill(entries, size, histograms, work.n_bins, (ranks,), pointer(work.bin_of_rank, 0))
    score, cut = _sweep(histograms, work.n_bins, end, signed(0), signed(0), top, criterion)
    return score, cut if cut == DOUBTFUL else signed(work.rank_of_bin[cut])


@inlined
def _search_queue(
    data: Ranked,
    work: Workspace,
    entries: Pointer,
    size: int,
    queued: int,
    known: Columns,
    criterion: Criterion,
) -> None:
    histograms, n_bins, done = pointer(work.histograms, 0), work.n_bins, 0
    while done < queued:
        batch, count = pointer(work.queue, done), min(queued - done, _BATCH)
        ranks = (
            pointer(data.ranks, batch[0]),
            pointer(data.ranks, batch[1]),
            pointer(data.ranks, batch[2]),
        )
        if count == 1:
            end = _fill(entries, size, histograms, n_bins, ranks[:1], None)
        elif count == 2:
            end = _fill(entries, size, histograms, n_bins, ranks[:2], None)
        else:
            end = _fill(entries, size, histograms, n_bins, ranks, None)
        for which in span(0, count):
            column = batch[which]
            low, high = signed(known.low[column]), signed(known.high[column])
            known.scores[column], known.cuts[column] = _sweep(
                histograms, n_bins, end, which, low, high, criterion
            )
        done += count


@inlined
def search(
    data: Ranked,
    work: Workspace,
    entries: Pointer,
    size: int,
    drawn: np.ndarray,
    known: Columns,
    criterion: Criterion,
) -> None:
    """Find the best cut through `size` training entries for each UNSEARCHED column drawn."""
    queued = 0
    for at in span(0, drawn.size):
        column = signed(drawn[at])
        if known.scores[column] != UNSEARCHED:
            continue
        width = signed(known.high[column]) - signed(known.low[column])
        needs_bins = data.blurred[column] | (data.targets.size > 0)
        # The methods agree; the sizes at which one overtakes another were measured.
        if size == 2:
            found = 0.0, signed(known.low[column])
        elif (size <= min(width // 2 + 2, 20)) & (not needs_bins):
            found = _try_each_row(entries, size, pointer(data.ranks, column), criterion)
        elif needs_bins | (width > 3 * size + 16):
            found = _search_sparse(data, work, entries, size, column, known, criterion)
        else:
            work.queue[np.uintp(queued)] = column
            queued += 1
            continue
        known.scores[column], known.cuts[column] = found
    _search_queue(data, work, entries, size, queued, known, criterion)
