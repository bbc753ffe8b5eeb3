"""Random forests: one tree at a time, every subset grows on that tree's bootstrap sample.

Subsets share the nodes near the root through a table. Further down, where few fits pass, each
grows the rest of the branch in scratch space and lists nothing.
"""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from fsl_duck.data.encoding import Fold
from fsl_duck.engines.base import CLASSES, blocks
from fsl_duck.engines.trees.data import (
    RAND_R_MAX,
    Ranked,
    Rows,
    Sampler,
    first_state,
    label_of,
    list_columns,
    number_of,
)
from fsl_duck.engines.trees.engine import TreeEngine
from fsl_duck.engines.trees.gini import DOUBTFUL, USELESS
from fsl_duck.engines.trees.means import add_mean
from fsl_duck.engines.trees.nodes import NO_COLUMN, add_shares, divide, is_leaf, is_pure
from fsl_duck.engines.trees.table import (
    UNLISTED,
    Table,
    add_children,
    choose_column,
    has_room,
    restart,
    rows_at,
    survey_node,
    table_for,
)
from fsl_duck.metrics import Metric
from fsl_duck.simd.compiling import inlined, kernel, pointer, signed, span

VOTE_BYTES = 2**28
# The bootstrap samples are kept between calls if they take no more than this.
SAMPLE_BYTES = 2**22
# Listing a branch costs about as much as growing it, so it waits until this many fits have passed.
_PATIENCE = 2


class Ballot(NamedTuple):
    """The state of one forest's vote, for each subset.

    `votes[subset, c, row]` sums the trees' probabilities of class c for a test row, in the trees'
    order. A row is `undecided` until some class has more than `majority`, which no other can reach.
    `verdicts` holds the current tree's class for each row, or the spare last class if its leaf
    was mixed and has voted already. Regression sums its trees' predictions as class 0.
    """

    votes: np.ndarray
    undecided: np.ndarray
    verdicts: np.ndarray
    majority: float


class Forests(TreeEngine):
    name = "rf"
    parameters = (*TreeEngine.parameters, "n_estimators", "bootstrap")

    def __init__(self, estimator: Any, fold: Fold, metric: Metric, seeds: np.ndarray) -> None:
        super().__init__(estimator, fold, metric, seeds)
        # The kernels measure a side by its weight, and scikit-learn by its distinct rows.
        self.require(
            repr(estimator.min_samples_leaf) == "1" or not estimator.bootstrap,
            "min_samples_leaf",
            "1, or any value without the bootstrap",
        )
        self.sampler, self.n_trees = Sampler(fold), estimator.n_estimators
        self.kept_samples: list[list[tuple[np.ndarray, int]]] = []
        if 8 * len(self.ranked.ranks) * self.n_trees * seeds.size <= SAMPLE_BYTES:
            self.kept_samples = [list(self._samples(seed)) for seed in seeds]

    def score_ranked(self, data: Ranked, masks: np.ndarray) -> np.ndarray:
        table = table_for(self.estimator, data, masks.size, scratch_copies=data.n_train + 2)
        stack = np.empty((data.n_train + 2, 6), np.int32)
        scores, proven = np.empty((masks.size, self.seeds.size)), np.ones(masks.size, bool)
        step = max(VOTE_BYTES // (8 * (data.n_classes + 2) * data.n_test), 1)
        for start in range(0, masks.size, step):
            batch = slice(start, start + step)
            for run, seed in enumerate(self.seeds):
                ballot = self._empty_ballot(data, masks[batch].size)
                for root, state in (
                    self.kept_samples[run] if self.kept_samples else self._samples(seed)
                ):
                    _vote_all(table, root, masks[batch], state, stack, ballot, proven[batch])
                for block in blocks(len(ballot.votes), ballot.votes[0].size, least=1):
                    scores[batch, run][block] = self._grade(ballot.votes[block])
                del ballot
        return np.where(proven[:, None], scores, np.nan)

    def _empty_ballot(self, data: Ranked, n_subsets: int) -> Ballot:
        return Ballot(
            votes=np.zeros((n_subsets, data.n_classes + 1, data.n_test)),
            undecided=np.ones((n_subsets, data.n_test), np.uint8),
            verdicts=np.zeros(data.n_test, np.uint16),
            # The margin is far above any rounding of the sums. Probabilities need every vote.
            majority=self.n_trees * 0.500001 if self.metric.need in CLASSES else np.inf,
        )

    def _grade(self, votes: np.ndarray) -> np.ndarray:
        if not self.fold.n_classes:
            return self.grader.predictions(votes[:, 0] / self.n_trees)
        if self.metric.need in CLASSES:
            # scikit-learn compares means, and dividing can make a tie of two sums that differ.
            return self.grader.labels((votes[:, :-1] / self.n_trees).argmax(axis=1))
        return self.grader.probabilities(votes.take(self.grader.truth.seen, axis=1) / self.n_trees)

    def _samples(self, seed: int) -> Iterator[tuple[np.ndarray, int]]:
        """Yield each tree's root entries and the first state of its generator."""
        size, random = self.fold.y_train.size, np.random.RandomState(seed)
        for tree_seed in random.randint(RAND_R_MAX, size=self.n_trees):
            random.seed(tree_seed)
            drawn = random.randint(0, size, size) if self.estimator.bootstrap else np.arange(size)
            random.seed(tree_seed)
            yield self.sampler.entries(np.bincount(drawn, minlength=size)), first_state(random)


ENGINE = Forests


@inlined
def _vote(table: Table, rows: Rows, ballot: Ballot, subset: int) -> int:
    """Give a leaf's verdict on its test rows, and return how many of them are undecided."""
    entries, reached = pointer(table.entries, 0), 0
    label = label_of(entries[rows.start])
    if table.data.targets.size:
        add_mean(table.data, entries, rows, pointer(ballot.votes[subset], 0))
        label = table.data.n_classes
    elif not is_pure(entries, rows) and rows.stop > rows.tests:
        add_shares(entries, rows, pointer(ballot.votes[subset], 0), table.data.n_test, None)
        label = table.data.n_classes
    for at in span(rows.tests, rows.stop):
        ballot.verdicts[number_of(entries[at])] = label
        reached += signed(ballot.undecided[subset, number_of(entries[at])])
    return reached


@inlined
def _listed_children(table: Table, node: int, rows: Rows, column: int) -> tuple[int, int]:
    """Return a cut's two nodes. They stay UNLISTED until enough fits ask and there is room."""
    if node == UNLISTED:
        return UNLISTED, UNLISTED
    edge = table.edges[node, column]
    if edge["left"] == UNLISTED:
        edge["right"] += 1
        if edge["right"] <= _PATIENCE or not has_room(table, rows):
            return UNLISTED, UNLISTED
        add_children(table, node, column)
    return signed(edge["left"]), signed(edge["right"])


@inlined
def _fit(
    table: Table, top: int, mask: int, state: int, stack: np.ndarray, ballot: Ballot, subset: int
) -> bool:
    """Grow one tree, left side first, until no undecided row is left. Say if that succeeded."""
    entries, n_columns = pointer(table.entries, 0), list_columns(table.data, mask, table.order)
    waiting = signed(ballot.undecided[subset].sum())
    node, rows, depth, n_known, pending = top, rows_at(table, top), 0, 0, 0
    while waiting:
        column = NO_COLUMN
        if not is_leaf(table.data, table.limits, entries, rows) and depth < table.limits.max_depth:
            if node == UNLISTED:
                survey_node(table, node, rows)
            column, n_known, state = choose_column(table, node, rows, n_columns, n_known, state)
        if column == NO_COLUMN or table.cuts[np.uintp(node), np.uintp(column)] == USELESS:
            waiting -= _vote(table, rows, ballot, subset)
            pending = max(pending - 1, 0)
            frame = pointer(stack, 6 * pending)
            rows = Rows(signed(frame[0]), signed(frame[1]), signed(frame[2]))
            node, depth, n_known = signed(frame[3]), signed(frame[4]), signed(frame[5])
            continue

        cut, size = signed(table.cuts[np.uintp(node), np.uintp(column)]), rows.stop - rows.start
        # In scratch space the right side replaces its parent, and the left side follows it.
        start = rows.start if node == UNLISTED else 0
        if cut == DOUBTFUL or start + 2 * size > table.reserved:
            return False
        node, right_node = _listed_children(table, node, rows, column)
        if node == UNLISTED:
            rows, right = divide(table.data, entries, rows, column, cut, start + size, start)
        else:
            rows, right = rows_at(table, node), rows_at(table, right_node)
        frame = pointer(stack, 6 * pending)
        depth, pending = depth + 1, pending + 1
        frame[0], frame[1], frame[2] = right
        frame[3], frame[4], frame[5] = right_node, depth, n_known
    return True


@inlined
def _count_verdicts(ballot: Ballot, subset: int, n_classes: int) -> None:
    votes, undecided = ballot.votes[subset], ballot.undecided[subset]
    for row in span(0, undecided.size):
        label = ballot.verdicts[row]
        votes[label, row] += undecided[row]
        undecided[row] &= (votes[label, row] <= ballot.majority) | (label == n_classes)


@kernel
def _vote_all(
    table: Table,
    root: np.ndarray,
    masks: np.ndarray,
    state: int,
    stack: np.ndarray,
    ballot: Ballot,
    proven: np.ndarray,
) -> None:
    """Add one tree's votes for every subset."""
    top = restart(table, root)
    for subset in span(0, masks.size):
        if proven[subset]:
            proven[subset] = _fit(table, top, masks[subset], state, stack, ballot, subset)
            _count_verdicts(ballot, subset, table.data.n_classes)
