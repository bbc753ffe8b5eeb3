"""One step of Gaussian elimination on the Gram matrices of WIDTH subsets, a subset in each lane.

Eliminating a column replaces every other column by what is left of it after a least-squares fit
on that column. Once a subset's columns are gone, what is left of a target is its residual.

A state is a header of running sums and the lower triangles of four matrices, cell by cell:

- TRAIN, the products of the columns over the training rows, decides the fits.
- TEST, their products over the test rows, ends as the test error.
- ROUNDING starts as a diagonal of rounding scales. It ends as the squared length of the
  coefficients, and its pivots sum to the trace of TRAIN's inverse. Both bound the error.
- UNITS does the same in the units in which the estimator cuts off small singular values.

Targets come first and the last column goes first, so what remains is always a leading triangle.
"""

import numpy as np

from fsl_duck.simd.compiling import Pointer, inlined
from fsl_duck.simd.lanes import WIDTH, Lanes, load, multiply_add, store, where

TRAIN, TEST, ROUNDING, UNITS = (WIDTH * place for place in range(4))
CELL = 4 * WIDTH

# The header: three traces against TRAIN's inverse, and three sums over the subset's columns.
LEVERAGE, INFLATION, SKEW, RANK, VARIANCE, OFFSET = (WIDTH * place for place in range(6))
HEADER = 6 * WIDTH

# A pivot below this share of its rounding scale is noise: the column repeats earlier ones.
NOISE = 2.0**-44
# Fails every bound, yet gives no NaN in a lane where it is multiplied by zero.
HUGE = 1e100


@inlined
def triangle(size: int) -> int:
    return size * (size + 1) >> 1


@inlined
def cell(row: int, column: int) -> int:
    """Return where a cell starts in a state. `cell(size, 0)` is the length of a whole state."""
    return HEADER + (triangle(row) + column) * CELL


@inlined
def eliminate(
    source: Pointer,
    target: Pointer,
    pivot: int,
    kept: int,
    active: Lanes,
    sums: np.ndarray,
    multipliers: np.ndarray,
    exact_repeats: bool,
) -> None:
    """Write the first `kept` rows of a state, with column `pivot` eliminated where `active` is 1.

    `target` may be `source`. `sums[pivot]` holds what the column adds to VARIANCE and OFFSET.
    A column that repeats earlier ones is skipped. That is right only if it repeats them exactly,
    in the test rows too; otherwise its lane is spoiled.
    """
    row, corner = cell(pivot, 0), cell(pivot, pivot)
    train, test = load(source, corner + TRAIN), load(source, corner + TEST)
    rounding, units = load(source, corner + ROUNDING), load(source, corner + UNITS)
    new = where(train > NOISE * rounding, active, 0.0)
    inverse = where(new > 0.0, new / train, 0.0)
    spoiled = where(test > (NOISE if exact_repeats else -1.0) * rounding, active - new, 0.0)

    _add(source, target, LEVERAGE, test * inverse)
    _add(source, target, INFLATION, multiply_add(spoiled, HUGE, rounding * inverse))
    _add(source, target, SKEW, units * inverse)
    _add(source, target, RANK, new)
    _add(source, target, VARIANCE, active * load(sums, 2 * pivot * WIDTH))
    _add(source, target, OFFSET, active * load(sums, (2 * pivot + 1) * WIDTH))

    # Multipliers are stored negated, which makes every update a multiply-add.
    inverse, first, at = 0.0 - inverse, triangle(pivot) * WIDTH, HEADER
    for i in range(kept):
        own = row + i * CELL
        factor = load(source, own + TRAIN) * inverse
        store(multipliers, first + i * WIDTH, factor)
        left_test = multiply_add(factor, test, load(source, own + TEST))
        left_rounding = multiply_add(factor, rounding, load(source, own + ROUNDING))
        left_units = multiply_add(factor, units, load(source, own + UNITS))
        for k in range(i + 1):
            above, other = row + k * CELL, load(multipliers, first + k * WIDTH)
            store(target, at, multiply_add(factor, load(source, above), load(source, at)))
            _carry(source, target, at + TEST, above + TEST, factor, other, left_test)
            _carry(source, target, at + ROUNDING, above + ROUNDING, factor, other, left_rounding)
            _carry(source, target, at + UNITS, above + UNITS, factor, other, left_units)
            at += CELL


@inlined
def _add(source: Pointer, target: Pointer, at: int, term: Lanes) -> None:
    store(target, at, load(source, at) + term)


@inlined
def _carry(
    source: Pointer, target: Pointer, at: int, above: int, factor: Lanes, other: Lanes, left: Lanes
) -> None:
    """Apply TRAIN's multipliers to both sides of a cell in another matrix."""
    once = multiply_add(factor, load(source, above), load(source, at))
    store(target, at, multiply_add(other, left, once))
