"""Neighbors as scikit-learn's kd-tree finds them, ties included.

Which of several equally near rows is kept depends on the order in which they are met. So this tree
has the same nodes, the same order within each leaf and the same order of visits.
"""

from typing import NamedTuple

import numpy as np

from fsl_duck.engines.blocks import Blocks, write_row
from fsl_duck.engines.knn.halving import halve
from fsl_duck.engines.knn.neighbors import (
    LANES,
    Neighbors,
    Queries,
    conclude,
    offer,
    open_question,
)
from fsl_duck.simd.compiling import allocating, allocating_kernel, inlined, span
from fsl_duck.simd.lanes import fused_multiply_add, greater, lane_sum, lesser, load, spread, store
from fsl_duck.simd.layout import padded

# Boxes and points are padded with zeros to a multiple of this many columns.
BOX_LANES = 4

# Two sums of squares that differ by this share, for each column, compare alike however rounded.
CLEAR_GAP = 2.0**-49


class Build(NamedTuple):
    """What differs between builds of scikit-learn.

    `library` halves the nodes. A distance adds rounded squares in groups of `group` columns, and
    fuses the multiplication with the addition in the columns left over. The distance to a box adds
    `pow(gap, power)`, or products if `power` is 0.
    """

    library: int
    group: int
    power: float


class Tree(NamedTuple):
    """A complete binary tree in which node i has the children 2i + 1 and 2i + 2.

    A node holds positions `starts[node]` to `stops[node]`, inside the box from `lows[node]` to
    `highs[node]`. `values` is indexed by (column, position), and `labels` by position.
    """

    starts: np.ndarray
    stops: np.ndarray
    lows: np.ndarray
    highs: np.ndarray
    values: np.ndarray
    labels: np.ndarray


class Search(NamedTuple):
    """One query's state. `exact` says that no operation on these columns rounds."""

    point: np.ndarray
    heap: Neighbors
    waiting_nodes: np.ndarray
    waiting_bounds: np.ndarray
    leaf_distances: np.ndarray
    exact: bool
    n_unfused: int
    power: float


def levels_of(n_rows: int, leaf_size: int) -> int:
    return int(np.log2(max(1, (n_rows - 1) / leaf_size)) + 1)


def ranks_of(blocks: Blocks) -> np.ndarray:
    """Return each training value's place in its block, were that sorted with ties left in order."""
    return blocks.train.argsort(kind="stable").argsort().astype(np.int32)


@allocating_kernel
def search_trees(
    queries: Queries, subsets: np.ndarray, ranks: np.ndarray, n_levels: int, build: Build
) -> None:
    """Answer for the undecided rows of some subsets."""
    blocks, heap = queries.blocks, Neighbors(np.empty(queries.k), np.empty(queries.k, np.int64))
    nodes, bounds = np.empty(n_levels + 1, np.int64), np.empty(n_levels + 1)
    in_leaf = np.empty((queries.labels.size >> (n_levels - 1)) + 1 + 2 * LANES)
    votes = np.zeros(queries.labels.size, np.int64)
    for subset in subsets:
        rows, chosen, n_columns = open_question(queries, subset)
        tree = _grow(queries, chosen, n_columns, ranks, n_levels, build.library)
        point, n_unfused = np.zeros(tree.lows.shape[1]), n_columns - n_columns % build.group
        exact = queries.exact[subset]
        search = Search(point, heap, nodes, bounds, in_leaf, exact, n_unfused, build.power)
        for row in rows:
            point[:] = 0
            write_row(blocks.test, blocks.widths, chosen, row, point)
            _find_neighbors(tree, search)
            conclude(heap.labels, votes, queries.answers[subset, row])


@allocating
def _grow(
    queries: Queries,
    chosen: np.ndarray,
    n_columns: int,
    ranks: np.ndarray,
    n_levels: int,
    library: int,
) -> Tree:
    """Halve each node at the median of its widest column, the first of them if several are."""
    blocks, y = queries.blocks, queries.labels
    n_nodes, width = (1 << n_levels) - 1, padded(n_columns, BOX_LANES)
    tree = Tree(
        np.empty(n_nodes, np.int64),
        np.empty(n_nodes, np.int64),
        np.empty((n_nodes, width)),
        np.empty((n_nodes, width)),
        np.empty((n_columns, y.size + LANES)),
        np.empty(y.size, np.int64),
    )
    points = np.zeros((y.size, width))
    order, spare = np.empty(y.size, np.int64), np.empty(y.size + 1, np.int64)
    for row in range(y.size):
        order[row] = row
        write_row(blocks.train, blocks.widths, chosen, row, points[row])

    tree.starts[0], tree.stops[0] = 0, y.size
    for node in range(n_nodes):
        start, stop = tree.starts[node], tree.stops[node]
        widest = _fit_box(tree, node, points, order)
        if node < n_nodes // 2:
            _divide(blocks, chosen, widest, ranks, order[start:stop], library, spare)
            middle = (start + stop) // 2
            tree.starts[2 * node + 1], tree.stops[2 * node + 1] = start, middle
            tree.starts[2 * node + 2], tree.stops[2 * node + 2] = middle, stop

    for position in range(y.size):
        row = order[position]
        tree.labels[position] = y[row]
        for place in range(n_columns):
            tree.values[place, position] = points[row, place]
    tree.values[:, y.size :] = 0
    return tree


@inlined
def _divide(
    blocks: Blocks,
    chosen: np.ndarray,
    column: int,
    ranks: np.ndarray,
    rows: np.ndarray,
    library: int,
    spare: np.ndarray,
) -> None:
    """Halve some rows by one column, and by their own numbers where it ties."""
    block = 0
    for block in chosen:
        if column < blocks.widths[block]:
            break
        column -= blocks.widths[block]
    if blocks.widths[block] == 1:
        for place in span(0, rows.size):
            rows[place] |= np.int64(ranks[block][np.uint64(rows[place])]) << 32
    else:
        for place in span(0, rows.size):
            rows[place] |= np.int64(blocks.train[block][np.uint64(rows[place])] == column + 1) << 32
    halve(rows, library, spare)
    for place in range(rows.size):
        rows[place] &= 0xFFFFFFFF


@inlined
def _fit_box(tree: Tree, node: int, points: np.ndarray, order: np.ndarray) -> int:
    """Shrink a node's box onto its points, and return the first of its widest columns."""
    width = points.shape[1]
    for place in range(0, width, BOX_LANES):
        low, high = spread(np.inf, BOX_LANES), spread(-np.inf, BOX_LANES)
        for position in range(tree.starts[node], tree.stops[node]):
            values = load(points, order[np.uint64(position)] * width + place, BOX_LANES)
            low, high = lesser(low, values), greater(high, values)
        store(tree.lows, node * width + place, low)
        store(tree.highs, node * width + place, high)
    widest, most = 0, 0.0
    for place in range(width):
        extent = tree.highs[node, place] - tree.lows[node, place]
        if extent > most:
            widest, most = place, extent
    return widest


@inlined
def _find_neighbors(tree: Tree, search: Search) -> None:
    """Fill the heap depth first, the nearer child first and the left one if they are level."""
    nodes, bounds, distances = search.waiting_nodes, search.waiting_bounds, search.heap.distances
    distances[:] = np.inf
    nodes[0], bounds[0], n_waiting = 0, 0.0, 1
    # A row enters the heap only if it is strictly nearer, so nothing improves on zero.
    while n_waiting and distances[0] > 0:
        n_waiting -= 1
        node, bound = nodes[n_waiting], bounds[n_waiting]
        if _too_close(search, bound, distances[0]):
            bound = _rounded_bound(tree, search, node)
        if bound > distances[0] or (search.exact and bound == distances[0]):
            continue
        if node >= tree.starts.size // 2:
            _search_leaf(tree, search, node)
            continue
        left, right = 2 * node + 1, 2 * node + 2
        to_left, to_right = _bound(tree, search, left), _bound(tree, search, right)
        if _too_close(search, to_left, to_right):
            to_left = _rounded_bound(tree, search, left)
            to_right = _rounded_bound(tree, search, right)
        right_first = to_right < to_left
        nodes[n_waiting], bounds[n_waiting] = right - right_first, max(to_left, to_right)
        nodes[n_waiting + 1], bounds[n_waiting + 1] = left + right_first, min(to_left, to_right)
        n_waiting += 2


@inlined
def _search_leaf(tree: Tree, search: Search, node: int) -> None:
    start, stop = tree.starts[node], tree.stops[node]
    n_columns, stride = tree.values.shape
    for first in range(start, stop, LANES):
        total = spread(0.0, LANES)
        for place in range(search.n_unfused):
            gap = search.point[place] - load(tree.values, place * stride + first, LANES)
            total = total + gap * gap
        for place in span(search.n_unfused, n_columns):
            gap = search.point[place] - load(tree.values, place * stride + first, LANES)
            total = fused_multiply_add(gap, gap, total)
        store(search.leaf_distances, first - start, total)
    offer(search.heap, search.leaf_distances, tree.labels, start, stop)


@inlined
def _bound(tree: Tree, search: Search, node: int) -> float:
    """Return the squared distance from the point to a node's box, up to rounding."""
    width = search.point.size
    total = spread(0.0, BOX_LANES)
    for place in range(0, width, BOX_LANES):
        point = load(search.point, place, BOX_LANES)
        below = load(tree.lows, node * width + place, BOX_LANES) - point
        above = point - load(tree.highs, node * width + place, BOX_LANES)
        gap = greater(greater(below, above), 0.0)
        total = total + gap * gap
    return lane_sum(total)


@inlined
def _too_close(search: Search, one: float, other: float) -> bool:
    return not search.exact and abs(one - other) < CLEAR_GAP * search.point.size * one


@inlined
def _rounded_bound(tree: Tree, search: Search, node: int) -> float:
    """Return `_bound` with scikit-learn's rounding, in column order.

    The C library's `pow` can differ from a product in the last digit, so the power 2 must not be a
    constant that the compiler could see.
    """
    total = 0.0
    for place, value in enumerate(search.point):
        gap = max(tree.lows[node, place] - value, value - tree.highs[node, place])
        if gap > 0:
            total += gap**search.power if search.power else gap * gap
    return total
