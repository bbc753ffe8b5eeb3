"""Decision trees: each fit walks a shared table of nodes, replaying its seed's column draws."""

from typing import Any

import numpy as np

from fsl_duck.data.encoding import Fold
from fsl_duck.scoring.engines import HITS, PREDICTED, Tallies, only_changes
from fsl_duck.scoring.engines.simd.compiling import either, inlined, kernel, pointer, signed
from fsl_duck.scoring.engines.trees.cuts import DOUBTFUL
from fsl_duck.scoring.engines.trees.data import (
    PARAMETERS,
    can_replay,
    first_state,
    list_columns,
    rank_columns,
    root_entries,
    sorted_labels,
)
from fsl_duck.scoring.engines.trees.nodes import NO_COLUMN
from fsl_duck.scoring.engines.trees.table import (
    UNLISTED,
    Table,
    add_children,
    choose_column,
    has_room,
    restart,
    rows_at,
    table_for,
)

CHUNK = 16384


def covers(estimator: Any, fold: Fold) -> bool:
    return only_changes(estimator, *PARAMETERS) and can_replay(estimator, fold)


def tally(estimator: Any, fold: Fold, masks: np.ndarray, seeds: np.ndarray) -> Tallies:
    data = rank_columns(fold, masks)
    table = table_for(estimator, data, masks.size * seeds.size, scratch_copies=2)
    root = root_entries(data, sorted_labels(fold), np.ones(data.n_train, np.int64))
    states = np.array([first_state(np.random.RandomState(seed)) for seed in seeds])
    counts = np.zeros((masks.size, seeds.size, 2, fold.n_classes), np.int32)
    proven = np.ones(masks.size, bool)
    stack = np.empty((data.n_train + 2, 3), np.int32)
    _fit_all(table, root, np.ascontiguousarray(masks), states, stack, counts, proven)
    return Tallies(counts, proven)


@inlined
def _predict(table: Table, node: int, counts: np.ndarray) -> int:
    """Count a leaf's predictions, and return their number. The UNLISTED node has none."""
    leaf = table.nodes[node]
    size = signed(leaf["stop"]) - signed(leaf["tests"])
    counts[HITS, leaf["label"]] += leaf["hits"]
    counts[PREDICTED, leaf["label"]] += size
    return size


@inlined
def _fit(
    table: Table, top: int, mask: int, state: int, stack: np.ndarray, counts: np.ndarray
) -> bool:
    """Walk one tree, left side first, until every test row is counted. Say if that succeeded."""
    n_columns = list_columns(table.data, mask, table.order)
    unpredicted = table.data.n_test
    stack[0, 0], stack[0, 1], stack[0, 2], pending = top, 0, 0, 1
    while unpredicted:
        pending -= 1
        frame = pointer(stack, 3 * pending)
        node, depth, n_known = signed(frame[0]), signed(frame[1]), signed(frame[2])
        column, rows = NO_COLUMN, rows_at(table, node)
        if node > 0 and depth < table.limits.max_depth:
            column, n_known, state = choose_column(table, node, rows, n_columns, n_known, state)
        if column == NO_COLUMN:
            unpredicted -= _predict(table, node, counts)
            continue
        edge = table.edges[np.uintp(node), np.uintp(column)]
        if edge["left"] == UNLISTED:
            if table.cuts[node, column] == DOUBTFUL or not has_room(table, rows):
                return False
            add_children(table, node, column)
        # Leaves draw nothing, so they are counted at once and only the other nodes wait.
        for child in (edge["right"], edge["left"]):
            frame = pointer(stack, 3 * pending)
            frame[0], frame[1], frame[2] = child, depth + 1, n_known
            pending += child > 0
            unpredicted -= _predict(table, either(child < 0, child, UNLISTED), counts)
    return True


@kernel
def _fit_all(
    table: Table,
    root: np.ndarray,
    masks: np.ndarray,
    states: np.ndarray,
    stack: np.ndarray,
    counts: np.ndarray,
    proven: np.ndarray,
) -> None:
    """Fit every subset under every seed. A fit that fails gets one more try, on an empty table."""
    top = UNLISTED
    for subset in range(masks.size):
        run = 0
        while run < states.size and proven[subset]:
            fresh = top == UNLISTED
            if fresh:
                top = restart(table, root)
            if _fit(table, top, masks[subset], states[run], stack, counts[subset, run]):
                run += 1
            else:
                counts[subset, run] = 0
                top, proven[subset] = UNLISTED, not fresh
