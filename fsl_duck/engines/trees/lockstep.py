"""The column draws of LANES fits at once, each at a node of its own, in vectors of bytes.

This is `nodes.draw_columns` for fits that draw all their columns. Vectors cannot index a list that
differs from lane to lane, so the list is kept inside out: each column knows its position, and a
swap is one pass over the columns that compares positions.
"""

import numpy as np

from fsl_duck.engines.trees.data import RAND_R_MAX
from fsl_duck.engines.trees.gini import NO_CUT
from fsl_duck.engines.trees.instructions import narrowed, shifted_down, shifted_up
from fsl_duck.engines.trees.nodes import CONSTANT, UNGRADED
from fsl_duck.simd.bits import as_bits, count_bits
from fsl_duck.simd.compiling import (
    Pointer,
    inlined,
    keep_apart,
    pointer,
    signed,
    span,
)
from fsl_duck.simd.lanes import (
    WIDTH,
    Lanes,
    largest,
    lesser,
    load,
    spread,
    store,
    where,
)

LANES = 32
# Positions and grades are signed bytes.
MAX_COLUMNS = 120
_TOP_GRADE, UNCUTTABLE = 2, 127
_BLOCK = 2 * WIDTH

# A lane's k-th column is `columns[k, lane]` of the table, and stands at `positions[k, lane]` of its
# list. Its node's grades start at `row`. The draws advance `state` and `n_known`, and set the
# `chosen` column and its grade, `best`. If that is UNGRADED, the choice has to wait for a search.
DRAWS = np.dtype(
    [
        *((name, "u4", LANES) for name in ("state", "row")),
        *((name, "i1", LANES) for name in ("n_columns", "n_known", "chosen", "best")),
        *((name, "i1", (MAX_COLUMNS, LANES)) for name in ("grades", "positions", "picks")),
        ("columns", "u1", (MAX_COLUMNS, LANES)),
    ]
)

# For each divisor, the fractional parts of 1 and of 2^16 over it, in units of 2^-32 and rounded up.
_FRACTIONS = np.array(
    [[-(-(unit % d << 32) // d) for unit in (1, 2**16)] for d in range(1, MAX_COLUMNS + 1)],
    np.uint32,
)


@inlined
def grade_columns(scores: Pointer, grades: Pointer, width: int, searched: np.ndarray) -> None:
    """Grade those `searched` columns of a node that have no grade yet.

    A grade is _TOP_GRADE plus the number of graded columns that score higher, so it is a byte that
    orders columns exactly as their scores do, ties included.
    """
    keep_apart()
    for column in searched:
        if grades[column] != UNGRADED:
            continue
        score, grade = scores[column], _TOP_GRADE
        for block in span(0, width // _BLOCK):
            others, old = load(scores, block * _BLOCK, _BLOCK), load(grades, block * _BLOCK, _BLOCK)
            graded = (old >= _TOP_GRADE) & (old < UNCUTTABLE)
            grade += count_bits(as_bits(graded & (others > score)))
            store(grades, block * _BLOCK, where(graded & (others < score), old + 1, old))
        grades[column] = UNCUTTABLE if score == NO_CUT else grade


@inlined
def _next_states(states: Lanes) -> Lanes:
    states = states ^ shifted_up(states, 13)
    states = states ^ shifted_down(states, 17)
    return states ^ shifted_up(states, 5)


@inlined
def remainders(numbers: Lanes, divisor: int) -> Lanes:
    """Return 31-bit numbers modulo at most MAX_COLUMNS, as bytes, without dividing.

    The products wrap around to the quotient's fractional part, too high by less than 2^-15.
    Rounded up to nine bits it is still less than 1 / divisor too high.
    """
    per_unit, per_high_unit = _FRACTIONS[divisor - 1, 0], _FRACTIONS[divisor - 1, 1]
    fraction = (numbers & 0xFFFF) * per_unit + shifted_down(numbers, 16) * per_high_unit
    rounded = narrowed(shifted_down(fraction, 23), np.uint16) + 1
    return narrowed(shifted_down(rounded * divisor, 9), np.int8)


@inlined
def _swap_and_probe(draws: np.void, width: int, one: Lanes, other: Lanes, probe: Lanes) -> Lanes:
    """Swap the columns at two positions, and then return the grade of the one at `probe`."""
    positions, grades = pointer(draws["positions"], 0), pointer(draws["grades"], 0)
    change, found = one ^ other, spread(np.int8(0), LANES)
    for k in range(width):
        position = load(positions, k * LANES, LANES)
        position = position ^ where((position == one) | (position == other), change, 0)
        store(positions, k * LANES, position)
        found = found | where(position == probe, load(grades, k * LANES, LANES), 0)
    return found


@inlined
def _gather(draws: np.void, width: int, grades: Pointer) -> None:
    """Copy the grades of each lane's columns from its node's row."""
    keep_apart()
    rows = pointer(draws["row"], 0)
    for k in span(0, width):
        columns, copies = pointer(draws["columns"], k * LANES), pointer(draws["grades"], k * LANES)
        for lane in range(LANES):
            copies[lane] = grades[np.uint32(rows[lane] + columns[lane])]


@inlined
def _pick(draws: np.void, width: int) -> None:
    """Say which of the columns still in play each draw takes. A negative pick takes none.

    A draw that lands on a known constant is wasted. That depends on their number alone.
    """
    keep_apart()
    n_columns, unwasted = load(draws["n_columns"], 0, LANES), load(draws["n_known"], 0, LANES)
    state = last_used = load(draws["state"], 0, LANES)
    # Fits with fewer columns join later, so that all lanes pick among the same number.
    for step in span(0, width):
        undrawn = width - step
        joined = n_columns >= undrawn
        state = where(joined, _next_states(state), state)
        drawing = joined & (unwasted < undrawn)
        last_used = where(drawing, state, last_used)
        pick = remainders(state & RAND_R_MAX, undrawn) - unwasted
        unwasted = unwasted - _ones(drawing & (pick < 0))
        store(draws["picks"], step * LANES, where(drawing, pick, -1))
    store(draws["state"], 0, last_used)


@inlined
def _ones(flags: Lanes) -> Lanes:
    return where(flags, spread(np.int8(1), LANES), 0)


@inlined
def _shuffle(draws: np.void, width: int) -> None:
    """Move each picked column to the front if it is constant and else to the back, and choose."""
    keep_apart()
    front, back = load(draws["n_known"], 0, LANES), load(draws["n_columns"], 0, LANES)
    source = target = zero = spread(np.int8(0), LANES)
    best, best_position = zero + UNCUTTABLE, zero
    for step in span(0, width):
        pick = load(draws["picks"], step * LANES, LANES)
        probe = where(pick >= 0, front + pick, -1)
        # Each swap is left to the pass that the next draw needs anyway.
        grade = _swap_and_probe(draws, width, source, target, probe)
        is_constant, varies = grade == CONSTANT, (pick >= 0) & (grade != CONSTANT)
        back = back - _ones(varies)
        source, target = probe, where(is_constant, front, where(varies, back, probe))
        front = front + _ones(is_constant)
        grade = where(varies, grade, UNCUTTABLE)
        best, best_position = lesser(best, grade), where(grade < best, back, best_position)

    _swap_and_probe(draws, width, source, target, zero)
    chosen = load(draws["columns"], 0, LANES)
    for k in span(1, width):
        is_best = load(draws["positions"], k * LANES, LANES) == best_position
        chosen = where(is_best, load(draws["columns"], k * LANES, LANES), chosen)
    store(draws["n_known"], 0, front)
    store(draws["chosen"], 0, chosen)
    store(draws["best"], 0, best)


@inlined
def draw_together(draws: np.void, grades: Pointer) -> None:
    """Replay every lane's draws at its node. A lane whose columns are all known draws nothing."""
    width = signed(largest(load(draws["n_columns"], 0, LANES)))
    _pick(draws, width)
    _gather(draws, width, grades)
    _shuffle(draws, width)
