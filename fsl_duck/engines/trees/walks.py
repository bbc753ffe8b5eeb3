"""Decision-tree fits that walk the table of nodes side by side, each left side first.

Every lane holds one fit, and a round takes each of them one node further. The lanes draw their
columns together, and the memory that one lane waits for arrives while the others work.
"""

from typing import NamedTuple

import numpy as np

from fsl_duck.engines.trees.data import list_columns, number_of
from fsl_duck.engines.trees.gini import DOUBTFUL, USELESS
from fsl_duck.engines.trees.instructions import prefetch
from fsl_duck.engines.trees.lockstep import (
    UNCUTTABLE,
    draw_together,
    grade_columns,
)
from fsl_duck.engines.trees.means import add_mean
from fsl_duck.engines.trees.nodes import NO_COLUMN, UNGRADED, add_shares, is_pure
from fsl_duck.engines.trees.table import (
    UNLISTED,
    Table,
    add_children,
    choose_column,
    has_room,
    restart,
    rows_at,
    search_drawn,
)
from fsl_duck.simd.compiling import (
    Pointer,
    either,
    inlined,
    kernel,
    pointer,
    signed,
    span,
)

WAITING, COUNTED, DEFERRED = 0, 1, 2
UNWANTED = -1

# A fit stands at `node` and cuts it at `column` into `left` and `right`. It has `pending` nodes on
# its stack, has noted `n_leaves`, and is over when no test row is `unpredicted`.
WALK = np.dtype(
    [
        (name, "i8")
        for name in (
            *("fit", "n_columns", "state", "pending", "unpredicted", "n_leaves"),
            *("node", "depth", "n_known", "column", "left", "right"),
        )
    ]
)


class Fits(NamedTuple):
    """Every subset under every seed, numbered with the seeds varying fastest.

    `outcomes[fit, c]` sums the outcomes of a fit's leaves that predict class c. If it has no
    columns, `values[fit, output_of[c], row]` gets the probability of class c instead, unless that
    is UNWANTED. If `output_of` is empty too, `values[fit, 0, row]` gets the prediction.
    """

    masks: np.ndarray
    states: np.ndarray
    outcomes: np.ndarray
    values: np.ndarray
    output_of: np.ndarray
    status: np.ndarray


class Crew(NamedTuple):
    """For each lane a zeroed WALK, a stack of (node, depth, n_known), and room to note leaves."""

    walks: np.ndarray
    stacks: np.ndarray
    leaves: np.ndarray


@inlined
def _begin(table: Table, fits: Fits, fit: int, top: int, walk: np.void) -> None:
    subset, run = divmod(fit, fits.states.size)
    walk["fit"], walk["state"] = fit, fits.states[run]
    walk["n_columns"] = list_columns(table.data, fits.masks[subset], table.order)
    walk["node"], walk["depth"], walk["n_known"] = top, 0, 0
    walk["pending"], walk["n_leaves"], walk["unpredicted"] = 0, 0, table.data.n_test


@inlined
def _join(table: Table, walk: np.void, draws: np.void, lane: int) -> None:
    """Put a fit that has just begun into a lane."""
    draws["state"][lane], draws["n_columns"][lane] = walk["state"], walk["n_columns"]
    for k in span(0, table.data.bits.size):
        draws["columns"][k, lane], draws["positions"][k, lane] = table.order[k], k


@inlined
def _search_in_lane(table: Table, walk: np.void, draws: np.void, lane: int) -> int:
    """Return the column that a lane cuts, if it drew some that had no grade."""
    node, n_columns = walk["node"], walk["n_columns"]
    for k in span(0, n_columns):
        table.order[draws["positions"][k, lane]] = draws["columns"][k, lane]
    drawn = table.order[walk["n_known"] : n_columns]
    column = search_drawn(table, node, rows_at(table, node), drawn)
    scores = pointer(table.scores, node * table.data.bits.size)
    grade_columns(scores, pointer(table.grades[node], 0), table.grades.shape[1], drawn)
    return column


@inlined
def _choose_together(table: Table, walks: np.ndarray, draws: np.void) -> None:
    for lane in span(0, walks.size):
        walk = walks[lane]
        draws["row"][lane] = walk["node"] * table.grades.shape[1]
        draws["n_known"][lane] = walk["n_known"]
    draw_together(draws, pointer(table.grades, 0))
    for lane in span(0, walks.size):
        walk, best = walks[lane], draws["best"][lane]
        column = signed(draws["chosen"][lane])
        walk["n_known"] = draws["n_known"][lane]
        if best == UNGRADED:
            column = _search_in_lane(table, walk, draws, lane)
        walk["column"] = either(best == UNCUTTABLE, NO_COLUMN, column)
        prefetch(pointer(table.edges, walk["node"] * table.edges.shape[1] + column))


@inlined
def _choose_alone(table: Table, walk: np.void) -> None:
    node = walk["node"]
    walk["column"], walk["n_known"], walk["state"] = choose_column(
        table, node, rows_at(table, node), walk["n_columns"], walk["n_known"], walk["state"]
    )


@inlined
def _predict(table: Table, fits: Fits, leaf: int, values: Pointer) -> None:
    entries, rows, label = (
        pointer(table.entries, 0),
        rows_at(table, leaf),
        table.nodes[leaf]["label"],
    )
    if table.data.targets.size:
        add_mean(table.data, entries, rows, values)
        return
    output, value = 0, float(label)
    if fits.output_of.size:
        if not is_pure(entries, rows):
            add_shares(entries, rows, values, table.data.n_test, fits.output_of)
            return
        output, value = max(fits.output_of[label], 0), 1.0 * (fits.output_of[label] != UNWANTED)
    for at in span(rows.tests, rows.stop):
        values[output * table.data.n_test + number_of(entries[at])] = value


@inlined
def _count(table: Table, fits: Fits, fit: int, leaves: Pointer, n_leaves: int) -> None:
    if table.merges_leaves:
        outcomes = pointer(fits.outcomes, fit * table.data.n_classes)
        for at in span(0, n_leaves):
            leaf = table.nodes[leaves[at]]
            outcomes[leaf["label"]] += leaf["outcome"]
    else:
        for at in span(0, n_leaves):
            _predict(table, fits, signed(leaves[at]), pointer(fits.values[fit], 0))
    fits.status[fit] = COUNTED


@inlined
def _end_in_leaf(table: Table, walk: np.void) -> bool:
    """Let a walk's node stand in as its own left side, at a depth where nothing grows."""
    walk["left"], walk["right"], walk["depth"] = walk["node"], UNLISTED, table.limits.max_depth
    return True


@inlined
def _list_children(table: Table, fits: Fits, walk: np.void) -> bool:
    """See that the table has both sides of a walk's cut, and say whether there was room."""
    node, column = walk["node"], walk["column"]
    if column == NO_COLUMN:
        return _end_in_leaf(table, walk)
    edge = table.edges[np.uintp(node), np.uintp(column)]
    if edge["left"] == UNLISTED:
        if table.cuts[node, column] == USELESS:
            return _end_in_leaf(table, walk)
        if table.cuts[node, column] == DOUBTFUL:
            fits.status[walk["fit"]], walk["unpredicted"] = DEFERRED, 0
            return True
        if not has_room(table, rows_at(table, node)):
            return False
        add_children(table, node, column)
    walk["left"], walk["right"] = edge["left"], edge["right"]
    return True


@inlined
def _advance(table: Table, walk: np.void, stack: Pointer, leaves: Pointer) -> None:
    """Move a walk to its next node that draws, noting the leaves on the way that have test rows.

    There is no branch here, and no store whose address waits for the table. Either would keep the
    processor from running ahead into the next lane.
    """
    left, right, depth, n_known = walk["left"], walk["right"], walk["depth"] + 1, walk["n_known"]
    may_grow = depth < table.limits.max_depth
    left_grows, right_grows = may_grow & (left > 0), may_grow & (right > 0)
    left_tests = table.nodes[either(left_grows, signed(UNLISTED), left)]["outcome"] >> 32
    right_tests = table.nodes[either(right_grows, signed(UNLISTED), right)]["outcome"] >> 32
    noted = pointer(leaves, walk["n_leaves"])
    noted[0], noted[1] = either(left_tests, left, right), right
    walk["n_leaves"] += signed(left_tests > 0) + signed(right_tests > 0)
    walk["unpredicted"] -= left_tests + right_tests

    frames, descends = pointer(stack, 3 * walk["pending"]), left_grows | right_grows
    frames[3], frames[4], frames[5] = right, depth, n_known
    walk["node"] = either(descends, either(left_grows, left, right), frames[0])
    walk["depth"] = either(descends, depth, frames[1])
    walk["n_known"] = either(descends, n_known, frames[2])
    walk["pending"] += signed(left_grows) + signed(right_grows) - 1
    prefetch(pointer(table.grades, walk["node"] * table.grades.shape[1]))


@kernel
def fit_until_full(
    table: Table,
    root: np.ndarray,
    fits: Fits,
    queue: np.ndarray,
    crew: Crew,
    lockstep: np.ndarray | None,
) -> None:
    """Fit the queue in order, until that is done or the table is full.

    `lockstep` holds one zeroed record of DRAWS, or is None for a crew of one that draws alone.
    """
    top, walks, begun = table.used[0]["top"], crew.walks, 0
    if top == UNLISTED:
        top = restart(table, root)
    if top < 0:
        crew.leaves[0, 0] = top
        for fit in queue:
            _count(table, fits, fit, pointer(crew.leaves, 0), 1)
        return
    while True:
        for lane in span(0, walks.size):
            if walks[lane]["unpredicted"] and not _list_children(table, fits, walks[lane]):
                return
        busy = 0
        for lane in span(0, walks.size):
            walk, leaves = walks[lane], pointer(crew.leaves, lane * crew.leaves.shape[1])
            if walk["unpredicted"]:
                _advance(table, walk, pointer(crew.stacks, lane * crew.stacks.shape[1]), leaves)
                if not walk["unpredicted"]:
                    _count(table, fits, walk["fit"], leaves, walk["n_leaves"])
            if not walk["unpredicted"]:
                if begun == queue.size:
                    # An idle lane still takes part in the draws, with nothing to draw.
                    walk["node"], walk["n_known"] = top, walk["n_columns"]
                    continue
                _begin(table, fits, queue[begun], top, walk)
                if lockstep is not None:
                    _join(table, walk, lockstep[0], lane)
                begun += 1
            busy += 1
        if not busy:
            return
        if lockstep is None:
            _choose_alone(table, walks[0])
        else:
            _choose_together(table, walks, lockstep[0])
