"""How the elimination's first state is filled, and what is read off its last."""

import numpy as np

from fsl_duck.engines.gram.elimination import (
    CELL,
    HEADER,
    ROUNDING,
    TEST,
    TRAIN,
    Header,
    cell,
    header_of,
    triangle,
)
from fsl_duck.engines.gram.system import (
    ROUNDOFF,
    ROW_BLOCK,
    Bounds,
    Output,
    Products,
    Rows,
    Workspace,
)
from fsl_duck.simd.compiling import (
    Pointer,
    inlined,
    keep_apart,
    kernel,
    maybe_inlined,
    pointer,
    span,
)
from fsl_duck.simd.lanes import (
    WIDTH,
    Lanes,
    greater,
    lane_sum,
    load,
    multiply_add,
    spread,
    store,
    where,
)

# Past this trace of the inverse, a first-order error bound means little.
MAX_INFLATION = 1e10


@maybe_inlined
def fill(products: Products, work: Workspace, size: int) -> None:
    """Bring the first state, which began as zeros, up to date at the positions that changed."""
    keep_apart()
    n_targets, root = len(products.corners), pointer(work.states, 0)
    diagonals, edges = pointer(products.diagonals, 0), pointer(products.edges, 0)
    columns, sums = pointer(work.columns, 0), pointer(work.sums, 0)
    table, length = pointer(products.table, 0), products.vectors.shape[1]
    for target in span(0, n_targets):
        for matrix in span(0, 3):
            value = spread(products.corners[target, matrix])
            store(root, cell(target, target) + matrix * WIDTH, value)
    for i in span(n_targets, size):
        row = cell(i, 0)
        for lane in span(0, WIDTH * work.changed[i]):
            column = columns[i * WIDTH + lane]
            for matrix in range(4):
                root[row + i * CELL + matrix * WIDTH + lane] = diagonals[6 * column + matrix]
            sums[2 * i * WIDTH + lane] = diagonals[6 * column + 4]
            sums[(2 * i + 1) * WIDTH + lane] = diagonals[6 * column + 5]
            for target in span(0, n_targets):
                at, edge = row + target * CELL + lane, 2 * (column * n_targets + target)
                root[at + TRAIN], root[at + TEST] = edges[edge], edges[edge + 1]
        for k in span(n_targets, i):
            for lane in span(0, WIDTH * (work.changed[i] | work.changed[k])):
                at, one, other = (
                    row + k * CELL + lane,
                    columns[i * WIDTH + lane],
                    columns[k * WIDTH + lane],
                )
                if products.table.size:
                    entry = 2 * (triangle(max(one, other)) + min(one, other))
                    root[at + TRAIN], root[at + TEST] = table[entry], table[entry + 1]
                else:
                    left = pointer(products.vectors, one * length)
                    right = pointer(products.vectors, other * length)
                    root[at + TRAIN] = _dot(left, right, 0, products.train_length)
                    root[at + TEST] = _dot(left, right, products.train_length, length)
    for i in span(0, size):
        work.changed[i] = False


@kernel
def tabulate(vectors: np.ndarray, train_length: int, table: np.ndarray) -> None:
    """Fill the table of `Products` with the very sums that `fill` would find without it."""
    n_columns, length = vectors.shape
    for first in range(0, n_columns, WIDTH):
        last = min(first + WIDTH, n_columns)
        for other in span(0, last):
            for one in span(max(first, other), last):
                left, right = pointer(vectors, one * length), pointer(vectors, other * length)
                table[triangle(one) + other, 0] = _dot(left, right, 0, train_length)
                table[triangle(one) + other, 1] = _dot(left, right, train_length, length)


@inlined
def _dot(left: Pointer, right: Pointer, start: int, stop: int) -> float:
    total = spread(0.0)
    for part in span(start // WIDTH, stop // WIDTH):
        total = multiply_add(load(left, part * WIDTH), load(right, part * WIDTH), total)
    return lane_sum(total)


@inlined
def summarize(
    bounds: Bounds, header: Header, square: Lanes, lengths: Lanes, summary: Pointer, stride: int
) -> None:
    """Write the fits in the lanes, given their coefficients' squared lengths.

    Rounding, ours or scikit-learn's, acts as a change E of ROUNDOFF in TRAIN. That moves the
    coefficients b by inverse(TRAIN) E b, and the predictions by at most ROUNDOFF times the root
    of inflation * leverage * |b|^2. Columns far from zero lose digits as their offsets grow.
    """
    leverage, inflation, skew, rank, variance, offset = header
    skew, square = skew * (variance + bounds.base_variance), greater(square, 0.0)
    growth = multiply_add(inflation + 1.0, leverage + 1.0, offset)
    rest = multiply_add(skew, bounds.skew_error, bounds.base_error)
    sound = (inflation < MAX_INFLATION) & (skew < bounds.max_skew) & (rank > 0.0)
    error = where(sound, multiply_add(ROUNDOFF**2 * lengths, growth, rest), np.inf)
    direct = multiply_add(square, bounds.square_weight, ROUNDOFF * lengths)
    store(summary, 0, square)
    store(summary, stride, multiply_add(error, bounds.error_weight, direct))
    store(summary, 2 * stride, rank)
    store(summary, 3 * stride, error)


@inlined
def report(
    bounds: Bounds, state: Pointer, n_targets: int, subsets: np.ndarray, summary: np.ndarray
) -> None:
    """Write the fit in each lane to its subset, by way of the spare cells at the end."""
    lengths, stride, cells = spread(0.0), summary.shape[1], pointer(summary, 0)
    for target in span(0, n_targets):
        lengths = lengths + load(state, cell(target, target) + ROUNDING)
    spare, square = stride - WIDTH, load(state, HEADER + TEST)
    summarize(bounds, header_of(state), square, lengths, pointer(summary, spare), stride)
    for lane in span(0, WIDTH):
        subset = subsets[lane]
        if subset >= 0:
            for field in range(4):
                cells[field * stride + subset] = cells[field * stride + spare + lane]


@maybe_inlined
def predict(rows: Rows, work: Workspace, state: Pointer, depth: int, output: Output) -> None:
    """Find the coefficients of `work.path[:depth]` by back substitution, and apply them."""
    keep_apart()
    n_targets, length = rows.intercepts.size, rows.values.shape[1]
    path, columns = pointer(work.path, 0), pointer(work.columns, 0)
    for target in span(0, n_targets):
        found = pointer(work.coefficients, target * depth * WIDTH)
        for step in span(0, depth):
            factors = pointer(work.multipliers, triangle(path[step]) * WIDTH)
            total = 0.0 - load(factors, target * WIDTH)
            for earlier in span(0, step):
                factor = load(factors, path[earlier] * WIDTH)
                total = multiply_add(factor, load(found, earlier * WIDTH), total)
            store(found, step * WIDTH, total)

    # The last block runs over into the start of the next rows, so it is written first.
    for block in span(0, length // ROW_BLOCK):
        start = length - (block + 1) * ROW_BLOCK
        for lane in span(0, WIDTH):
            subset = work.subsets[lane]
            for target in span(0, n_targets * (subset >= 0)):
                own = subset * n_targets + target
                explained = pointer(output.explained, own * n_targets)
                for other in span(0, (target + 1) * (start == 0)):
                    explained[other] = -state[cell(target, other) + lane]
                found = pointer(work.coefficients, target * depth * WIDTH + lane)
                left = state[cell(target, target) + lane]
                a = b = c = d = spread(rows.intercepts[target] + rows.shrinkage * left)
                for step in span(0, depth):
                    x = pointer(rows.values, columns[path[step] * WIDTH + lane] * length + start)
                    factor = spread(found[step * WIDTH])
                    a = multiply_add(factor, load(x, 0), a)
                    b = multiply_add(factor, load(x, WIDTH), b)
                    c = multiply_add(factor, load(x, 2 * WIDTH), c)
                    d = multiply_add(factor, load(x, 3 * WIDTH), d)
                values = pointer(output.rows, own * rows.n_rows + start)
                store(values, 0, a)
                store(values, WIDTH, b)
                store(values, 2 * WIDTH, c)
                store(values, 3 * WIDTH, d)
