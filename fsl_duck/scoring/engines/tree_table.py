"""A table of the nodes that fits on the same weighted rows have reached.

A node is its training and test rows, by whatever cuts they came together. It searches each column
once and divides by it once, when some fit first asks, and later fits look the answers up.
"""

from typing import NamedTuple

import numpy as np

from fsl_duck.scoring.engines.tree_cuts import NO_CUT, Workspace, best_cut, count_classes
from fsl_duck.scoring.engines.tree_data import Limits, Ranked, Rows, label_of, span
from fsl_duck.scoring.engines.tree_lanes import inlined
from fsl_duck.scoring.engines.tree_nodes import divide, is_leaf, is_pure, mark_constants

TABLE_BYTES = 2**28
UNSEARCHED = np.inf
NO_COLUMN = -1

_NODE = np.dtype([(name, "u4") for name in ("start", "tests", "stop", "key", "label", "hits")])
_EDGE = np.dtype([("cut", "u4"), ("uses", "u4"), ("left", "i4"), ("right", "i4")])
_USED = np.dtype([(name, "i8") for name in ("inner", "leaves", "entries")])


class Table(NamedTuple):
    """Nodes that may be cut count up from 1, and leaves down from -1. Child 0 is not made yet.

    `constant`, `scores` and `edges` have a row for each of the former and a column for each
    column. `entries` holds scratch space up to `reserved`, and then the nodes' rows. `index`
    gives the latest node with each hash; a match is confirmed row by row.
    """

    nodes: np.ndarray
    constant: np.ndarray
    scores: np.ndarray
    edges: np.ndarray
    entries: np.ndarray
    index: np.ndarray
    used: np.ndarray
    reserved: int


def table_for(data: Ranked, n_fits: int, scratch_depth: int) -> Table:
    """Make a table of bounded size. Memory that it never fills is never touched."""
    n_rows, n_columns = len(data.ranks), data.bits.size
    node_bytes = 3 * _NODE.itemsize + n_columns * (_EDGE.itemsize + 9)
    capacity = max(min(TABLE_BYTES // node_bytes, n_fits * data.n_train), 4) + 4
    reserved = min(scratch_depth * n_rows, max(TABLE_BYTES // 8, 4 * n_rows))
    n_entries = min(TABLE_BYTES // 8, n_fits * n_rows * data.n_train) + 4 * n_rows
    return Table(
        np.empty(3 * capacity, _NODE),
        np.empty((capacity, data.ranks.shape[1]), np.uint8),
        np.empty((capacity, n_columns)),
        np.empty((capacity, n_columns), _EDGE),
        np.empty(reserved + n_entries, np.int64),
        np.zeros(1 << capacity.bit_length(), np.uint32),
        np.zeros(1, _USED),
        reserved,
    )


@inlined
def rows_at(table: Table, node: int) -> Rows:
    record = table.nodes[node]
    return Rows(np.int64(record["start"]), np.int64(record["tests"]), np.int64(record["stop"]))


@inlined
def has_room(table: Table, rows: Rows) -> bool:
    """Say whether the table can take both sides of a cut through these rows."""
    used, capacity = table.used[0], len(table.scores)
    return (
        used["inner"] + 2 < capacity
        and used["leaves"] + 2 < 2 * capacity
        and used["entries"] + rows.stop - rows.start <= table.entries.size
    )


@inlined
def _key(entries: np.ndarray, rows: Rows) -> int:
    key = 0
    for at in span(rows.start, rows.stop):
        row = (entries[at] & 0xFFFFFF) * 0x9E3779B1 >> 7 & 0x7FFFFFFF
        key += row * row >> 20 & 0xFFFFFFFF
    return key & 0xFFFFFFFF


@inlined
def _holds(table: Table, node: int, rows: Rows) -> bool:
    kept = rows_at(table, node)
    if kept.stop - kept.start != rows.stop - rows.start:
        return False
    differences = 0
    for at in span(0, rows.stop - rows.start):
        differences |= (
            table.entries[np.uintp(kept.start) + at] ^ table.entries[np.uintp(rows.start) + at]
        )
    return differences == 0


@inlined
def _record(work: Workspace, table: Table, node: int, rows: Rows) -> None:
    """Keep a node's rows, the class that it would predict as a leaf, and its hits if it did."""
    entries, record, start = table.entries, table.nodes[node], table.used[0]["entries"]
    for at in span(0, rows.stop - rows.start):
        entries[np.uintp(start) + at] = entries[np.uintp(rows.start) + at]
    record["start"], record["tests"] = start, start + rows.tests - rows.start
    record["stop"] = table.used[0]["entries"] = start + rows.stop - rows.start

    label, hits = label_of(entries[rows.start]), 0
    if rows.stop > rows.tests and not is_pure(entries, rows):
        heaviest = 0
        for slot in range(count_classes(work, entries, rows)[0]):
            heaviest = slot if work.totals[slot] > work.totals[heaviest] else heaviest
        label = np.int64(work.labels[heaviest])
    for at in span(rows.tests, rows.stop):
        hits += label_of(entries[at]) == label
    record["label"], record["hits"] = label, hits


@inlined
def node_of(data: Ranked, limits: Limits, work: Workspace, table: Table, rows: Rows) -> int:
    """Return the node with these rows, adding it if it is new."""
    used = table.used[0]
    if is_leaf(limits, table.entries, rows):
        used["leaves"] += 1
        node = -used["leaves"]
    else:
        key = _key(table.entries, rows)
        slot = key & (table.index.size - 1)
        node = np.int64(table.index[slot])
        if (
            0 < node <= used["inner"]
            and table.nodes[node]["key"] == key
            and _holds(table, node, rows)
        ):
            return node
        used["inner"] += 1
        table.index[slot] = node = used["inner"]
        table.nodes[node]["key"] = key
        mark_constants(data, table.entries, rows, table.constant[node])
        for column in range(data.bits.size):
            table.scores[node, column] = UNSEARCHED
    _record(work, table, node, rows)
    return node


@inlined
def restart(data: Ranked, limits: Limits, work: Workspace, table: Table, root: np.ndarray) -> int:
    """Empty the table, and return the node of the entries in `root`."""
    used = table.used[0]
    used["inner"], used["leaves"], used["entries"] = 0, 0, table.reserved
    for at in range(root.size):
        table.entries[at] = root[at]
    n_tests = len(data.ranks) - data.n_train
    return node_of(data, limits, work, table, Rows(0, root.size - n_tests, root.size))


@inlined
def choose_column(
    data: Ranked, limits: Limits, work: Workspace, table: Table, node: int, drawn: np.ndarray
) -> int:
    """Return the best of the columns, which were drawn from last to first. The earliest wins ties."""
    scores = table.scores[np.uintp(node)]
    while True:
        best, chosen = NO_CUT, NO_COLUMN
        for column in drawn[::-1]:
            chosen = np.int64(column) if scores[column] > best else chosen
            best = max(best, scores[column])
        if best != UNSEARCHED:
            return chosen
        rows, classes = rows_at(table, node), (0, 0)
        for column in drawn:
            if scores[column] == UNSEARCHED:
                edge = table.edges[node, column]
                scores[column], edge["cut"], classes = best_cut(
                    data, work, table.entries, rows, np.int64(column), classes, limits.min_leaf
                )
                edge["uses"] = edge["left"] = 0


@inlined
def add_children(
    data: Ranked, limits: Limits, work: Workspace, table: Table, node: int, column: int
) -> None:
    """Divide a node by a searched column. The table must have room."""
    edge, rows = table.edges[node, column], rows_at(table, node)
    sides = divide(
        data, table.entries, rows, column, np.int64(edge["cut"]), 0, rows.stop - rows.start
    )
    for side in sides:
        edge["left"], edge["right"] = edge["right"], node_of(data, limits, work, table, side)
