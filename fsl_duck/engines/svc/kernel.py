"""RBF kernel values for one subset: fast within a known error, and libsvm's own where that matters.

libsvm trains on kernel values rounded to float32. Where both ends of a fast value's error interval
round to the same float32, that is libsvm's value. The rest are recomputed as libsvm computes them,
with the same BLAS `dot` and the same `exp`.
"""

import math
from typing import NamedTuple

import numpy as np

from fsl_duck.simd.bits import as_bits
from fsl_duck.simd.compiling import inlined, keep_small, maybe_inlined
from fsl_duck.simd.lanes import WIDTH, load, multiply_add, singles, store
from fsl_duck.simd.layout import transpose_tile
from fsl_duck.simd.powers import power_of_two

ROUNDING = 2.0**-53
_exp2 = power_of_two(8)
EXP2_ERROR = 1.3e-12


class Points(NamedTuple):
    """The rows of a subset, and `rows[order]` laid out for lanes.

    The kernel value of a and b is 2 to the power of
    heights[a] + heights[b] + scaled[:, a] @ scaled[:, b].
    """

    rows: np.ndarray
    order: np.ndarray
    scaled: np.ndarray
    heights: np.ndarray


class Cache(NamedTuple):
    """Kernel values in training, by row and class.

    The values of a row against class c begin at `pool[found[row, c]]`, or that index is 0.
    The pool opens with `reserved` cells for the solver, and `used[0]` is its first free cell.
    `line`, `factors` and `offsets` are room to compute one row in.
    """

    pool: np.ndarray
    found: np.ndarray
    reserved: int
    used: np.ndarray
    line: np.ndarray
    factors: np.ndarray
    offsets: np.ndarray


class Kernel(NamedTuple):
    """The training rows by class. `error` bounds the relative error of a fast kernel value.

    Class c has `sizes[c]` rows from `starts[c]`, then copies of its last row up to whole lanes.
    """

    train: Points
    starts: np.ndarray
    sizes: np.ndarray
    gamma: float
    error: float
    cache: Cache


@maybe_inlined
def lay_out(points: Points, gamma: float) -> float:
    """Fill `scaled` and `heights`, and return the largest gamma * |row|**2."""
    keep_small()
    scale = math.sqrt(2 * gamma / math.log(2))
    reach = 0.0
    for row in range(points.order.size):
        square = 0.0
        for column in range(points.rows.shape[1]):
            value = points.rows[points.order[row], column] * scale
            points.scaled[column, row] = value
            square += value * value
        points.heights[row] = -square / 2
        reach = max(reach, square)
    return reach * math.log(2) / 2


@inlined
def relative_error(reach: float, n_columns: int) -> float:
    """Bound the relative distance between a fast kernel value and libsvm's.

    Each exponent sums, in some order, terms whose magnitudes total at most 4 * reach, and no term
    passes through more than n_columns + 12 roundings.
    """
    return EXP2_ERROR + 2 * 4 * reach * (n_columns + 12) * ROUNDING


@inlined
def fast_values(kernel: Kernel, row: int, others: Points, start: int, stop: int) -> None:
    """Fill `kernel.cache.line` with a training row's values against `others[start:stop]`."""
    scaled, line = others.scaled, kernel.cache.line
    factors, offsets = kernel.cache.factors, kernel.cache.offsets
    # One-hot blocks are mostly zeros, which add nothing.
    n_terms = np.uint64(0)
    for column in range(others.rows.shape[1]):
        factor = kernel.train.scaled[column, np.uint64(row)]
        factors[n_terms] = factor
        offsets[n_terms] = column * scaled.shape[1] + start
        n_terms += np.uint64(factor != 0)
    height = kernel.train.heights[row]
    width = stop - start
    # Four independent sums hide the latency of an addition.
    wide = width - width % (4 * WIDTH)
    for at in range(0, wide, 4 * WIDTH):
        a = load(others.heights, start + at) + height
        b = load(others.heights, start + at + WIDTH) + height
        c = load(others.heights, start + at + 2 * WIDTH) + height
        d = load(others.heights, start + at + 3 * WIDTH) + height
        for term in range(np.int64(n_terms)):
            factor, cell = factors[term], offsets[term] + at
            a = multiply_add(factor, load(scaled, cell), a)
            b = multiply_add(factor, load(scaled, cell + WIDTH), b)
            c = multiply_add(factor, load(scaled, cell + 2 * WIDTH), c)
            d = multiply_add(factor, load(scaled, cell + 3 * WIDTH), d)
        store(line, at, a)
        store(line, at + WIDTH, b)
        store(line, at + 2 * WIDTH, c)
        store(line, at + 3 * WIDTH, d)
    for at in range(wide, width, WIDTH):
        a = load(others.heights, start + at) + height
        for term in range(np.int64(n_terms)):
            a = multiply_add(factors[term], load(scaled, offsets[term] + at), a)
        store(line, at, a)
    for at in range(0, width, WIDTH):
        store(line, at, _exp2(load(line, at)))


@inlined
def predicting_value(kernel: Kernel, row: int, point: np.ndarray) -> float:
    """Return libsvm's value at prediction, where it subtracts first and keeps all 64 bits."""
    difference = kernel.cache.factors[: point.size]
    for column in range(point.size):
        difference[column] = point[column] - kernel.train.rows[kernel.train.order[row], column]
    return math.exp(-kernel.gamma * np.dot(difference, difference))


@maybe_inlined
def _training_value(train: Points, gamma: float, row: int, other: int) -> float:
    """Return libsvm's value in training, where it expands the squared distance."""
    keep_small()
    a, b = train.rows[train.order[row]], train.rows[train.order[other]]
    return math.exp(-gamma * (np.dot(a, a) + np.dot(b, b) - 2 * np.dot(a, b)))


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
                    value = _training_value(kernel.train, kernel.gamma, row, start + cell)
                    kernel.cache.pool[first + cell] = value


@maybe_inlined
def _remember(kernel: Kernel, row: int, label: int) -> None:
    keep_small()
    start, stop = kernel.starts[label], kernel.starts[label + 1]
    _compute(kernel, row, start, stop, kernel.cache.used[0])
    kernel.cache.found[row, label] = kernel.cache.used[0]
    kernel.cache.used[0] += stop - start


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
    kernel.cache.used[0] += size * size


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
    cache.used[0] = cache.reserved


@inlined
def make_room(kernel: Kernel) -> None:
    """Empty a cache that could not take two more rows, so that those two stay valid together."""
    if kernel.cache.used[0] + kernel.cache.reserved > kernel.cache.pool.size:
        forget(kernel.cache)
