"""RBF kernel values for one subset: fast within a known error, and libsvm's own where that matters.

libsvm trains on kernel values rounded to float32. Where both ends of a fast value's error interval
round to the same float32, that is libsvm's value. The rest are recomputed as libsvm computes them,
with the same BLAS `dot` and the same `exp`.
"""

import math
from typing import NamedTuple

import numpy as np

from fsl_duck.engines.blocks import write_row
from fsl_duck.simd.bits import as_bits
from fsl_duck.simd.compiling import Pointer, inlined, keep_small, signed, span
from fsl_duck.simd.lanes import (
    WIDTH,
    lesser,
    load,
    multiply_add,
    singles,
    smallest,
    spread,
    store,
    where,
)
from fsl_duck.simd.layout import transpose_tile
from fsl_duck.simd.powers import power_of_two

ROUNDING = 2.0**-53
_exp2 = power_of_two(8)
EXP2_ERROR = 1.3e-12
SPARE = 4 * WIDTH


class Columns(NamedTuple):
    """A subset's `chosen` blocks, `n_plain` of which are single columns."""

    widths: np.ndarray
    chosen: np.ndarray
    n_plain: int
    n_columns: int


class Points(NamedTuple):
    """One side of the fold's `Blocks`, and `size` of its rows, in `order`, laid out for a subset.

    `scaled[slot * size + row]` has the single columns first, and then the codes of the one-hot
    blocks. The kernel value of a and b is 2 to the power of heights[a] + heights[b], plus their
    products in those columns, plus `Kernel.match` for each code but 0 that they share.
    """

    values: np.ndarray
    size: int
    order: Pointer
    scaled: Pointer
    heights: Pointer


class Cache(NamedTuple):
    """Kernel values in training, in a pool of `size` cells.

    The values of a row against class c begin at `found[c * train.size + row]`, or that is 0.
    The pool opens with `reserved` cells for the solver, and is free from `free[0]` to `free[1]`.
    Values within a class fill it from the front. Those between two classes serve one pair only,
    so they go to the back, where the next pair finds memory that is still in the processor's cache.
    """

    pool: Pointer
    size: int
    reserved: int
    found: Pointer
    free: Pointer


class Room(NamedTuple):
    """Room to compute one row of kernel values in, and `cells` to spell out two rows of the data.

    `needs_gamma[0]` is set when a rough gamma was not good enough.
    """

    line: Pointer
    factors: Pointer
    offsets: Pointer
    cells: np.ndarray
    needs_gamma: Pointer


class Kernel(NamedTuple):
    """The training rows by class. `error` bounds the relative error of a fast kernel value.

    Class c has `sizes[c]` rows from `starts[c]`, then copies of its last row up to whole lanes.
    `by_row` is `train.scaled` transposed. If `is_rough`, gamma may differ from scikit-learn's in
    its last digits. Pointers stand for arrays where they can, since every call copies all this.
    """

    train: Points
    by_row: Pointer
    n_classes: int
    starts: Pointer
    sizes: Pointer
    columns: Columns
    gamma: float
    is_rough: bool
    match: float
    error: float
    cache: Cache
    room: Room


@inlined
def lay_out(points: Points, columns: Columns, match: float) -> float:
    """Fill `scaled` and `heights`, and return the largest gamma * |row|**2."""
    keep_small()
    scale, scaled, heights = math.sqrt(match), points.scaled, points.heights
    for at in range(0, points.size, WIDTH):
        store(heights, at, spread(0.0))
    plain, one_hot, lowest = 0, columns.n_plain, spread(0.0)
    for block in columns.chosen:
        is_plain = columns.widths[block] == 1
        first = (plain if is_plain else one_hot) * points.size
        plain, one_hot = plain + is_plain, one_hot + (not is_plain)
        values, factor = points.values[block], scale if is_plain else 1.0
        for row in span(0, points.size):
            scaled[first + row] = values[np.uint64(points.order[row])] * factor
        for at in range(0, points.size, WIDTH):
            value = load(scaled, first + at)
            square = value * value if is_plain else where(value != 0, spread(match), 0.0)
            height = load(heights, at) - square * 0.5
            store(heights, at, height)
            lowest = lesser(lowest, height)
    return -smallest(lowest) * math.log(2)


@inlined
def write_by_row(kernel: Kernel) -> None:
    train, n_slots = kernel.train, kernel.columns.chosen.size
    for row in span(0, train.size):
        for slot in span(0, n_slots):
            kernel.by_row[row * n_slots + slot] = train.scaled[slot * train.size + row]


@inlined
def relative_error(reach: float, n_blocks: int, gamma_error: float) -> float:
    """Bound the relative distance between a fast kernel value and libsvm's.

    Each exponent sums, in some order, terms whose magnitudes total at most 4 * reach, and no term
    passes through more than n_blocks + 12 roundings: adding a zero is not one.
    """
    return EXP2_ERROR + 4 * reach * (2 * (n_blocks + 12) * ROUNDING + gamma_error)


@inlined
def fast_values(kernel: Kernel, row: int, others: Points, start: int, stop: int) -> None:
    """Fill `room.line` with a training row's values against `others[start:stop]`.

    It reads and writes up to SPARE cells beyond.
    """
    scaled, n_slots = others.scaled, kernel.columns.chosen.size
    line, factors, offsets = kernel.room.line, kernel.room.factors, kernel.room.offsets
    # A zero adds nothing, in a column or as a code.
    n_terms = n_products = 0
    for slot in span(0, n_slots):
        factor = kernel.by_row[row * n_slots + slot]
        factors[n_terms], offsets[n_terms] = factor, slot * others.size + start
        n_terms += factor != 0
        n_products = n_terms if slot < kernel.columns.n_plain else n_products
    height, match = kernel.train.heights[row], kernel.match
    # Four independent sums hide the latency of an addition.
    for at in range(0, stop - start, SPARE):
        sums = load(others.heights, start + at, SPARE) + height
        for term in span(0, n_products):
            sums = multiply_add(factors[term], load(scaled, offsets[term] + at, SPARE), sums)
        for term in span(n_products, n_terms):
            shared = load(scaled, offsets[term] + at, SPARE) == factors[term]
            sums = where(shared, sums + match, sums)
        store(line, at, sums)
    for at in range(0, stop - start, WIDTH):
        store(line, at, _exp2(load(line, at)))


@inlined
def spell_out(kernel: Kernel, points: Points, row: int, cells: np.ndarray) -> None:
    """Write a row with all its columns to one of `room.cells`, for libsvm's own formulas."""
    kernel.room.needs_gamma[0] |= kernel.is_rough
    for column in span(0, kernel.columns.n_columns):
        cells[column] = 0
    write_row(points.values, kernel.columns.widths, kernel.columns.chosen, points.order[row], cells)


@inlined
def predicting_value(kernel: Kernel, row: int) -> float:
    """Return libsvm's value against `room.cells[0]`: it subtracts first, and keeps 64 bits."""
    point, difference = kernel.room.cells[0], kernel.room.cells[1][: kernel.columns.n_columns]
    spell_out(kernel, kernel.train, row, difference)
    for column in span(0, difference.size):
        difference[column] = point[column] - difference[column]
    return math.exp(-kernel.gamma * np.dot(difference, difference))


@inlined
def _training_value(kernel: Kernel, row: int, other: int) -> float:
    """Return libsvm's value in training, where it expands the squared distance."""
    keep_small()
    cells, count = kernel.room.cells, kernel.columns.n_columns
    a, b = cells[0][:count], cells[1][:count]
    spell_out(kernel, kernel.train, row, a)
    spell_out(kernel, kernel.train, other, b)
    return math.exp(-kernel.gamma * (np.dot(a, a) + np.dot(b, b) - 2 * np.dot(a, b)))


@inlined
def _compute(kernel: Kernel, row: int, start: int, stop: int, first: int) -> None:
    """Write libsvm's values of a row against rows `start:stop` to the pool, from `first` on."""
    keep_small()
    fast_values(kernel, row, kernel.train, start, stop)
    pool, line = kernel.cache.pool, kernel.room.line
    below, above, unsure = 1 - kernel.error, 1 + kernel.error, 0
    for at in range(0, stop - start, WIDTH):
        values = load(line, at)
        store(pool, first + at, values * below)
        unsure |= as_bits(singles(values * below) != singles(values * above))
    for cell in span(0, stop - start if unsure else 0):
        if pool[first + cell] != np.float32(line[cell] * above):
            pool[first + cell] = _training_value(kernel, row, start + cell)


@inlined
def cache_everything(kernel: Kernel) -> None:
    """Fill an empty pool that has room for the whole matrix. Symmetry gives half of it."""
    keep_small()
    size, cache = kernel.train.size, kernel.cache
    corner = cache.reserved
    for top in range(0, size, WIDTH):
        for row in span(top, top + WIDTH):
            _compute(kernel, row, top, size, corner + row * size + top)
            for label in span(0, kernel.n_classes):
                cache.found[label * size + row] = corner + row * size + kernel.starts[label]
        for left in range(top + WIDTH, size, WIDTH):
            transpose_tile(cache.pool, corner + top * size + left, corner + left * size + top, size)
    cache.free[0] += size * size


@inlined
def values_against(kernel: Kernel, row: int, label: int) -> int:
    """Return where in the pool libsvm's float32 values of a row against a class begin."""
    found, free, entry = kernel.cache.found, kernel.cache.free, label * kernel.train.size + row
    if found[entry] == 0:
        start, stop = kernel.starts[label], kernel.starts[label + 1]
        if start <= row < stop:
            found[entry] = free[0]
            free[0] += stop - start
        else:
            found[entry] = free[1] = free[1] - (stop - start)
        _compute(kernel, row, start, stop, signed(found[entry]))
    return found[entry]


@inlined
def forget(kernel: Kernel) -> None:
    cache = kernel.cache
    for entry in range(0, kernel.n_classes * kernel.train.size, WIDTH):
        store(cache.found, entry, spread(np.int32(0)))
    cache.free[0], cache.free[1] = cache.reserved, cache.size


@inlined
def end_pair(cache: Cache) -> None:
    """Give up the values between a pair's classes, which nothing will ask for again."""
    cache.free[1] = cache.size


@inlined
def make_room(kernel: Kernel) -> None:
    """Empty a cache that could not take two more rows, so that those two stay valid together."""
    if kernel.cache.free[0] + kernel.cache.reserved > kernel.cache.free[1]:
        forget(kernel)
