"""Decision trees: each fit walks a shared table of nodes, replaying its seed's column draws."""

from typing import Any

import numpy as np

from fsl_duck.data.encoding import Fold
from fsl_duck.scoring.engines import HITS, PREDICTED, Tallies, only_changes
from fsl_duck.scoring.engines.tree_cuts import Workspace, workspace_for
from fsl_duck.scoring.engines.tree_data import (
    PARAMETERS,
    RAND_R_MAX,
    Limits,
    Ranked,
    can_replay,
    entries_of,
    limits_of,
    list_columns,
    rank_columns,
)
from fsl_duck.scoring.engines.tree_lanes import inlined, kernel
from fsl_duck.scoring.engines.tree_nodes import draw_columns
from fsl_duck.scoring.engines.tree_table import (
    NO_COLUMN,
    Table,
    add_children,
    choose_column,
    has_room,
    restart,
    rows_at,
    table_for,
)

CHUNK = 4096


def covers(estimator: Any, fold: Fold) -> bool:
    return only_changes(estimator, *PARAMETERS) and can_replay(estimator, fold)


def tally(estimator: Any, fold: Fold, masks: np.ndarray, seeds: np.ndarray) -> Tallies:
    data = rank_columns(fold, masks)
    labels = np.concatenate([fold.y_train, fold.y_test])
    root = entries_of(np.arange(labels.size), labels, 1)
    root[: data.n_train].sort()
    states = [max(np.random.RandomState(seed).randint(RAND_R_MAX), 1) for seed in seeds]
    tallies = Tallies(
        np.zeros((masks.size, seeds.size, 2, fold.n_classes), np.int32), np.ones(masks.size, bool)
    )
    _fit_all(
        data,
        limits_of(estimator, data),
        workspace_for(data),
        table_for(data, masks.size * seeds.size, 2),
        root,
        masks,
        np.array(states, np.uint32),
        np.empty(data.bits.size + 1, np.uint32),
        np.empty((data.n_train + 2, 3), np.int32),
        tallies.counts,
        tallies.proven,
    )
    return tallies


@inlined
def _fit(data, limits, work, table, top, order, n_columns, state, stack, counts) -> bool:
    budget = limits.max_features[n_columns]
    unpredicted = len(data.ranks) - data.n_train
    node, depth, known, pending = top, 0, 0, 0
    while True:
        column = NO_COLUMN
        if node > 0 and depth < limits.max_depth:
            first, known, state = draw_columns(
                order, n_columns, budget, table.constant[node], known, state
            )
            column = choose_column(data, limits, work, table, node, order[first:n_columns])
        if column != NO_COLUMN:
            edge = table.edges[node, column]
            if edge["left"] == 0:
                if not has_room(table, rows_at(table, node)):
                    return False
                add_children(data, limits, work, table, node, column)
            node, depth = np.int64(edge["left"]), depth + 1
            stack[pending, 0], stack[pending, 1], stack[pending, 2] = edge["right"], depth, known
            pending += 1
            continue
        leaf = table.nodes[node]
        size = np.int64(leaf["stop"]) - np.int64(leaf["tests"])
        counts[HITS, leaf["label"]] += leaf["hits"]
        counts[PREDICTED, leaf["label"]] += size
        unpredicted -= size
        if unpredicted == 0:
            return True
        pending -= 1
        node, depth, known = stack[pending, 0], stack[pending, 1], stack[pending, 2]


@kernel
def _fit_all(data, limits, work, table, root, masks, states, order, stack, counts, proven) -> None:
    top, subset, run = 0, 0, 0
    while subset < masks.size:
        fresh = top == 0
        if fresh:
            top = restart(data, limits, work, table, root)
        n_columns = list_columns(data, masks[subset], order)
        if not _fit(
            data,
            limits,
            work,
            table,
            top,
            order,
            n_columns,
            states[run],
            stack,
            counts[subset, run],
        ):
            top = 0
            counts[subset, run] = 0
            if not fresh:
                continue
            proven[subset], run = False, states.size
        run += 1
        if run >= states.size:
            subset, run = subset + 1, 0
