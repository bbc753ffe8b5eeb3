"""One tree of a boosted model, grown best cut first. The rows to predict go down it as it grows."""

from typing import NamedTuple

import numpy as np

from fsl_duck.engines.gb.histograms import (
    BIN,
    GRADIENT,
    HESSIAN,
    MARGIN,
    MIN_HESSIAN,
    MISSING,
    ROWS,
    STRIDE,
    SUM,
    Course,
    Rules,
    add_rows,
    best_cut,
    sum_of_bins,
    sum_up_to,
    take_away,
    value_of,
)
from fsl_duck.simd.compiling import Pointer, inlined, keep_apart, pointer, signed, span
from fsl_duck.simd.lanes import load, spread, store

# A leaf has `size` training rows from `start` on in `Tree.rows`, and `n_others` rows to predict
# from `others` on. Its best cut sends a column's bins up to `bin` left, with the `left_` sums.
LEAF = np.dtype(
    [
        *((name, "i8") for name in ("start", "size", "others", "n_others", "depth")),
        *((name, "i8") for name in ("column", "bin", "missing_left")),
        *((name, "f8") for name in ("gradient", "hessian", "value", "gain")),
        *((name, "f8") for name in ("left_gradient", "left_hessian")),
    ]
)


class Tree(NamedTuple):
    """A subset's columns, and room to grow a tree on them.

    `bins[row, column]` has the `n_train` training rows first. A column has `n_bins` bins, and
    MISSING too if it `has_missing` training cells. `totals` are zero between uses. Each leaf has
    its row of `lists` and their `lengths`. The `heap` orders the leaves that can be cut.
    """

    bins: np.ndarray
    n_bins: np.ndarray
    has_missing: np.ndarray
    n_train: int
    rows: np.ndarray
    spare_rows: np.ndarray
    totals: np.ndarray
    leaves: np.ndarray
    lists: np.ndarray
    lengths: np.ndarray
    heap: np.ndarray


@inlined
def _list(tree: Tree, leaf: int, column: int) -> Pointer:
    return pointer(tree.lists, leaf * tree.lists.shape[1] + MARGIN + column * STRIDE)


@inlined
def _course(sums: Pointer, length: int, missing_left: int, rules: Rules) -> Course:
    if not missing_left:
        return Course(spread(0.0, SUM), signed(0), signed(SUM), length)
    if rules.backwards:
        return Course(spread(0.0, SUM), (length - 2) * SUM, signed(-SUM), length - 2)
    return Course(load(sums, (length - 1) * SUM, SUM), signed(0), signed(SUM), length - 2)


@inlined
def _search(tree: Tree, leaf: int, rules: Rules) -> bool:
    """Note a leaf's best cut, and say whether it has one."""
    node, gain, best_place = tree.leaves[leaf], 0.0, -1
    for column in span(0, tree.n_bins.size):
        sums, length = _list(tree, leaf, column), signed(tree.lengths[leaf, column])
        for missing_left in span(0, signed(length > 1) + tree.has_missing[column]):
            course = _course(sums, length, missing_left, rules)
            gain, place = best_cut(sums, course, node, gain, rules)
            if place >= 0:
                node["column"], node["missing_left"], best_place = column, missing_left, place
    if best_place < 0:
        return False
    sums, length = _list(tree, leaf, node["column"]), signed(tree.lengths[leaf, node["column"]])
    course, side = _course(sums, length, node["missing_left"], rules), pointer(tree.lists, 0)
    store(side, 0, sum_up_to(sums, course, best_place))
    node["gain"], node["bin"] = gain, sums[course.first + best_place * course.step + BIN]
    node["left_gradient"], node["left_hessian"] = side[GRADIENT], side[HESSIAN]
    if course.step < 0:
        node["bin"] -= 1
        node["left_gradient"] = node["gradient"] - side[GRADIENT]
        node["left_hessian"] = node["hessian"] - side[HESSIAN]
    if not tree.has_missing[node["column"]]:
        node["missing_left"] = 2 * side[ROWS] > node["size"]
    return True


@inlined
def _rise(tree: Tree, place: int, leaf: int) -> None:
    """Put a leaf into the heap, at `place` or above. Equal gains stand as in Python's `heapq`."""
    heap, leaves = tree.heap, tree.leaves
    while place and leaves[leaf]["gain"] > leaves[heap[(place - 1) >> 1]]["gain"]:
        heap[place] = heap[(place - 1) >> 1]
        place = (place - 1) >> 1
    heap[place] = leaf


@inlined
def _pop(tree: Tree, n_left: int) -> int:
    heap, leaves = tree.heap, tree.leaves
    top, place, child = heap[0], 0, 1
    while child < n_left:
        if child + 1 < n_left:
            child += leaves[heap[child]]["gain"] <= leaves[heap[child + 1]]["gain"]
        heap[place] = heap[child]
        place, child = child, 2 * child + 1
    _rise(tree, place, heap[n_left])
    return top


@inlined
def _partition(tree: Tree, start: int, size: int, node: np.void) -> int:
    """Move the rows that a node's cut sends left to the front, in order, and count them."""
    keep_apart()
    rows, right = pointer(tree.rows, start), pointer(tree.spare_rows, 0)
    bins, width, n_left = pointer(tree.bins, node["column"]), tree.bins.shape[1], 0
    # The byte wraps around, which makes MISSING the lowest bin.
    shift, last = node["missing_left"], node["bin"] + node["missing_left"]
    for at in span(0, size):
        row = rows[at]
        rows[n_left] = right[at - n_left] = row
        n_left += (bins[signed(row) * width] + shift) & MISSING <= last
    for at in span(n_left, size):
        rows[at] = right[at - n_left]
    return n_left


@inlined
def _cut(tree: Tree, leaf: int, new: int, rules: Rules) -> tuple[int, int]:
    """Cut a leaf, and return its sides. The larger takes its place, and so inherits its lists."""
    node = tree.leaves[leaf]
    start, size, others, n_others = node["start"], node["size"], node["others"], node["n_others"]
    n_left, n_others_left = (
        _partition(tree, start, size, node),
        _partition(tree, others, n_others, node),
    )
    gradients = node["left_gradient"], node["gradient"] - node["left_gradient"]
    hessians = node["left_hessian"], node["hessian"] - node["left_hessian"]
    sides, depth = (new, leaf) if 2 * n_left < size else (leaf, new), node["depth"] + 1
    for right in range(2):
        side = tree.leaves[sides[right]]
        side["start"], side["size"] = (start + n_left, size - n_left) if right else (start, n_left)
        side["others"] = others + right * n_others_left
        side["n_others"] = n_others - n_others_left if right else n_others_left
        side["gradient"], side["hessian"], side["depth"] = gradients[right], hessians[right], depth
        side["value"] = value_of(gradients[right], hessians[right], rules)
    return sides


@inlined
def _share_lists(tree: Tree, whole: int, part: int) -> None:
    """List the totals for the leaf `part`, and leave the rest to the leaf `whole`."""
    for column in span(0, tree.n_bins.size):
        tree.lengths[part, column], tree.lengths[whole, column] = take_away(
            pointer(tree.totals, column * STRIDE),
            _list(tree, whole, column),
            signed(tree.lengths[whole, column]),
            _list(tree, part, column),
            tree.has_missing[column] != 0,
        )


@inlined
def _plant(tree: Tree, terms: Pointer) -> None:
    """Make leaf 0 the root."""
    root, totals = tree.leaves[0], pointer(tree.totals, 0)
    for row in span(0, tree.rows.size):
        tree.rows[row] = row
    root["start"], root["size"], root["depth"], root["value"] = 0, tree.n_train, 0, 0.0
    root["others"], root["n_others"] = tree.n_train, tree.rows.size - tree.n_train
    add_rows(totals, tree.bins, terms, pointer(tree.rows, 0), tree.n_train)
    store(tree.lists, 0, sum_of_bins(totals))
    root["gradient"], root["hessian"] = tree.lists[0, GRADIENT], tree.lists[0, HESSIAN]
    for column in span(0, tree.n_bins.size):
        sums, n_bins = _list(tree, 0, column), tree.n_bins[column]
        tree.lengths[0, column] = length = n_bins + tree.has_missing[column]
        for at in span(0, length):
            number = at if at < n_bins else MISSING
            total = pointer(totals, column * STRIDE + number * SUM)
            store(sums, at * SUM, load(total, 0, SUM))
            store(total, 0, spread(0.0, SUM))
            sums[at * SUM + BIN] = number


@inlined
def add_tree(tree: Tree, terms: Pointer, rules: Rules, raw: Pointer) -> None:
    """Fit a tree to the training rows' terms, and add what it predicts to every row of `raw`."""
    _plant(tree, terms)
    leaves, n_leaves, n_open = tree.leaves, 1, 0
    sides, n_sides = (0, 0), signed(leaves[0]["hessian"] >= MIN_HESSIAN)
    while True:
        for at in span(0, n_sides):
            if leaves[sides[at]]["size"] >= 2 * rules.min_leaf and _search(tree, sides[at], rules):
                _rise(tree, n_open, sides[at])
                n_open += 1
        if not n_open:
            break
        n_open -= 1
        larger, smaller = _pop(tree, n_open), n_leaves
        sides, n_sides, n_leaves = _cut(tree, larger, smaller, rules), 0, n_leaves + 1
        if n_leaves == rules.max_leaves:
            break
        if (
            leaves[larger]["depth"] < rules.max_depth
            and leaves[larger]["size"] >= 2 * rules.min_leaf
        ):
            rows = pointer(tree.rows, leaves[smaller]["start"])
            add_rows(pointer(tree.totals, 0), tree.bins, terms, rows, leaves[smaller]["size"])
            _share_lists(tree, larger, smaller)
            n_sides = 2
    for leaf in span(0, n_leaves):
        node = leaves[leaf]
        value = node["value"] * rules.learning_rate
        for start, size in ((node["start"], node["size"]), (node["others"], node["n_others"])):
            for at in span(start, start + size):
                raw[tree.rows[at]] += value
