"""RBF kernel values for one subset: fast within a known error, and libsvm's own where that matters.

libsvm trains on kernel values rounded to float32. Where both ends of a fast value's error interval
round to the same float32, that is libsvm's value. The rest are recomputed as libsvm computes them,
with the same BLAS `dot` and the same `exp`.
"""

import math
from typing import NamedTuple

import numpy as np

from fsl_duck.scoring.engines.svc_lanes import (
    WIDTH,
    differ_as_float32,
    inlined,
    load,
    multiply_add,
    outlined,
    power_of_two,
    store,
)

ROUNDING = 2.0**-53
_exp2 = power_of_two(9)
_EXP2_ERROR = 1.1e-11


class Points(NamedTuple):
    """Rows of a subset, and the same rows laid out for lanes.

    The kernel value of rows a and b is 2 ** (heights[a] + heights[b] + scaled[:, a] @ scaled[:, b]).
    """

    rows: np.ndarray
    scaled: np.ndarray
    heights: np.ndarray


class Kernel(NamedTuple):
    """The training rows by class, and a cache of their kernel values.

    Class c has `sizes[c]` rows from `starts[c]`, then copies of its last row up to whole lanes.
    The values of a row against class c begin at `pool[cached[row, c]]`, or that index is 0.
    The pool opens with `reserved` cells for the solver, and `used[0]` is its first free cell.
    """

    train: Points
    starts: np.ndarray
    sizes: np.ndarray
    gamma: float
    error: float
    pool: np.ndarray
    cached: np.ndarray
    reserved: int
    used: np.ndarray
    line: np.ndarray
    factors: np.ndarray
    offsets: np.ndarray


@outlined
def lay_out(points: Points, gamma: float) -> float:
    """Fill `scaled` and `heights`, and return the largest gamma * |row|**2."""
    scale = math.sqrt(2 * gamma / math.log(2))
    reach = 0.0
    for row in range(points.rows.shape[0]):
        square = 0.0
        for column in range(points.rows.shape[1]):
            value = points.rows[row, column] * scale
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
    return _EXP2_ERROR + 2 * 4 * reach * (n_columns + 12) * ROUNDING


@inlined
def fast_values(kernel: Kernel, row: int, others: Points, start: int, stop: int) -> None:
    """Put a training row's values against `others[start:stop]` at the front of `kernel.line`."""
    scaled, line, factors, offsets = others.scaled, kernel.line, kernel.factors, kernel.offsets
    # One-hot blocks are mostly zeros, which add nothing.
    n_terms = 0
    for column in range(scaled.shape[0]):
        factors[n_terms] = kernel.train.scaled[column, row]
        offsets[n_terms] = column * scaled.shape[1] + start
        n_terms += factors[n_terms] != 0
    height = kernel.train.heights[row]
    width = stop - start
    # Four independent sums hide the latency of an addition.
    wide = width - width % (4 * WIDTH)
    for at in range(0, wide, 4 * WIDTH):
        a = load(others.heights, start + at) + height
        b = load(others.heights, start + at + WIDTH) + height
        c = load(others.heights, start + at + 2 * WIDTH) + height
        d = load(others.heights, start + at + 3 * WIDTH) + height
        for term in range(n_terms):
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
        for term in range(n_terms):
            a = multiply_add(factors[term], load(scaled, offsets[term] + at), a)
        store(line, at, a)
    for at in range(0, width, WIDTH):
        store(line, at, _exp2(load(line, at)))


@outlined
def _training_value(a: np.ndarray, b: np.ndarray, gamma: float) -> float:
    return math.exp(-gamma * (np.dot(a, a) + np.dot(b, b) - 2 * np.dot(a, b)))


@inlined
def predicting_value(kernel: Kernel, row: int, point: np.ndarray) -> float:
    """Return libsvm's value at prediction, where it subtracts first and keeps all 64 bits."""
    difference = kernel.factors
    for column in range(point.size):
        difference[column] = point[column] - kernel.train.rows[row, column]
    return math.exp(-kernel.gamma * np.dot(difference, difference))


@outlined
def _compute(kernel: Kernel, row: int, label: int) -> None:
    start, stop = kernel.starts[label], kernel.starts[label + 1]
    line, pool, first = kernel.line, kernel.pool, kernel.used[0]
    kernel.cached[row, label] = first
    kernel.used[0] += stop - start
    fast_values(kernel, row, kernel.train, start, stop)
    below, above = 1 - kernel.error, 1 + kernel.error
    for at in range(0, stop - start, WIDTH):
        values = load(line, at)
        store(pool, first + at, values * below)
        if differ_as_float32(values * below, values * above):
            for cell in range(at, at + WIDTH):
                if pool[first + cell] != np.float32(line[cell] * above):
                    rows = kernel.train.rows
                    pool[first + cell] = _training_value(
                        rows[row], rows[start + cell], kernel.gamma
                    )


@inlined
def values_against(kernel: Kernel, row: int, label: int) -> int:
    """Return where in the pool libsvm's float32 values of a row against a class begin."""
    if kernel.cached[row, label] == 0:
        _compute(kernel, row, label)
    return kernel.cached[row, label]


@inlined
def make_room(kernel: Kernel) -> None:
    """Empty a cache that could not take two more rows, so that those two stay valid together."""
    if kernel.used[0] + kernel.reserved > kernel.pool.size:
        kernel.cached[:] = 0
        kernel.used[0] = kernel.reserved
