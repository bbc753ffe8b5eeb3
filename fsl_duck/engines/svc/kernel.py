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
from fsl_duck.simd.compiling import inlined, keep_small, maybe_inlined, span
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


class Columns(NamedTuple):
    """A subset's `count` columns: its `chosen` blocks, `n_plain` of which are single columns."""

    widths: np.ndarray
    chosen: np.ndarray
    n_plain: int
    count: int


class Points(NamedTuple):
    """One side of the fold's `Blocks`, and a subset of its rows, in `order`, laid out for lanes.

    `scaled` has the single columns first, and then the codes of the one-hot blocks. The kernel
    value of a and b is 2 to the power of heights[a] + heights[b], plus their products in those
    columns, plus `Kernel.match` for each code but 0 that they share.
    """

    values: np.ndarray
    order: np.ndarray
    scaled: np.ndarray
    heights: np.ndarray


class Cache(NamedTuple):
    """Kernel values in training, by row and class.

    The values of a row against class c begin at `pool[found[row, c]]`, or that index is 0.
    The pool opens with `reserved` cells for the solver, and is free from `free[0]` to `free[1]`.
    Values within a class fill it from the front. Those between two classes serve one pair only,
    so they go to the back, where the next pair finds memory that is still in the processor's cache.
    `line`, `factors` and `offsets` are room to compute one row in, and `cells` to spell out two.
    `needs_gamma[0]` is set when a rough gamma was not good enough.
    """

    pool: np.ndarray
    found: np.ndarray
    reserved: int
    free: np.ndarray
    line: np.ndarray
    factors: np.ndarray
    offsets: np.ndarray
    cells: np.ndarray
    needs_gamma: np.ndarray


class Kernel(NamedTuple):
    """The training rows by class. `error` bounds the relative error of a fast kernel value.

    Class c has `sizes[c]` rows from `starts[c]`, then copies of its last row up to whole lanes.
    If `is_rough`, gamma may differ from scikit-learn's in its last digits.
    """

    train: Points
    starts: np.ndarray
    sizes: np.ndarray
    columns: Columns
    gamma: float
    is_rough: bool
    match: float
    error: float
    cache: Cache


@maybe_inlined
def lay_out(points: Points, columns: Columns, match: float) -> float:
    """Fill `scaled` and `heights`, and return the largest gamma * |row|**2."""
    keep_small()
    scale, heights = math.sqrt(match), points.heights
    heights[:] = 0
    plain, one_hot = 0, columns.n_plain
    for block in columns.chosen:
        values, is_plain = points.values[block], columns.widths[block] == 1
        scaled = points.scaled[plain if is_plain else one_hot]
        plain, one_hot = plain + is_plain, one_hot + (not is_plain)
        for row in span(0, heights.size):
            scaled[row] = values[np.uint64(points.order[row])]
        for at in range(0, heights.size, WIDTH):
            value = load(scaled, at)
            if is_plain:
                value = value * scale
                store(scaled, at, value)
            square = value * value if is_plain else where(value != 0, spread(match), 0.0)
            store(heights, at, load(heights, at) - square * 0.5)
    lowest = spread(0.0)
    for at in range(0, heights.size, WIDTH):
        lowest = lesser(lowest, load(heights, at))
    return -smallest(lowest) * math.log(2)


@inlined
def relative_error(reach: float, n_blocks: int, gamma_error: float) -> float:
    """Bound the relative distance between a fast kernel value and libsvm's.

    Each exponent sums, in some order, terms whose magnitudes total at most 4 * reach, and no term
    passes through more than n_blocks + 12 roundings: adding a zero is not one.
    """
    return EXP2_ERROR + 4 * reach * (2 * (n_blocks + 12) * ROUNDING + gamma_error)


@inlined
def fast_values(kernel: Kernel, row: int, others: Points, start: int, stop: int) -> None:
    """Fill `kernel.cache.line` with a training row's values against `others[start:stop]`."""
    scaled, line = others.scaled, kernel.cache.line
    factors, offsets = kernel.cache.factors, kernel.cache.offsets
    # A zero adds nothing, in a column or as a code.
    n_terms = n_products = 0
    for slot in span(0, kernel.columns.chosen.size):
        factor = kernel.train.scaled[slot, np.uint64(row)]
        factors[np.uint64(n_terms)] = factor
        offsets[np.uint64(n_terms)] = slot * scaled.shape[1] + start
        n_terms += factor != 0
        n_products = n_terms if slot < kernel.columns.n_plain else n_products
    match = kernel.match
    height = kernel.train.heights[row]
    width = stop - start
    # Four independent sums hide the latency of an addition.
    wide = width - width % (4 * WIDTH)
    for at in range(0, wide, 4 * WIDTH):
        a = load(others.heights, start + at) + height
        b = load(others.heights, start + at + WIDTH) + height
        c = load(others.heights, start + at + 2 * WIDTH) + height
        d = load(others.heights, start + at + 3 * WIDTH) + height
        for term in span(0, n_products):
            factor, cell = factors[term], offsets[term] + at
            a = multiply_add(factor, load(scaled, cell), a)
            b = multiply_add(factor, load(scaled, cell + WIDTH), b)
            c = multiply_add(factor, load(scaled, cell + 2 * WIDTH), c)
            d = multiply_add(factor, load(scaled, cell + 3 * WIDTH), d)
        for term in span(n_products, n_terms):
            code, cell = factors[term], offsets[term] + at
            a = where(load(scaled, cell) == code, a + match, a)
            b = where(load(scaled, cell + WIDTH) == code, b + match, b)
            c = where(load(scaled, cell + 2 * WIDTH) == code, c + match, c)
            d = where(load(scaled, cell + 3 * WIDTH) == code, d + match, d)
        store(line, at, a)
        store(line, at + WIDTH, b)
        store(line, at + 2 * WIDTH, c)
        store(line, at + 3 * WIDTH, d)
    for at in range(wide, width, WIDTH):
        a = load(others.heights, start + at) + height
        for term in span(0, n_products):
            a = multiply_add(factors[term], load(scaled, offsets[term] + at), a)
        for term in span(n_products, n_terms):
            a = where(load(scaled, offsets[term] + at) == factors[term], a + match, a)
        store(line, at, a)
    for at in range(0, width, WIDTH):
        store(line, at, _exp2(load(line, at)))


@maybe_inlined
def spell_out(kernel: Kernel, points: Points, row: int, side: int) -> None:
    """Write a row with all its columns to one side of `cache.cells`, for libsvm's own formulas."""
    keep_small()
    kernel.cache.needs_gamma[0] |= kernel.is_rough
    cells = kernel.cache.cells[side][: kernel.columns.count]
    cells[:] = 0
    write_row(points.values, kernel.columns.widths, kernel.columns.chosen, points.order[row], cells)


@inlined
def predicting_value(kernel: Kernel, row: int) -> float:
    """Return libsvm's value against the point on side 0: it subtracts first, and keeps 64 bits."""
    spell_out(kernel, kernel.train, row, 1)
    point, difference = kernel.cache.cells[0], kernel.cache.cells[1][: kernel.columns.count]
    for column in range(difference.size):
        difference[column] = point[column] - difference[column]
    return math.exp(-kernel.gamma * np.dot(difference, difference))


@maybe_inlined
def _training_value(kernel: Kernel, row: int, other: int) -> float:
    """Return libsvm's value in training, where it expands the squared distance."""
    keep_small()
    spell_out(kernel, kernel.train, row, 0)
    spell_out(kernel, kernel.train, other, 1)
    cells, count = kernel.cache.cells, kernel.columns.count
    a, b = cells[0][:count], cells[1][:count]
    return math.exp(-kernel.gamma * (np.dot(a, a) + np.dot(b, b) - 2 * np.dot(a, b)))


@maybe_inlined
def _compute(kernel: Kernel, row: int, start: int, stop: int, first: int) -> None:
    """Write libsvm's values of a row against rows `start:stop` to the pool, from `first` on."""
    keep_small()
    fast_values(kernel, row, kernel.train, start, stop)
    below, above = 1 - kernel.error, 1 + kernel.error
    for at in range(0, stop - start, WIDTH):
        values = load(kernel.cache.line, at)
        store(kernel.cache.pool, first + at, values * below)
        if as_bits(singles(values * below) != singles(values * above)):
            for cell in range(at, at + WIDTH):
                if kernel.cache.pool[first + cell] != np.float32(kernel.cache.line[cell] * above):
                    value = _training_value(kernel, row, start + cell)
                    kernel.cache.pool[first + cell] = value


@maybe_inlined
def _remember(kernel: Kernel, row: int, label: int) -> None:
    keep_small()
    start, stop = kernel.starts[label], kernel.starts[label + 1]
    free = kernel.cache.free
    if start <= row < stop:
        first = free[0]
        free[0] += stop - start
    else:
        first = free[1] = free[1] - (stop - start)
    _compute(kernel, row, start, stop, first)
    kernel.cache.found[row, label] = first


@maybe_inlined
def cache_everything(kernel: Kernel) -> None:
    """Fill an empty pool that has room for the whole matrix. Symmetry gives half of it."""
    keep_small()
    size, corner = kernel.starts[-1], kernel.cache.reserved
    for top in range(0, size, WIDTH):
        for row in range(top, top + WIDTH):
            _compute(kernel, row, top, size, corner + row * size + top)
            for label in range(kernel.sizes.size):
                kernel.cache.found[row, label] = corner + row * size + kernel.starts[label]
        for left in range(top + WIDTH, size, WIDTH):
            transpose_tile(
                kernel.cache.pool, corner + top * size + left, corner + left * size + top, size
            )
    kernel.cache.free[0] += size * size


@inlined
def values_against(kernel: Kernel, row: int, label: int) -> int:
    """Return where in the pool libsvm's float32 values of a row against a class begin."""
    if kernel.cache.found[row, label] == 0:
        _remember(kernel, row, label)
    return kernel.cache.found[row, label]


@maybe_inlined
def forget(cache: Cache) -> None:
    keep_small()
    cache.found[:] = 0
    cache.free[0], cache.free[1] = cache.reserved, cache.pool.size


@inlined
def end_pair(cache: Cache) -> None:
    """Give up the values between a pair's classes, which nothing will ask for again."""
    cache.free[1] = cache.pool.size


@inlined
def make_room(kernel: Kernel) -> None:
    """Empty a cache that could not take two more rows, so that those two stay valid together."""
    if kernel.cache.free[0] + kernel.cache.reserved > kernel.cache.free[1]:
        forget(kernel.cache)
