"""Neighbors as scikit-learn's kd-tree finds them, ties included.

Which of several equally near rows is kept depends on the order in which they are met. So this tree
has the same nodes, the same order within each leaf and the same order of visits.
"""

from typing import NamedTuple

import numpy as np

from fsl_duck.engines.knn.neighbors import (
    LANES,
    Neighbors,
    Queries,
    commonest,
    offer,
    open_question,
)
from fsl_duck.engines.knn.routines import partition
from fsl_duck.simd.compiling import allocating, allocating_kernel, inlined
from fsl_duck.simd.lanes import greater, lane_sum, lesser, load, spread, store
from fsl_duck.simd.layout import padded

# Boxes and points are padded with zeros to a multiple of this many columns.
BOX_LANES = 4

# Two sums of squares that differ by this share, for each column, compare alike however rounded.
CLEAR_GAP = 2.0**-49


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
    power: float


@allocating_kernel
def search_trees(
    queries: Queries, subsets: np.ndarray, by_column: np.ndarray, n_levels: int, power: float
) -> None:
    """Label the undecided rows of some subsets. `by_column` is the transposed training matrix."""
    fold, heap = queries.fold, Neighbors(np.empty(queries.k), np.empty(queries.k, np.intp))
    nodes, bounds = np.empty(n_levels + 1, np.int64), np.empty(n_levels + 1)
    leaf_distances = np.empty((fold.y_train.size >> (n_levels - 1)) + 1 + 2 * LANES)
    votes = np.zeros(fold.n_classes, np.int64)
    for subset in subsets:
        rows, columns = open_question(queries, subset)
        tree = _grow(by_column, fold.y_train, columns, n_levels)
        point = np.zeros(tree.lows.shape[1])
        search = Search(point, heap, nodes, bounds, leaf_distances, queries.exact[subset], power)
        for row in rows:
            for place, column in enumerate(columns):
                point[place] = fold.x_test[row, column]
            _find_neighbors(tree, search)
            queries.predictions[subset, row] = commonest(heap.labels, votes)


@allocating
def _grow(by_column: np.ndarray, y: np.ndarray, columns: np.ndarray, n_levels: int) -> Tree:
    """Halve each node at the median of its widest column, the first of them if several are."""
    n_nodes, width = (1 << n_levels) - 1, padded(columns.size, BOX_LANES)
    tree = Tree(
        np.empty(n_nodes, np.int64),
        np.empty(n_nodes, np.int64),
        np.empty((n_nodes, width)),
        np.empty((n_nodes, width)),
        np.empty((columns.size, y.size + LANES)),
        np.empty(y.size, np.int64),
    )
    points, order = np.zeros((y.size, width)), np.empty(y.size, np.intp)
    for row in range(y.size):
        order[row] = row
        for place, column in enumerate(columns):
            points[row, place] = by_column[column, row]

    tree.starts[0], tree.stops[0] = 0, y.size
    for node in range(n_nodes):
        start, stop = tree.starts[node], tree.stops[node]
        widest = _fit_box(tree, node, points, order)
        if node < n_nodes // 2:
            half = (stop - start) // 2
            keys = by_column[columns[widest]]
            partition(keys.ctypes.data, order[start:].ctypes.data, 0, half, 1, stop - start)
            tree.starts[2 * node + 1], tree.stops[2 * node + 1] = start, start + half
            tree.starts[2 * node + 2], tree.stops[2 * node + 2] = start + half, stop

    for position in range(y.size):
        row = order[position]
        tree.labels[position] = y[row]
        for place in range(columns.size):
            tree.values[place, position] = points[row, place]
    tree.values[:, y.size :] = 0
    return tree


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
        for place in range(n_columns):
            gap = search.point[place] - load(tree.values, place * stride + first, LANES)
            total = total + gap * gap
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
    """Return `_bound` with scikit-learn's rounding: in column order, with the C library's `pow`.

    That can differ from a product in the last digit, so the power 2 must not be a constant that
    the compiler could see.
    """
    total = 0.0
    for place, value in enumerate(search.point):
        gap = max(tree.lows[node, place] - value, value - tree.highs[node, place])
        if gap > 0:
            total += gap**search.power
    return total
