"""What happens at one node: finding constant columns, drawing the others, and dividing the rows."""

import numpy as np

from fsl_duck.scoring.engines.tree_data import (
    FEATURE_THRESHOLD,
    RAND_R_MAX,
    Limits,
    Ranked,
    Rows,
    label_of,
    row_of,
    span,
    weight_of,
)
from fsl_duck.scoring.engines.tree_lanes import WIDTH, inlined, largest, load, store

_EPSILON = np.finfo(np.float64).eps
_STRIDE = 32
# Up to this many rows, a cut's gain is exactly zero or far above what rounding could cancel.
_SAFE_ROWS = 4096


@inlined
def is_pure(entries: np.ndarray, rows: Rows) -> bool:
    return label_of(entries[np.uintp(rows.start)]) == label_of(entries[np.uintp(rows.tests - 1)])


@inlined
def is_leaf(limits: Limits, entries: np.ndarray, rows: Rows) -> bool:
    """Say whether a node is a leaf at any depth and whatever the draws."""
    return is_pure(entries, rows) | (rows.tests - rows.start < limits.min_split)


@inlined
def mark_constants(data: Ranked, entries: np.ndarray, rows: Rows, constant: np.ndarray) -> None:
    """Set `constant` to 1 for the columns that scikit-learn calls constant here, else to 0."""
    model = data.ranks[row_of(entries[np.uintp(rows.tests - 1)])]
    for column in range(0, model.size, 2 * WIDTH):
        first, second = load(model, column), load(model, column + WIDTH)
        first_changes, second_changes = first ^ first, second ^ second
        for start in range(rows.start, rows.tests - 1, _STRIDE):
            for at in span(start, min(start + _STRIDE, rows.tests - 1)):
                ranks = data.ranks[row_of(entries[at])]
                first_changes = first_changes | load(ranks, column) ^ first
                second_changes = second_changes | load(ranks, column + WIDTH) ^ second
            store(constant, column, first_changes == 0)
            store(constant, column + WIDTH, second_changes == 0)
            if not largest(load(constant, column) | load(constant, column + WIDTH)):
                break
    for column in data.blurred_columns:
        constant[column] = _is_nearly_constant(data, entries, rows, column)


@inlined
def _is_nearly_constant(data: Ranked, entries: np.ndarray, rows: Rows, column: int) -> bool:
    low, high = np.float32(np.inf), np.float32(-np.inf)
    for at in span(rows.start, rows.tests):
        value = data.values[data.offsets[column] + data.ranks[row_of(entries[at]), column]]
        low, high = min(low, value), max(high, value)
        if high > low + FEATURE_THRESHOLD:
            return False
    return True


@inlined
def _next_state(state: int) -> int:
    """Step Marsaglia's 32-bit xorshift generator."""
    state = np.uint32(state ^ state << 13)
    state = np.uint32(state ^ state >> 17)
    return np.uint32(state ^ state << 5)


@inlined
def draw_columns(
    order: np.ndarray, n_columns: int, budget: int, constant: np.ndarray, known: int, state: int
) -> tuple[int, int, int]:
    """Replay a node's draws, which shuffle `order` for every later node of the fit.

    The first `known` columns were found constant above this node. Drawing one uses up a turn and
    changes nothing; other constant columns join them, and the rest fill `order` from the back.
    Return where those candidates start, the new `known`, and the generator's state.
    """
    front, back, wasted, turn = known, n_columns, 0, 0
    while front < back and (turn < budget or back == n_columns):
        state = _next_state(state)
        pick = wasted + np.int64(np.uint32(state & RAND_R_MAX) % np.uint32(n_columns - turn))
        turn += 1
        # Arithmetic stands in for branches, which the processor could not predict.
        repeat = np.int64(pick < known)
        source = pick - known + front
        column = order[np.uintp(source)]
        varies = 1 - np.int64(constant[column])
        back -= varies
        target = source if repeat else (back if varies else front)
        order[np.uintp(source)] = order[np.uintp(target)]
        order[np.uintp(target)] = column
        front += 1 - varies - repeat
        wasted += repeat
    return back, front, state


@inlined
def divide(
    data: Ranked, entries: np.ndarray, rows: Rows, column: int, cut: int, left: int, right: int
) -> tuple[Rows, Rows]:
    """Copy the two sides of a cut, in order, to the stretches that start at `left` and `right`.

    Each needs room for all the rows. One of them may be the node's own stretch.
    """
    to_left, to_right = left, right
    below, above = 0, 2**32 - 1
    for at in span(rows.start, rows.tests):
        entry = entries[at]
        rank = np.int64(data.ranks[row_of(entry), column])
        entries[np.uintp(to_left)] = entries[np.uintp(to_right)] = entry
        to_left += rank <= cut
        to_right += rank > cut
        above = min(above, (rank - cut - 1) & 0xFFFFFFFF)
    left_tests, right_tests = to_left, to_right

    values = data.values[data.offsets[column] :]
    below, above = cut, cut + 1 + above
    threshold = np.float64(values[np.uintp(below)]) / 2 + np.float64(values[np.uintp(above)]) / 2
    for at in span(rows.tests, rows.stop):
        entry = entries[at]
        goes_left = np.int64(values[data.ranks[row_of(entry), column]] <= threshold)
        entries[np.uintp(to_left)] = entries[np.uintp(to_right)] = entry
        to_left += goes_left
        to_right += 1 - goes_left
    return Rows(left, left_tests, to_left), Rows(right, right_tests, to_right)


@inlined
def is_doubtful(data: Ranked, entries: np.ndarray, rows: Rows, score: float) -> bool:
    """Say whether a cut gains so little that scikit-learn might round it to a loss and stop."""
    if data.n_train <= _SAFE_ROWS or rows.tests - rows.start <= 64:
        return False
    weight, squares, total, previous = 0, 0, 0, -1
    for at in span(rows.start, rows.tests):
        entry = entries[at]
        total *= label_of(entry) == previous
        squares += weight_of(entry) * (2 * total + weight_of(entry))
        total, weight = total + weight_of(entry), weight + weight_of(entry)
        previous = label_of(entry)
    return weight > _SAFE_ROWS and score + weight - squares / weight < 64 * _EPSILON * weight
