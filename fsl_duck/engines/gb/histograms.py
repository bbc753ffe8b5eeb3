"""A node's sums by column and bin, added in scikit-learn's order, and the best cut through them.

A sum is four numbers that are added as one vector: gradients, hessians, rows and a spare. A node
lists only the bins whose sums are not all zero, with the bin as the spare: any other bin gains what
the one before it does, and so never wins. A column with missing cells lists every bin.
"""

from typing import Any, NamedTuple

import numpy as np
from numba import types

from fsl_duck.simd.bits import as_bits, lowest_bit
from fsl_duck.simd.compiling import Pointer, either, inlined, keep_apart, pointer, signed, span
from fsl_duck.simd.lanes import (
    WIDTH,
    Lanes,
    largest,
    load,
    smallest,
    spread,
    store,
    where,
)
from fsl_duck.simd.lowering import Call, emits, shuffle

GRADIENT, HESSIAN, ROWS, BIN, SUM = range(5)
MISSING = 255
# A column's sums, between two margins that a search may read and ignores.
MARGIN = WIDTH * SUM
STRIDE = (MISSING + 1) * SUM + MARGIN
MIN_HESSIAN = 1e-3

_LANES = np.arange(WIDTH, dtype=np.float64)


class Rules(NamedTuple):
    """The estimator's parameters, and the way in which scikit-learn tries missing cells left.

    It may add the bins `backwards` into the right side, or else forwards after the missing ones.
    """

    max_leaves: int
    max_depth: int
    min_leaf: int
    penalty: float
    learning_rate: float
    backwards: bool


class Course(NamedTuple):
    """The cuts to try in a list: one after each of `length` sums, `step` apart from `first` on.

    The side that grows starts with the `head` sum.
    """

    head: Lanes
    first: int
    step: int
    length: int


def _by_quantity(*sums: Lanes) -> tuple[Lanes, Lanes, Lanes]:
    """Turn WIDTH sums into lanes of their gradients, of their hessians and of their rows."""
    gradients, hessians, rows, _ = np.transpose(sums)
    return gradients, hessians, rows


@emits(_by_quantity, lambda a, b, c, d, e, f, g, h: types.UniTuple(type(a)(a.dtype, WIDTH), 3))
def _emit_by_quantity(call: Call) -> Any:
    builder, sums = call.builder, call.args
    pairs = [shuffle(builder, sums[at], sums[at + 4], list(range(8))) for at in range(4)]
    even, odd = (
        [shuffle(builder, pairs[at], pairs[at + 1], picks) for at in (0, 2)]
        for picks in ([0, 8, 2, 10, 4, 12, 6, 14], [1, 9, 3, 11, 5, 13, 7, 15])
    )
    low, high = [0, 1, 8, 9, 4, 5, 12, 13], [2, 3, 10, 11, 6, 7, 14, 15]
    parts = [
        shuffle(builder, a, b, picks) for (a, b), picks in [(even, low), (odd, low), (even, high)]
    ]
    return call.context.make_tuple(builder, call.result, parts)


@inlined
def add_rows(totals: Pointer, bins: np.ndarray, terms: Pointer, rows: Pointer, size: int) -> None:
    """Add each row's term to its bin of every column."""
    keep_apart()
    width = bins.shape[1]
    for at in span(0, size):
        row = signed(rows[at])
        term, cells = load(terms, row * SUM, SUM), pointer(bins, row * width)
        column_totals = totals
        for column in span(0, width):
            total = pointer(column_totals, signed(cells[column]) * SUM)
            store(total, 0, load(total, 0, SUM) + term)
            column_totals = pointer(column_totals, STRIDE)


@inlined
def take_away(
    totals: Pointer, whole: Pointer, length: int, part: Pointer, lists_all: bool
) -> tuple[int, int]:
    """Move a column's totals to the list `part`, and subtract them from the list `whole`.

    Return the lengths of both.
    """
    keep_apart()
    zero, is_spare = spread(0.0, SUM), load(_LANES, 0, SUM) == BIN
    # No sum equals NaN.
    unlisted, part_end, rest_end = spread(np.nan if lists_all else 0.0, SUM), 0, 0
    for at in range(0, length * SUM, SUM):
        before, total = load(whole, at, SUM), pointer(totals, signed(whole[at + BIN]) * SUM)
        taken = load(total, 0, SUM)
        store(total, 0, zero)
        store(part, part_end, where(is_spare, before, taken))
        store(whole, rest_end, before - taken)
        part_end += either(as_bits(taken != unlisted), SUM, 0)
        rest_end += either(as_bits(before - taken != unlisted) & 7, SUM, 0)
    return part_end // SUM, rest_end // SUM


@inlined
def value_of(gradient: Any, hessian: Any, rules: Rules) -> Any:
    return gradient * -1.0 / (hessian + rules.penalty + 1e-15)


@inlined
def best_cut(
    sums: Pointer, course: Course, node: np.void, to_beat: float, rules: Rules
) -> tuple[float, int]:
    """Return the top gain of a course and its first place there, or -1 if it is not `to_beat`."""
    keep_apart()
    total, at, step, loss = course.head, course.first, course.step, node["gradient"] * node["value"]
    best, best_places, places = spread(to_beat), spread(0.0), load(_LANES, 0)
    while True:
        a = total + load(sums, at, SUM)
        b = a + load(sums, at + step, SUM)
        c = b + load(sums, at + 2 * step, SUM)
        d = c + load(sums, at + 3 * step, SUM)
        e = d + load(sums, at + 4 * step, SUM)
        f = e + load(sums, at + 5 * step, SUM)
        g = f + load(sums, at + 6 * step, SUM)
        total = g + load(sums, at + 7 * step, SUM)
        gradient, hessian, rows = _by_quantity(a, b, c, d, e, f, g, total)
        other_gradient, other_hessian = node["gradient"] - gradient, node["hessian"] - hessian
        one = gradient * value_of(gradient, hessian, rules)
        other = other_gradient * value_of(other_gradient, other_hessian, rules)
        gains = loss - one - other if step > 0 else loss - other - one

        enough = (rows >= rules.min_leaf) & (hessian >= MIN_HESSIAN)
        too_far = (rows > node["size"] - rules.min_leaf) | (enough & (other_hessian < MIN_HESSIAN))
        ends = as_bits(too_far | (places >= course.length))
        better = enough & (gains > best)
        if ends:
            better = better & (load(_LANES, 0) < lowest_bit(ends))
        best, best_places = where(better, gains, best), where(better, places, best_places)
        if ends:
            break
        at, places = at + WIDTH * step, places + WIDTH
    if not as_bits(best > to_beat):
        return to_beat, -1
    gain = largest(best)
    return gain, signed(smallest(where(best == gain, best_places, np.inf)))


@inlined
def sum_up_to(sums: Pointer, course: Course, place: int) -> Lanes:
    total = course.head
    for at in span(0, place + 1):
        total = total + load(sums, course.first + at * course.step, SUM)
    return total


@inlined
def sum_of_bins(totals: Pointer) -> Lanes:
    """Add up a column's totals in the order of NumPy's pairwise sum."""
    return _sum_of_half(totals) + _sum_of_half(pointer(totals, 128 * SUM))


@inlined
def _sum_of_half(totals: Pointer) -> Lanes:
    return (_sum_of_pair(totals, 0) + _sum_of_pair(totals, 2)) + (
        _sum_of_pair(totals, 4) + _sum_of_pair(totals, 6)
    )


@inlined
def _sum_of_pair(totals: Pointer, first: int) -> Lanes:
    one = other = spread(0.0, SUM)
    for at in range(first * SUM, 128 * SUM, 8 * SUM):
        one, other = one + load(totals, at, SUM), other + load(totals, at + SUM, SUM)
    return one + other
