"""What happens at a node: surveying its columns, drawing some of them, and dividing its rows."""

import numpy as np

from fsl_duck.engines.trees.cuts import UNSEARCHED, Columns
from fsl_duck.engines.trees.data import (
    FEATURE_THRESHOLD,
    RAND_R_MAX,
    Limits,
    Ranked,
    Rows,
    cell_of,
    label_of,
    number_of,
    target_of,
    weight_of,
)
from fsl_duck.engines.trees.gini import NO_CUT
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
    greater,
    largest,
    lesser,
    load,
    spread,
    store,
    where,
)

NO_COLUMN = -1
# The grades that a survey gives. `lockstep` adds those of searched columns.
UNGRADED, CONSTANT = 0, 1
_SAMPLE = 16


@inlined
def is_pure(entries: Pointer, rows: Rows) -> bool:
    return label_of(entries[rows.start]) == label_of(entries[rows.tests - 1])


@inlined
def is_leaf(data: Ranked, limits: Limits, entries: Pointer, rows: Rows) -> bool:
    """Say whether a node is a leaf at any depth and whatever the draws."""
    if data.targets.size:
        alike = target_of(data, entries[rows.start]) == target_of(data, entries[rows.tests - 1])
    else:
        alike = is_pure(entries, rows)
    return alike | (rows.tests - rows.start < limits.min_split)


@inlined
def class_run(entries: Pointer, start: int, stop: int) -> tuple[int, int]:
    """Return where the rows of the class at `start` end, and their weight."""
    label, weight = label_of(entries[start]), 0
    for at in span(start, stop):
        if label_of(entries[at]) != label:
            return at, weight
        weight += weight_of(entries[at])
    return stop, weight


@inlined
def add_shares(
    entries: Pointer, rows: Rows, values: Pointer, n_test: int, output_of: np.ndarray | None
) -> None:
    """Add each class's share of a leaf's weight to `values[class, row]` for its test rows.

    If `output_of` is given, it maps classes to rows of `values`, or to a negative number.
    """
    total, start = 0, rows.start
    for at in span(rows.start, rows.tests):
        total += weight_of(entries[at])
    while start < rows.tests:
        stop, weight = class_run(entries, start, rows.tests)
        output = (
            label_of(entries[start]) if output_of is None else output_of[label_of(entries[start])]
        )
        if output >= 0:
            for at in span(rows.tests, rows.stop):
                values[output * n_test + number_of(entries[at])] += weight / total
        start = stop


@inlined
def _bound(
    entries: Pointer, size: int, ranks: Pointer, low: Pointer, high: Pointer, top: int
) -> None:
    """Bound the ranks of two vectors of columns, tightly unless `top` is above 0.

    In that case the bounds are 0 and `top` as soon as every column is seen to vary.
    """
    keep_apart()
    cell = cell_of(entries[0])
    left_low = left_high = load(ranks, cell)
    right_low = right_high = load(ranks, cell + WIDTH)
    start, stop = 1, either(top, min(size, _SAMPLE), size)
    while True:
        for at in span(start, stop):
            cell = cell_of(entries[at])
            left, right = load(ranks, cell), load(ranks, cell + WIDTH)
            left_low, left_high = lesser(left_low, left), greater(left_high, left)
            right_low, right_high = lesser(right_low, right), greater(right_high, right)
        if stop == size:
            break
        if not largest((left_low == left_high) | (right_low == right_high)):
            left_low = right_low = left_low - left_low
            left_high = right_high = left_low + top
            break
        start, stop = stop, min(2 * stop, size)
    store(low, 0, left_low)
    store(low, WIDTH, right_low)
    store(high, 0, left_high)
    store(high, WIDTH, right_high)


@inlined
def survey(data: Ranked, entries: Pointer, size: int, known: Columns, grades: Pointer) -> None:
    """Start a node's knowledge: bound each column, and flag those scikit-learn calls constant."""
    # With many rows to a rank, tight bounds would save less than they cost.
    loose = (size > 2 * data.most_ranks) & (data.blurred_columns.size == 0)
    for block in span(0, data.ranks.shape[1] // (2 * WIDTH)):
        first = block * 2 * WIDTH
        low, high = pointer(known.low, first), pointer(known.high, first)
        top = either(loose, data.most_ranks - 1, 0)
        _bound(entries, size, pointer(data.ranks, first), low, high, top)
        for lane in (0, WIDTH):
            same = load(low, lane) == load(high, lane)
            store(grades, first + lane, same)
            store(known.scores, first + lane, where(same, spread(NO_CUT), UNSEARCHED))
    for column in data.blurred_columns:
        values = pointer(data.values, data.offsets[column])
        reach = np.float32(values[known.low[column]]) + FEATURE_THRESHOLD
        if values[known.high[column]] <= reach:
            grades[column], known.scores[column] = CONSTANT, NO_CUT


@inlined
def _next_state(state: int) -> int:
    """Step Marsaglia's 32-bit xorshift generator."""
    word = np.uint32(state)
    word = np.uint32(word ^ word << 13)
    word = np.uint32(word ^ word >> 17)
    return signed(np.uint32(word ^ word << 5))


@inlined
def draw_columns(
    order: Pointer,
    n_columns: int,
    budget: int,
    grades: Pointer,
    scores: Pointer,
    n_known: int,
    state: int,
) -> tuple[int, int, int, int]:
    """Replay a node's draws, which shuffle `order` for every later node of the fit.

    The first `n_known` columns were found constant above this node. Drawing one uses up a turn and
    changes nothing; other constant columns join them, and the rest fill `order` from the back.
    Return the first drawn of those with the top score, where they start in `order`, the new
    `n_known`, and the generator's state.
    """
    keep_apart()
    front, back, wasted, undrawn = n_known, n_columns, 0, n_columns
    best, chosen = NO_CUT, NO_COLUMN
    while (front < back) & ((undrawn > n_columns - budget) | (back == n_columns)):
        state = _next_state(state)
        pick = wasted - n_known + signed(np.uint32(state & RAND_R_MAX) % np.uint32(undrawn))
        undrawn -= 1
        repeat, source = signed(pick < 0), front + pick
        column = order[source]
        is_constant = signed(grades[column] == CONSTANT)
        back += is_constant - 1
        target = either(is_constant, either(repeat, source, front), back)
        order[source], order[target] = order[target], column
        front += is_constant - repeat
        wasted += repeat
        chosen = either(scores[column] > best, signed(column), chosen)
        best = either(scores[column] > best, scores[column], best)
    return chosen, back, front, state


@inlined
def _divide(
    entries: Pointer,
    size: int,
    total: int,
    ranks: Pointer,
    values: Pointer,
    cut: int,
    left: Pointer,
    right: Pointer,
) -> tuple[int, int]:
    """Return how many training rows went left, and how many rows in all."""
    keep_apart()
    n_left, gap = 0, np.uint64(2**32)
    for at in span(0, size):
        entry = entries[at]
        beyond = signed(ranks[cell_of(entry)]) - cut - 1
        left[n_left] = right[at - n_left] = entry
        n_left += beyond < 0
        gap = min(gap, np.uint64(beyond))
    n_training_left = n_left
    # Test rows go by the midpoint of the two training values around the cut.
    threshold = values[cut] / 2 + values[cut + 1 + signed(gap)] / 2
    for at in span(size, total):
        entry = entries[at]
        left[n_left] = right[at - n_left] = entry
        n_left += values[ranks[cell_of(entry)]] <= threshold
    return n_training_left, n_left


@inlined
def divide(
    data: Ranked, entries: Pointer, rows: Rows, column: int, cut: int, left: int, right: int
) -> tuple[Rows, Rows]:
    """Copy the two sides of a cut, in order, to the stretches that start at `left` and `right`.

    Each needs room for all the rows. One of them may be the node's own stretch.
    """
    size, total = rows.tests - rows.start, rows.stop - rows.start
    size_left, total_left = _divide(
        pointer(entries, rows.start),
        size,
        total,
        pointer(data.ranks, column),
        pointer(data.values, data.offsets[column]),
        cut,
        pointer(entries, left),
        pointer(entries, right),
    )
    return (
        Rows(left, left + size_left, left + total_left),
        Rows(right, right + size - size_left, right + total - total_left),
    )
