"""Random forests: tree by tree, all subsets grow on that tree's bootstrap sample."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from fsl_duck.data.encoding import Fold
from fsl_duck.scoring.engines import Tallies, count_predictions, only_changes
from fsl_duck.scoring.engines.tree_cuts import (
    NO_CUT,
    Workspace,
    best_cut,
    count_classes,
    workspace_for,
)
from fsl_duck.scoring.engines.tree_data import (
    PARAMETERS,
    RAND_R_MAX,
    Limits,
    Ranked,
    Rows,
    can_replay,
    entries_of,
    label_of,
    limits_of,
    list_columns,
    rank_columns,
    row_of,
    span,
)
from fsl_duck.scoring.engines.tree_lanes import inlined, kernel
from fsl_duck.scoring.engines.tree_nodes import (
    divide,
    draw_columns,
    is_leaf,
    is_pure,
    mark_constants,
)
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

VOTE_BYTES = 2**29
PATIENCE = 1


class Walk(NamedTuple):
    order: np.ndarray
    stack: np.ndarray
    constant: np.ndarray
    verdicts: np.ndarray
    patience: int


def covers(estimator: Any, fold: Fold) -> bool:
    return (
        only_changes(estimator, *PARAMETERS, "n_estimators", "bootstrap")
        and can_replay(estimator, fold)
        and (estimator.min_samples_leaf == 1 or not estimator.bootstrap)
    )


def tally(estimator: Any, fold: Fold, masks: np.ndarray, seeds: np.ndarray) -> Tallies:
    data = rank_columns(fold, masks)
    limits, work, table = (
        limits_of(estimator, data),
        workspace_for(data),
        table_for(data, masks.size, 256),
    )
    walk = Walk(
        np.empty(data.bits.size + 1, np.uint32),
        np.empty((data.n_train + 2, 6), np.int32),
        np.empty(data.ranks.shape[1], np.uint8),
        np.empty(len(data.ranks), np.uint16),
        PATIENCE,
    )
    counts = np.zeros((masks.size, seeds.size, 2, fold.n_classes), np.int32)
    proven = np.ones(masks.size, bool)
    step = max(VOTE_BYTES // (8 * (fold.n_classes + 1) * fold.y_test.size), 1)
    for start in range(0, masks.size, step):
        batch = slice(start, start + step)
        for run, seed in enumerate(seeds):
            votes = np.zeros((masks[batch].size, fold.n_classes + 1, fold.y_test.size))
            for root, state in _samples(estimator, fold, seed):
                _vote_all(
                    data, limits, work, table, walk, root, state, masks[batch], votes, proven[batch]
                )
            votes /= estimator.n_estimators
            counts[batch, run] = count_predictions(
                fold, np.array([v[:-1].argmax(axis=0) for v in votes])
            )
    return Tallies(counts, proven)


def _samples(estimator: Any, fold: Fold, seed: int) -> Iterator[tuple[np.ndarray, int]]:
    """Yield each tree's root entries and the first state of its generator."""
    n_train = fold.y_train.size
    by_class = np.argsort(fold.y_train, kind="stable")
    tests = entries_of(n_train + np.arange(fold.y_test.size), fold.y_test, 0)
    random = np.random.RandomState(seed)
    for tree_seed in random.randint(RAND_R_MAX, size=estimator.n_estimators):
        random.seed(tree_seed)
        drawn = random.randint(0, n_train, n_train) if estimator.bootstrap else by_class
        weights = np.bincount(drawn, minlength=n_train)
        rows = by_class[weights[by_class] > 0]
        random.seed(tree_seed)
        state = np.uint32(max(random.randint(RAND_R_MAX), 1))
        yield np.concatenate([entries_of(rows, fold.y_train[rows], weights[rows]), tests]), state


@inlined
def _vote(data, work, entries, rows, verdicts, votes) -> None:
    label = label_of(entries[np.uintp(rows.start)])
    if not is_pure(entries, rows) and rows.stop > rows.tests:
        label = data.n_classes
        n_classes, weight = count_classes(work, entries, rows)
        for slot in range(n_classes):
            share = work.totals[slot] / weight
            for at in span(rows.tests, rows.stop):
                votes[work.labels[slot], row_of(entries[at]) - data.n_train] += share
    for at in span(rows.tests, rows.stop):
        verdicts[row_of(entries[at])] = label


@inlined
def _search(data, limits, work, entries, rows, drawn):
    best, chosen, chosen_cut, classes = NO_CUT, NO_COLUMN, 0, (0, 0)
    if rows.tests - rows.start == 2 and drawn.size:
        column = np.int64(drawn[-1])
        return column, np.int64(
            min(
                data.ranks[row_of(entries[rows.start]), column],
                data.ranks[row_of(entries[rows.start + 1]), column],
            )
        )
    for column in drawn[::-1]:
        score, cut, classes = best_cut(
            data, work, entries, rows, np.int64(column), classes, limits.min_leaf
        )
        chosen = np.int64(column) if score > best else chosen
        chosen_cut = cut if score > best else chosen_cut
        best = max(best, score)
    return chosen, chosen_cut


@inlined
def _fit(data, limits, work, table, walk, top, n_columns, state, votes) -> bool:
    entries, order, stack = table.entries, walk.order, walk.stack
    budget = limits.max_features[n_columns]
    unpredicted = len(data.ranks) - data.n_train
    node, rows, depth, known, pending = top, rows_at(table, top), 0, 0, 0
    while True:
        column = NO_COLUMN
        if not is_leaf(limits, entries, rows) and depth < limits.max_depth:
            if node:
                constant = table.constant[node]
            else:
                constant = walk.constant
                mark_constants(data, entries, rows, constant)
            first, known, state = draw_columns(order, n_columns, budget, constant, known, state)
            if node:
                column = choose_column(data, limits, work, table, node, order[first:n_columns])
            else:
                column, cut = _search(data, limits, work, entries, rows, order[first:n_columns])
        if column != NO_COLUMN:
            left_node = right_node = 0
            left_at, right_at = rows.stop, rows.start
            if node:
                edge = table.edges[node, column]
                edge["uses"] += 1
                if edge["left"] == 0 and edge["uses"] > walk.patience and has_room(table, rows):
                    add_children(data, limits, work, table, node, column)
                left_node, cut = np.int64(edge["left"]), np.int64(edge["cut"])
                left_at, right_at = rows.stop - rows.start, 0
            if left_node:
                right_node = np.int64(edge["right"])
                left, right = rows_at(table, left_node), rows_at(table, right_node)
            elif left_at + rows.stop - rows.start > table.reserved:
                return False
            else:
                left, right = divide(data, entries, rows, column, cut, left_at, right_at)
            node, rows, depth = left_node, left, depth + 1
            frame = stack[np.uintp(pending)]
            frame[0], frame[1], frame[2] = right
            frame[3], frame[4], frame[5] = right_node, depth, known
            pending += 1
            continue
        _vote(data, work, entries, rows, walk.verdicts, votes)
        unpredicted -= rows.stop - rows.tests
        if unpredicted == 0:
            return True
        pending -= 1
        frame = stack[np.uintp(pending)]
        rows = Rows(np.int64(frame[0]), np.int64(frame[1]), np.int64(frame[2]))
        node, depth, known = frame[3], frame[4], frame[5]


@kernel
def _vote_all(data, limits, work, table, walk, root, state, masks, votes, proven) -> None:
    top = restart(data, limits, work, table, root)
    verdicts = walk.verdicts[data.n_train :]
    for subset in range(masks.size):
        n_columns = list_columns(data, masks[subset], walk.order)
        if proven[subset] and _fit(
            data, limits, work, table, walk, top, n_columns, state, votes[subset]
        ):
            for row in range(verdicts.size):
                votes[subset, verdicts[row], row] += 1.0
        else:
            proven[subset] = False
