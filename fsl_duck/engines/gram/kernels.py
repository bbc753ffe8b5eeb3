"""Two ways to feed subsets to the elimination, and what is read off at its end.

`walk` shares eliminations between masks with the same high bits. `gather` solves any subsets one by one, at a
cost that depends on their size and not on the table's width.
"""

from typing import NamedTuple

import numpy as np

from fsl_duck.engines.gram.elimination import (
    CELL,
    HEADER,
    INFLATION,
    LEVERAGE,
    OFFSET,
    RANK,
    ROUNDING,
    SKEW,
    TEST,
    TRAIN,
    UNITS,
    VARIANCE,
    cell,
    eliminate,
    triangle,
)
from fsl_duck.simd.bits import as_bits, lowest_bit
from fsl_duck.simd.compiling import Pointer, inlined, keep_apart, kernel, maybe_inlined, pointer
from fsl_duck.simd.lanes import WIDTH, lane_sum, load, multiply_add, spread, store, where

# What a product or a sum may be off by, relative to its terms: 16 roundings in one direction.
ROUNDOFF = 2.0**-49
# Past this trace of the inverse, a first-order error bound means little.
MAX_INFLATION = 1e10

# A column of zeros, which pads short subsets and stands for a feature that is constant.
VOID = 0
# The lanes of a walk are the subsets of this many features.
LANE_BITS = 3
ROW_BLOCK = 4 * WIDTH

_LANES = np.arange(WIDTH)
_IN_LANE = (_LANES >> np.arange(LANE_BITS + 1)[:, None] & 1).astype(np.float64)
_IN_LANE[LANE_BITS] = 1


class System(NamedTuple):
    """A fold's least-squares problem. Feature f has the columns from `starts[f]` to the next start.

    The kept columns are the last feature.
    """

    starts: np.ndarray
    # [column, 6]: the four diagonals, and what the column adds to VARIANCE and OFFSET.
    diagonals: np.ndarray
    # [column, target, 2] and [target, 3]: the first matrices' cells that involve a target.
    edges: np.ndarray
    corners: np.ndarray
    # [cell of a triangle, 2]: TRAIN and TEST. If empty, they are products of `vectors[column]`,
    # whose first `train_length` cells are for TRAIN.
    products: np.ndarray
    vectors: np.ndarray
    train_length: int
    exact_repeats: bool
    # No singular value is cut off while SKEW * (VARIANCE + base_variance) < max_skew. That product
    # times `skew_error`, and `base_error`, add to the squared error of the predictions.
    base_variance: float
    max_skew: float
    skew_error: float
    base_error: float
    # If the test rows are the training rows, an error in the coefficients hardly moves the squares.
    tests_on_train: bool
    # [column, test row], padded to whole ROW_BLOCKs. A prediction is the coefficients times these,
    # plus `intercepts[target]`, plus `shrinkage` times what is left of the target in TRAIN.
    test_rows: np.ndarray
    intercepts: np.ndarray
    shrinkage: float


class Fits(NamedTuple):
    """What is known of each subset's fit. The last two are filled only if `n_rows` is not 0."""

    # The first target's mean squared test error, and a bound on its error.
    squares: np.ndarray
    square_errors: np.ndarray
    # A bound on the root mean square error of the predictions; inf where nothing is proven.
    errors: np.ndarray
    ranks: np.ndarray
    n_rows: int
    # Flat [subset, target, row] with a ROW_BLOCK to spare, and [subset, target, target].
    rows: np.ndarray
    explained: np.ndarray


class Workspace(NamedTuple):
    """Scratch arrays. A position is a row of the first state: a target, or a column in each lane."""

    states: np.ndarray
    columns: np.ndarray
    changed: np.ndarray
    sums: np.ndarray
    multipliers: np.ndarray
    # The positions that were eliminated, ascending, and their coefficients.
    path: np.ndarray
    coefficients: np.ndarray
    # The subset in each lane, or -1.
    subsets: np.ndarray


@kernel
def walk(
    system: System,
    masks: np.ndarray,
    bounds: np.ndarray,
    homes: np.ndarray,
    work: Workspace,
    fits: Fits,
) -> None:
    """Fit masks, best ascending. Neighbors that differ only in their LANE_BITS are fitted together.

    `work.columns` lists the other features, then those of the lanes, then the kept one. The nth
    of these has the positions from `bounds[n]` on, and its state lives at `homes[n]`.
    """
    n_targets, n_high = len(system.corners), bounds.size - 2 - LANE_BITS
    work.states[: cell(bounds[-1], 0)] = 0
    work.changed[:] = True
    _fill(system, work, bounds[-1])
    root = pointer(work.states, 0)
    for bit in range(LANE_BITS, -1, -1):
        for pivot in range(bounds[n_high + bit + 1] - 1, bounds[n_high + bit] - 1, -1):
            _eliminate(system, work, root, root, pivot, pivot, bit)

    subset = previous = 0
    while subset < masks.size:
        group, first = masks[subset] >> LANE_BITS, subset
        whole = not fits.n_rows and subset + WIDTH <= masks.size
        whole = whole and not as_bits(load(masks, subset) != load(_LANES, 0) + group * WIDTH)
        if whole:
            subset += WIDTH
        else:
            work.subsets[:] = -1
            while subset < masks.size and masks[subset] >> LANE_BITS == group:
                work.subsets[masks[subset] & (WIDTH - 1)] = subset
                subset += 1
        following = masks[subset] >> LANE_BITS if subset < masks.size else 0

        # The features above the highest one that changed still have their states.
        n_new, left = 0, group
        while left and group >> lowest_bit(left) != previous >> lowest_bit(left):
            work.path[n_new] = lowest_bit(left)
            n_new, left = n_new + 1, left & (left - 1)
        state = pointer(work.states, homes[lowest_bit(left)] if left else 0)
        for place in range(n_new - 1, -1, -1):
            bit = work.path[place]
            home = pointer(work.states, homes[bit])
            is_leaf = place == 0 and following >> bit != group >> bit
            for pivot in range(bounds[bit + 1] - 1, bounds[bit] - 1, -1):
                kept = n_targets if is_leaf and pivot == bounds[bit] else pivot
                _eliminate(system, work, state, home, pivot, kept, LANE_BITS)
                state = home
        previous = group

        if whole:
            _summarize(system, state, fits, first)
            continue
        depth = 0
        if fits.n_rows:
            left = group | (2 * WIDTH - 1) << n_high
            while left:
                for position in range(bounds[lowest_bit(left)], bounds[lowest_bit(left) + 1]):
                    work.path[depth] = position
                    depth += 1
                left &= left - 1
        _report(system, work, state, depth, fits)
    _finish(system, fits, masks.size)


@kernel
def gather(system: System, members: np.ndarray, work: Workspace, fits: Fits) -> None:
    """Fit subsets given as rows of features, padded with -1. None may outgrow the workspace."""
    n_targets, starts, filled = len(system.corners), system.starts, 0
    root, home = pointer(work.states, 0), pointer(work.states, cell(len(work.columns), 0))
    for position in range(len(work.columns) - n_targets):
        work.path[position] = n_targets + position
    for first in range(0, len(members), WIDTH):
        size = n_targets + 1
        for lane in range(WIDTH):
            subset, position = min(first + lane, len(members) - 1), n_targets
            work.subsets[lane] = subset if subset == first + lane else -1
            for place in range(members.shape[1] + 1):
                feature = members[subset, place] if place < members.shape[1] else starts.size - 2
                if feature >= 0:
                    for column in range(starts[feature], starts[feature + 1]):
                        _put(work, position, lane, column)
                        position += 1
            size = max(size, position)
            while position < len(work.columns) and work.columns[position, lane] != VOID:
                _put(work, position, lane, VOID)
                position += 1
        work.changed[filled:size] = True
        _fill(system, work, size)
        filled, state = size, root
        for pivot in range(size - 1, n_targets - 1, -1):
            _eliminate(system, work, state, home, pivot, pivot, LANE_BITS)
            state = home
        if fits.n_rows:
            _report(system, work, state, size - n_targets, fits)
        else:
            _summarize(system, state, fits, first)
    _finish(system, fits, len(members))


@inlined
def _put(work: Workspace, position: int, lane: int, column: int) -> None:
    at = np.uint64(position)
    work.changed[at] |= work.columns[at, lane] != column
    work.columns[at, lane] = column


@inlined
def _eliminate(
    system: System, work: Workspace, state: Pointer, home: Pointer, pivot: int, kept: int, bit: int
) -> None:
    active = load(_IN_LANE, bit * WIDTH)
    eliminate(state, home, pivot, kept, active, work.sums, work.multipliers, system.exact_repeats)


@inlined
def _fill(system: System, work: Workspace, size: int) -> None:
    """Bring the first state, which began as zeros, up to date at the positions that changed."""
    n_targets, root = len(system.corners), pointer(work.states, 0)
    diagonals, edges = pointer(system.diagonals, 0), pointer(system.edges, 0)
    columns, sums = pointer(work.columns, 0), pointer(work.sums, 0)
    for target in range(n_targets):
        for matrix in range(3):
            value = spread(system.corners[target, matrix])
            store(root, cell(target, target) + matrix * WIDTH, value)
    for i in range(n_targets, size):
        row = cell(i, 0)
        if work.changed[i]:
            for lane in range(WIDTH):
                column, corner = columns[i * WIDTH + lane], row + i * CELL + lane
                root[corner + TRAIN] = diagonals[6 * column]
                root[corner + TEST] = diagonals[6 * column + 1]
                root[corner + ROUNDING] = diagonals[6 * column + 2]
                root[corner + UNITS] = diagonals[6 * column + 3]
                sums[2 * i * WIDTH + lane] = diagonals[6 * column + 4]
                sums[(2 * i + 1) * WIDTH + lane] = diagonals[6 * column + 5]
                for target in range(n_targets):
                    at, edge = row + target * CELL + lane, 2 * (column * n_targets + target)
                    root[at + TRAIN], root[at + TEST] = edges[edge], edges[edge + 1]
        for k in range(n_targets, i):
            if work.changed[i] or work.changed[k]:
                _fill_cell(system, pointer(work.states, row + k * CELL), columns, i, k)
    work.changed[:size] = False


@inlined
def _fill_cell(system: System, lanes: Pointer, columns: Pointer, i: int, k: int) -> None:
    products, length = pointer(system.products, 0), system.vectors.shape[1]
    for lane in range(WIDTH):
        one, other = columns[i * WIDTH + lane], columns[k * WIDTH + lane]
        if system.products.size:
            at = 2 * (triangle(max(one, other)) + min(one, other))
            lanes[TRAIN + lane], lanes[TEST + lane] = products[at], products[at + 1]
        else:
            left = pointer(system.vectors, one * length)
            right = pointer(system.vectors, other * length)
            lanes[TRAIN + lane] = _dot(left, right, 0, system.train_length)
            lanes[TEST + lane] = _dot(left, right, system.train_length, length)


@inlined
def _dot(left: Pointer, right: Pointer, start: int, stop: int) -> float:
    total = spread(0.0)
    for at in range(start, stop, WIDTH):
        total = multiply_add(load(left, at), load(right, at), total)
    return lane_sum(total)


@inlined
def _summarize(system: System, state: Pointer, fits: Fits, first: int) -> None:
    """Write the lanes' fits from subset `first` on, leaving the square roots to `_finish`.

    Rounding, ours or scikit-learn's, acts as a change E of ROUNDOFF in TRAIN. That moves the
    coefficients b by inverse(TRAIN) E b, and the predictions by at most ROUNDOFF times the root
    of INFLATION * LEVERAGE * |b|^2. Columns far from zero lose digits in proportion to OFFSET.
    """
    lengths = load(state, HEADER + ROUNDING)
    for target in range(1, len(system.corners)):
        lengths = lengths + load(state, cell(target, target) + ROUNDING)
    inflation, rank = load(state, INFLATION), load(state, RANK)
    skew = load(state, SKEW) * (load(state, VARIANCE) + system.base_variance)
    growth = multiply_add(inflation + 1.0, load(state, LEVERAGE) + 1.0, load(state, OFFSET))
    error = ROUNDOFF**2 * lengths * growth + (system.skew_error * skew + system.base_error)
    sound = (inflation < MAX_INFLATION) & (skew < system.max_skew) & (rank > 0.0)
    store(fits.squares, first, load(state, HEADER + TEST))
    store(fits.square_errors, first, ROUNDOFF * lengths)
    store(fits.errors, first, where(sound, error, np.inf))
    store(fits.ranks, first, rank)


@maybe_inlined
def _finish(system: System, fits: Fits, n_subsets: int) -> None:
    squares, square_errors, errors = fits.squares, fits.square_errors, fits.errors
    slope = 0.0 if system.tests_on_train else 2.0
    for subset in range(n_subsets):
        square, error = max(squares[subset], 0.0), np.sqrt(errors[subset])
        squares[subset], errors[subset] = square, error
        square_errors[subset] += error * (slope * np.sqrt(square) + error)


@inlined
def _report(system: System, work: Workspace, state: Pointer, depth: int, fits: Fits) -> None:
    """Write the fit in each lane to its subset, by way of the spare cells at the end."""
    spare = fits.squares.size - WIDTH
    _summarize(system, state, fits, spare)
    for lane in range(WIDTH):
        subset = work.subsets[lane]
        if subset >= 0:
            at = np.uint64(subset)
            fits.squares[at], fits.ranks[at] = fits.squares[spare + lane], fits.ranks[spare + lane]
            fits.square_errors[at] = fits.square_errors[spare + lane]
            fits.errors[at] = fits.errors[spare + lane]
    if fits.n_rows:
        _predict(system, work, state, depth, fits)


@maybe_inlined
def _predict(system: System, work: Workspace, state: Pointer, depth: int, fits: Fits) -> None:
    keep_apart()
    n_targets, length = len(system.corners), system.test_rows.shape[1]
    path, columns = pointer(work.path, 0), pointer(work.columns, 0)
    for target in range(n_targets):
        _substitute(work, target, depth)
        for lane in range(WIDTH):
            subset = work.subsets[lane]
            if subset >= 0:
                for other in range(target + 1):
                    fits.explained[subset, target, other] = -state[cell(target, other) + lane]

    # The last block runs over into the start of the next rows, so it is written first.
    for start in range(length - ROW_BLOCK, -1, -ROW_BLOCK):
        for lane in range(WIDTH):
            subset = work.subsets[lane]
            if subset < 0:
                continue
            for target in range(n_targets):
                coefficients = pointer(work.coefficients, target * depth * WIDTH + lane)
                left = state[cell(target, target) + lane]
                a = b = c = d = spread(system.intercepts[target] + system.shrinkage * left)
                for step in range(depth):
                    column = columns[path[step] * WIDTH + lane]
                    x = pointer(system.test_rows, column * length + start)
                    factor = spread(coefficients[step * WIDTH])
                    a = multiply_add(factor, load(x, 0), a)
                    b = multiply_add(factor, load(x, WIDTH), b)
                    c = multiply_add(factor, load(x, 2 * WIDTH), c)
                    d = multiply_add(factor, load(x, 3 * WIDTH), d)
                rows = pointer(fits.rows, (subset * n_targets + target) * fits.n_rows + start)
                store(rows, 0, a)
                store(rows, WIDTH, b)
                store(rows, 2 * WIDTH, c)
                store(rows, 3 * WIDTH, d)


@inlined
def _substitute(work: Workspace, target: int, depth: int) -> None:
    """Find a target's coefficients by back substitution."""
    path, coefficients = pointer(work.path, 0), pointer(work.coefficients, target * depth * WIDTH)
    for step in range(depth):
        factors = pointer(work.multipliers, triangle(path[step]) * WIDTH)
        total = 0.0 - load(factors, target * WIDTH)
        for earlier in range(step):
            factor = load(factors, path[earlier] * WIDTH)
            total = multiply_add(factor, load(coefficients, earlier * WIDTH), total)
        store(coefficients, step * WIDTH, total)
