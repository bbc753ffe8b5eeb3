"""Two ways to feed subsets to the elimination.

`walk` shares eliminations between masks with the same high bits. `gather` solves any subsets one
by one, at a cost that depends on their size and not on the table's width.
"""

import numpy as np

from fsl_duck.engines.gram.elimination import (
    admit,
    cell,
    cell_at,
    eliminate,
    header_of,
    row_step,
    updated,
    updated_diagonal,
)
from fsl_duck.engines.gram.states import fill, predict, report, summarize
from fsl_duck.engines.gram.system import VOID, Bounds, Output, Products, Rows, Workspace
from fsl_duck.simd.bits import as_bits, lowest_bit
from fsl_duck.simd.compiling import Pointer, inlined, kernel, pointer, span
from fsl_duck.simd.lanes import WIDTH, load, spread

# The lanes of a walk are the subsets of this many features.
LANE_BITS = 3
# A run of this many consecutive masks ends in registers.
RUN = 4 * WIDTH

_STEPS = np.arange(RUN)
_IN_LANE = (_STEPS[:WIDTH] >> np.arange(LANE_BITS + 1)[:, None] & 1).astype(np.float64)
_IN_LANE[LANE_BITS] = 1


@kernel
def walk(
    masks: np.ndarray,
    firsts: np.ndarray,
    homes: np.ndarray,
    products: Products,
    bounds: Bounds,
    rows: Rows,
    work: Workspace,
    output: Output,
) -> None:
    """Fit masks, best ascending. Neighbors that differ only in their LANE_BITS go together.

    `work.columns` lists the other features, then those of the lanes, then the kept one. The nth
    of these has the positions from `firsts[n]` on, and its state lives at `homes[n]`.
    """
    n_targets, n_high = rows.intercepts.size, firsts.size - 2 - LANE_BITS
    first_of, home_of, path = pointer(firsts, 0), pointer(homes, 0), pointer(work.path, 0)
    root, sums, multipliers = pointer(work.states, 0), work.sums, work.multipliers
    fill(products, work, firsts[-1])
    for step in span(0, LANE_BITS + 1):
        bit = LANE_BITS - step
        first, position = first_of[n_high + bit], first_of[n_high + bit + 1]
        while position > first:
            position -= 1
            active = load(_IN_LANE, bit * WIDTH)
            eliminate(root, root, position, position, active, sums, multipliers, bounds.repeats)
    takes_runs = not rows.n_rows and n_high >= 2 and first_of[2] == 3

    subset = previous = 0
    while subset < masks.size:
        waiting, start = pointer(masks, subset), subset
        group = waiting[0] >> LANE_BITS
        is_run = takes_runs and subset + RUN <= masks.size and waiting[0] % RUN == 0
        is_run = is_run and not as_bits(load(waiting, 0, RUN) != load(_STEPS, 0, RUN) + waiting[0])
        if is_run:
            subset += RUN
        else:
            for lane in range(WIDTH):
                work.subsets[lane] = -1
            # `predict` needs the lanes' subsets in rising order.
            last, end = -1, (group + 1) * WIDTH
            while subset < masks.size and last < waiting[subset - start] < end:
                last = waiting[subset - start]
                work.subsets[last & (WIDTH - 1)] = subset
                subset += 1
        following = waiting[subset - start] >> LANE_BITS if subset < masks.size else 0

        # The features above the highest one that changed still have their states.
        n_new, left = 0, group
        while left and group >> lowest_bit(left) != previous >> lowest_bit(left):
            path[n_new] = lowest_bit(left)
            n_new, left = n_new + 1, left & (left - 1)
        state = pointer(work.states, home_of[lowest_bit(left)] if left else 0)
        while n_new:
            n_new -= 1
            bit = path[n_new]
            home, first, position = (
                pointer(work.states, home_of[bit]),
                first_of[bit],
                first_of[bit + 1],
            )
            is_leaf = n_new == 0 and following >> bit != group >> bit
            while position > first:
                position -= 1
                kept = n_targets + 2 * is_run if is_leaf and position == first else position
                eliminate(
                    state, home, position, kept, spread(1.0), sums, multipliers, bounds.repeats
                )
                state = home
        previous = group

        if is_run:
            _end_run(bounds, state, sums, output.summary, start)
            continue
        report(bounds, state, n_targets, work.subsets, output.summary)
        if rows.n_rows:
            depth, left = 0, group | (2 * WIDTH - 1) << n_high
            while left:
                for position in span(first_of[lowest_bit(left)], first_of[lowest_bit(left) + 1]):
                    path[depth] = position
                    depth += 1
                left &= left - 1
            predict(rows, work, state, depth, output)


@inlined
def _end_run(
    bounds: Bounds, state: Pointer, sums: np.ndarray, summary: np.ndarray, start: int
) -> None:
    """Fit the one target on neither, each and both of the two columns after it."""
    target, low, high = (
        cell_at(state, cell(0, 0)),
        cell_at(state, cell(1, 1)),
        cell_at(state, cell(2, 2)),
    )
    low_edge, high_edge = cell_at(state, cell(1, 0)), cell_at(state, cell(2, 0))
    between, header, ones = cell_at(state, cell(2, 1)), header_of(state), spread(1.0)
    for half in range(2):
        if half:
            header, scale = admit(header, high, ones, pointer(sums, 4 * WIDTH), bounds.repeats)
            step = row_step(between, high, scale)
            target = updated_diagonal(target, high_edge, high, scale)
            low_edge = updated(low_edge, step, high_edge, high_edge[0] * scale)
            low = updated(low, step, between, step[0])
        at, stride = start + 2 * half * WIDTH, summary.shape[1]
        summarize(bounds, header, target[1], target[2], pointer(summary, at), stride)
        with_low, scale = admit(header, low, ones, pointer(sums, 2 * WIDTH), bounds.repeats)
        left = updated_diagonal(target, low_edge, low, scale)
        summarize(bounds, with_low, left[1], left[2], pointer(summary, at + WIDTH), stride)


@kernel
def gather(
    members: np.ndarray,
    starts: np.ndarray,
    products: Products,
    bounds: Bounds,
    rows: Rows,
    work: Workspace,
    output: Output,
) -> None:
    """Fit subsets given as rows of features, padded with -1. None may outgrow the workspace.

    Feature f has the columns from `starts[f]` on, and the kept columns are the last feature.
    """
    n_targets, n_positions, filled = rows.intercepts.size, len(work.columns), 0
    root, home = pointer(work.states, 0), pointer(work.states, cell(n_positions, 0))
    columns, changed, start_of = (
        pointer(work.columns, 0),
        pointer(work.changed, 0),
        pointer(starts, 0),
    )
    sums, multipliers, width = work.sums, work.multipliers, members.shape[1]
    for position in span(n_targets, n_positions):
        work.path[position - n_targets] = position
    for first in range(0, len(members), WIDTH):
        size = n_targets + 1
        for lane in span(0, WIDTH):
            subset, position = min(first + lane, len(members) - 1), n_targets
            work.subsets[lane] = subset if subset == first + lane else -1
            features = pointer(members, subset * width)
            # In the order of a walk, so that both round alike.
            n_low = 0
            while n_low < width and 0 <= features[n_low] < LANE_BITS:
                n_low += 1
            for place in span(n_low, n_low + width + 1):
                feature = starts.size - 2
                if place < n_low + width:
                    feature = features[place if place < width else place - width]
                if feature >= 0:
                    for column in span(start_of[feature], start_of[feature + 1]):
                        changed[position] |= columns[position * WIDTH + lane] != column
                        columns[position * WIDTH + lane] = column
                        position += 1
            size = max(size, position)
            while position < n_positions and columns[position * WIDTH + lane] != VOID:
                changed[position], columns[position * WIDTH + lane] = True, VOID
                position += 1
        for position in span(filled, size):
            changed[position] = True
        fill(products, work, size)
        filled, state, position = size, root, size
        while position > n_targets:
            position -= 1
            eliminate(
                state, home, position, position, spread(1.0), sums, multipliers, bounds.repeats
            )
            state = home
        report(bounds, state, n_targets, work.subsets, output.summary)
        if rows.n_rows:
            predict(rows, work, state, size - n_targets, output)
