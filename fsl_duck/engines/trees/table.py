"""A table of the nodes that fits on the same weighted rows have reached.

A node is its training and test rows, by whatever cuts they came together. It searches each column
once and divides by it once, when some fit first asks, and later fits look the answers up.
"""

from typing import Any, NamedTuple

import numpy as np

from fsl_duck.engines.trees.cuts import (
    UNSEARCHED,
    Columns,
    Workspace,
    search,
    workspace_for,
)
from fsl_duck.engines.trees.data import Limits, Ranked, Rows, cell_of, label_of, limits_of
from fsl_duck.engines.trees.gini import NO_CUT
from fsl_duck.engines.trees.nodes import (
    NO_COLUMN,
    class_run,
    divide,
    draw_columns,
    is_leaf,
    is_pure,
    survey,
)
from fsl_duck.simd.compiling import Pointer, either, inlined, pointer, signed, span
from fsl_duck.simd.lanes import WIDTH

# The bound on the nodes' memory, and again on that of their rows.
TABLE_BYTES = 2**28
# The number of a node that is not in the table.
UNLISTED = 0
_LEAF_SLOTS = 2**13
# A survey writes whole vectors, which spill into the next rows. So this many rows stay unused
# after the UNLISTED node's, and after the last.
_SPARE_ROWS = 2 * WIDTH

_NODE = np.dtype(
    [("outcome", "i8"), *((name, "u4") for name in ("label", "key", "start", "tests", "stop"))],
    align=True,
)
# While `left` is UNLISTED, `right` is free to count the fits that wanted the cut.
_EDGE = np.dtype([("left", "i4"), ("right", "i4")])
_USED = np.dtype([(name, "i8") for name in ("inner", "leaves", "entries", "top")])


class Table(NamedTuple):
    """Nodes that may be cut have positive numbers, and leaves negative ones.

    The matrices have a row for each of the former and a column for each column; their row 0 serves
    the UNLISTED node at hand. `entries` is scratch space up to `reserved`, and then the nodes'
    rows. `latest` gives the last node with each hash, and a match is confirmed row by row.
    `order` is the current fit's list of columns.

    A table that `merges_leaves` keeps one leaf for each class and outcome, found through
    `latest_leaves`. That is enough to count predictions, and so few leaves stay in the cache.
    Any table merges the leaves that have no test row.
    """

    data: Ranked
    limits: Limits
    work: Workspace
    nodes: np.ndarray
    grades: np.ndarray
    low: np.ndarray
    high: np.ndarray
    scores: np.ndarray
    cuts: np.ndarray
    edges: np.ndarray
    entries: np.ndarray
    reserved: int
    latest: np.ndarray
    latest_leaves: np.ndarray
    used: np.ndarray
    order: np.ndarray
    merges_leaves: bool


def table_for(
    estimator: Any, data: Ranked, n_fits: int, scratch_copies: int, merges_leaves: bool = False
) -> Table:
    """Make a table of bounded size, with scratch space for that many copies of the rows."""
    (n_rows, width), n_columns = data.ranks.shape, data.bits.size
    kinds = data.ranks.dtype, data.ranks.dtype, np.float64, np.int32, _EDGE
    cell_bytes = sum(np.dtype(kind).itemsize for kind in kinds)
    node_bytes = 3 * _NODE.itemsize + width + n_columns * cell_bytes
    capacity = min(TABLE_BYTES // node_bytes, n_fits * data.n_train) + 4 + 2 * _SPARE_ROWS
    most_entries = TABLE_BYTES // 8 + 2 * n_rows
    reserved = min(most_entries, scratch_copies * n_rows)
    # Memory that the table never fills is never touched, and so costs nothing.
    low, high, scores, cuts, edges = (np.empty((capacity, n_columns), kind) for kind in kinds)
    return Table(
        data,
        limits_of(estimator, data),
        workspace_for(data),
        np.zeros(3 * capacity, _NODE),
        np.empty((capacity, width), np.int8),
        low,
        high,
        scores,
        cuts,
        edges,
        np.empty(reserved + min(most_entries, (n_fits * data.n_train + 1) * n_rows), np.int64),
        reserved,
        np.zeros(1 << capacity.bit_length(), np.uint32),
        np.zeros(_LEAF_SLOTS, np.uint32),
        np.zeros(1, _USED),
        np.zeros(width + 1, np.uint32),
        merges_leaves,
    )


def empty(table: Table) -> None:
    """Have the table `restart` before its next fit."""
    table.used["top"] = UNLISTED


@inlined
def rows_at(table: Table, node: int) -> Rows:
    record = table.nodes[node]
    return Rows(signed(record["start"]), signed(record["tests"]), signed(record["stop"]))


@inlined
def _columns_at(table: Table, node: int) -> Columns:
    first = node * table.data.bits.size
    return Columns(
        pointer(table.low, first),
        pointer(table.high, first),
        pointer(table.scores, first),
        pointer(table.cuts, first),
    )


@inlined
def survey_node(table: Table, node: int, rows: Rows) -> None:
    grades = pointer(table.grades, node * table.data.ranks.shape[1])
    entries = pointer(table.entries, rows.start)
    survey(table.data, entries, rows.tests - rows.start, _columns_at(table, node), grades)


@inlined
def has_room(table: Table, rows: Rows) -> bool:
    """Say whether the table can take both sides of a cut through these rows."""
    used, capacity = table.used[0], len(table.scores)
    return (
        used["inner"] + 2 + _SPARE_ROWS < capacity
        and used["leaves"] + 2 < 2 * capacity
        and used["entries"] + rows.stop - rows.start <= table.entries.size
    )


@inlined
def _key(entries: Pointer, rows: Rows) -> int:
    key = 0
    for at in span(rows.start, rows.stop):
        mixed = cell_of(entries[at]) * 0x4E3779B1 >> 7 & 0x7FFFFFFF
        key += mixed * mixed >> 23
    return key & 0xFFFFFFFF


@inlined
def _are_same(entries: Pointer, rows: Rows, other: Rows) -> bool:
    if rows.stop - rows.start != other.stop - other.start:
        return False
    differences = 0
    for at in span(0, rows.stop - rows.start):
        differences |= entries[rows.start + at] ^ entries[other.start + at]
    return differences == 0


@inlined
def _majority(entries: Pointer, rows: Rows) -> int:
    """Return the heaviest class of the training rows, and the lowest of them in a tie."""
    label, heaviest, start = 0, 0, rows.start
    while start < rows.tests:
        stop, weight = class_run(entries, start, rows.tests)
        if weight > heaviest:
            label, heaviest = label_of(entries[start]), weight
        start = stop
    return label


@inlined
def _outcome(entries: Pointer, rows: Rows) -> tuple[int, int]:
    """Return the class that a node would predict as a leaf, and the outcome if it did.

    An outcome has the hits in its low half and the test rows in its high half; one sum adds both.
    """
    label, hits = label_of(entries[rows.start]), 0
    if rows.stop > rows.tests and not is_pure(entries, rows):
        label = _majority(entries, rows)
    for at in span(rows.tests, rows.stop):
        hits += label_of(entries[at]) == label
    return label, hits | rows.stop - rows.tests << 32


@inlined
def _record(table: Table, node: int, rows: Rows, label: int, outcome: int) -> None:
    entries, record, start = pointer(table.entries, 0), table.nodes[node], table.used[0]["entries"]
    for at in span(0, rows.stop - rows.start):
        entries[start + at] = entries[rows.start + at]
    record["start"], record["tests"] = start, start + rows.tests - rows.start
    record["stop"] = table.used[0]["entries"] = start + rows.stop - rows.start
    record["label"], record["outcome"] = label, outcome


@inlined
def _leaf_of(table: Table, rows: Rows) -> int:
    """Return a new leaf or, if the table merges leaves, an earlier one that counts the same."""
    label, outcome = _outcome(pointer(table.entries, 0), rows)
    used = table.used[0]
    if table.merges_leaves | (rows.tests == rows.stop):
        slot = (outcome % 8191 * table.data.n_classes + label) % _LEAF_SLOTS
        node = -signed(table.latest_leaves[slot])
        record = table.nodes[node]
        if 0 < -node <= used["leaves"] and (record["label"], record["outcome"]) == (label, outcome):
            return node
        table.latest_leaves[slot] = used["leaves"] + 1
    used["leaves"] += 1
    _record(table, -used["leaves"], rows, label, outcome)
    return -used["leaves"]


@inlined
def _node_of(table: Table, rows: Rows) -> int:
    """Return the node with these rows, adding it if it is new."""
    entries, used = pointer(table.entries, 0), table.used[0]
    if is_leaf(table.data, table.limits, entries, rows):
        return _leaf_of(table, rows)
    key = _key(entries, rows)
    slot = key & table.latest.size - 1
    node = signed(table.latest[slot])
    likely = 0 < node <= used["inner"] and table.nodes[node]["key"] == key
    if likely and _are_same(entries, rows, rows_at(table, node)):
        return node
    used["inner"] += 1
    table.latest[slot] = node = used["inner"]
    table.nodes[node]["key"] = key
    survey_node(table, node, rows)
    for column in span(0, table.data.bits.size):
        edge = table.edges[node, column]
        edge["left"], edge["right"] = UNLISTED, 0
    label, outcome = _outcome(entries, rows)
    _record(table, node, rows, label, outcome)
    return node


@inlined
def restart(table: Table, root: np.ndarray) -> int:
    """Empty the table, and return the node of the entries in `root`."""
    used = table.used[0]
    used["inner"], used["leaves"], used["entries"] = _SPARE_ROWS, 0, table.reserved
    for at in span(0, root.size):
        table.entries[at] = root[at] + cell_of(root[at]) * (table.data.ranks.shape[1] - 1)
    used["top"] = _node_of(table, Rows(0, root.size - table.data.n_test, root.size))
    return used["top"]


@inlined
def choose_column(
    table: Table, node: int, rows: Rows, n_columns: int, n_known: int, state: int
) -> tuple[int, int, int]:
    """Return the column that a fit cuts, or NO_COLUMN, and its next `n_known` and `state`."""
    known, budget = _columns_at(table, node), table.limits.max_features[np.uintp(n_columns)]
    grades = pointer(table.grades, node * table.data.ranks.shape[1])
    chosen, first, n_known, state = draw_columns(
        pointer(table.order, 0), n_columns, budget, grades, known.scores, n_known, state
    )
    if chosen != NO_COLUMN and known.scores[chosen] == UNSEARCHED:
        drawn = table.order[np.uintp(first) : np.uintp(n_columns)]
        chosen = search_drawn(table, node, rows, drawn)
    return chosen, n_known, state


@inlined
def search_drawn(table: Table, node: int, rows: Rows, drawn: np.ndarray) -> int:
    """Search the drawn columns that are UNSEARCHED, and return the column to cut or NO_COLUMN."""
    known = _columns_at(table, node)
    entries, size = pointer(table.entries, rows.start), rows.tests - rows.start
    search(table.data, table.work, entries, size, drawn, known, table.limits.criterion)
    return _first_best(known.scores, drawn)


@inlined
def _first_best(scores: Pointer, drawn: np.ndarray) -> int:
    """Return the best of the columns, which were drawn from last to first."""
    best, chosen = NO_CUT, NO_COLUMN
    for at in span(0, drawn.size):
        score = scores[drawn[at]]
        chosen = either(score >= best, signed(drawn[at]), chosen)
        best = either(score > best, score, best)
    return either(best == NO_CUT, NO_COLUMN, chosen)


@inlined
def add_children(table: Table, node: int, column: int) -> None:
    """List the two sides of a searched column's cut. The table must have room."""
    edge, rows = table.edges[node, column], rows_at(table, node)
    entries, cut = pointer(table.entries, 0), signed(table.cuts[node, column])
    for side in divide(table.data, entries, rows, column, cut, 0, rows.stop - rows.start):
        edge["left"], edge["right"] = edge["right"], _node_of(table, side)
