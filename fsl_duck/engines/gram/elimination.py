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

from fsl_duck.simd.compiling import Pointer, inlined, pointer, span
from fsl_duck.simd.lanes import WIDTH, Lanes, load, multiply_add, store, where

TRAIN, TEST, ROUNDING, UNITS = (WIDTH * place for place in range(4))
CELL = 4 * WIDTH
# One place in all four matrices.
Cell = tuple[Lanes, Lanes, Lanes, Lanes]
# Over a subset's columns: the traces of TEST, ROUNDING and UNITS against TRAIN's inverse, called
# leverage, inflation and skew; then their rank, and the sums of their variances and offsets.
Header = tuple[Lanes, Lanes, Lanes, Lanes, Lanes, Lanes]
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
def cell_at(state: Pointer, at: int) -> Cell:
    return (
        load(state, at + TRAIN),
        load(state, at + TEST),
        load(state, at + ROUNDING),
        load(state, at + UNITS),
    )


@inlined
def header_of(state: Pointer) -> Header:
    first = cell_at(state, 0)
    return first[0], first[1], first[2], first[3], load(state, CELL), load(state, CELL + WIDTH)


@inlined
def admit(
    header: Header, pivot: Cell, active: Lanes, sums: Pointer, repeats: float
) -> tuple[Header, Lanes]:
    """Count a column in where `active` is 1. Return the new header, and minus the pivot's inverse.

    `sums` holds the column's variance and offset. A column that repeats earlier ones is skipped.
    That is right only if it repeats them exactly, in the test rows too, so its lane is spoiled
    unless TEST is within `repeats` of its rounding scale.
    """
    new = where(pivot[0] > NOISE * pivot[2], active, 0.0)
    inverse = where(new > 0.0, new / pivot[0], 0.0)
    spoiled = where(pivot[1] > repeats * pivot[2], active - new, 0.0)
    return (
        multiply_add(pivot[1], inverse, header[0]),
        multiply_add(pivot[2], inverse, multiply_add(spoiled, HUGE, header[1])),
        multiply_add(pivot[3], inverse, header[2]),
        header[3] + new,
        multiply_add(active, load(sums, 0), header[4]),
        multiply_add(active, load(sums, WIDTH), header[5]),
    ), 0.0 - inverse


@inlined
def row_step(own: Cell, pivot: Cell, scale: Lanes) -> Cell:
    """From a row's cell in the pivot's column, return its multiplier and the cell's remains."""
    factor = own[0] * scale
    return (
        factor,
        multiply_add(factor, pivot[1], own[1]),
        multiply_add(factor, pivot[2], own[2]),
        multiply_add(factor, pivot[3], own[3]),
    )


@inlined
def updated(old: Cell, step: Cell, above: Cell, other: Lanes) -> Cell:
    """Update a cell by its row's step, and its column's cell in the pivot's row and multiplier."""
    return (
        multiply_add(step[0], above[0], old[0]),
        multiply_add(other, step[1], multiply_add(step[0], above[1], old[1])),
        multiply_add(other, step[2], multiply_add(step[0], above[2], old[2])),
        multiply_add(other, step[3], multiply_add(step[0], above[3], old[3])),
    )


@inlined
def updated_diagonal(old: Cell, own: Cell, pivot: Cell, scale: Lanes) -> Cell:
    step = row_step(own, pivot, scale)
    return updated(old, step, own, step[0])


@inlined
def eliminate(
    source: Pointer,
    target: Pointer,
    position: int,
    kept: int,
    active: Lanes,
    sums: np.ndarray,
    multipliers: np.ndarray,
    repeats: float,
) -> None:
    """Write the first `kept` rows of a state, less the column at `position`. It may be in place.

    The negated multipliers are kept, in a triangle by position.
    """
    row, factors = cell(position, 0), pointer(multipliers, triangle(position) * WIDTH)
    pivot = cell_at(source, row + position * CELL)
    header, scale = admit(
        header_of(source), pivot, active, pointer(sums, 2 * position * WIDTH), repeats
    )
    _put_cell(target, 0, (header[0], header[1], header[2], header[3]))
    store(target, CELL, header[4])
    store(target, CELL + WIDTH, header[5])
    at = HEADER
    for i in span(0, kept):
        step = row_step(cell_at(source, row + i * CELL), pivot, scale)
        store(factors, i * WIDTH, step[0])
        for k in span(0, i + 1):
            above, other = cell_at(source, row + k * CELL), load(factors, k * WIDTH)
            _put_cell(target, at, updated(cell_at(source, at), step, above, other))
            at += CELL


@inlined
def _put_cell(state: Pointer, at: int, values: Cell) -> None:
    store(state, at + TRAIN, values[0])
    store(state, at + TEST, values[1])
    store(state, at + ROUNDING, values[2])
    store(state, at + UNITS, values[3])
