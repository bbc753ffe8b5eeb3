"""Decision trees: each fit walks a shared table of nodes, replaying its seed's column draws."""

from typing import Any

import numpy as np

from fsl_duck.data.encoding import ALWAYS, Fold
from fsl_duck.engines.base import CLASSES
from fsl_duck.engines.trees.data import Ranked, Sampler, first_state
from fsl_duck.engines.trees.engine import TreeEngine
from fsl_duck.engines.trees.lockstep import DRAWS, LANES, MAX_COLUMNS
from fsl_duck.engines.trees.table import Table, empty, table_for
from fsl_duck.engines.trees.walks import (
    COUNTED,
    DEFERRED,
    UNWANTED,
    WAITING,
    WALK,
    Crew,
    Fits,
    fit_until_full,
)
from fsl_duck.metrics import Metric, Need
from fsl_duck.simd.layout import aligned

# Subsets are reordered only among this many neighbors, which share most of their nodes.
_NEIGHBORS = 1024
# The values by fit and test row that are graded at a time.
BLOCK_CELLS = 2**18


class DecisionTrees(TreeEngine):
    name = "dt"

    def __init__(self, estimator: Any, fold: Fold, metric: Metric, seeds: np.ndarray) -> None:
        super().__init__(estimator, fold, metric, seeds)
        self.root = Sampler(fold).entries(np.ones(fold.y_train.size, np.int64))
        self.states = np.array([first_state(np.random.RandomState(seed)) for seed in seeds])
        self.only_counts, self.n_outputs = (
            metric.need is Need.COUNTS,
            int(metric.need in (Need.LABELS, Need.PREDICTIONS)),
        )
        self.output_of = np.zeros(0, np.int64)
        if fold.n_classes and metric.need not in CLASSES and self.grader.defined:
            wanted = self.grader.truth.seen[self.grader.outputs]
            self.output_of, self.n_outputs = np.full(fold.n_classes, UNWANTED), wanted.size
            self.output_of[wanted] = np.arange(wanted.size)

    def score_ranked(self, data: Ranked, masks: np.ndarray) -> np.ndarray:
        n_runs, order = self.seeds.size, _schedule(data, masks)
        table = table_for(
            self.estimator,
            data,
            masks.size * n_runs,
            scratch_copies=2,
            merges_leaves=self.only_counts,
        )
        cells = n_runs * self.n_outputs * data.n_test
        step = max(BLOCK_CELLS // cells, 1) if cells else masks.size
        scores = np.empty((masks.size, n_runs))
        for start in range(0, masks.size, step):
            block = order[start : start + step]
            n_fits = block.size * n_runs
            fits = Fits(
                masks[block],
                self.states,
                np.zeros((n_fits, data.n_classes * self.only_counts), np.int64),
                np.zeros((n_fits, self.n_outputs, data.n_test)),
                self.output_of,
                np.full(n_fits, WAITING, np.uint8),
            )
            _fit_all(table, self.root, fits, self.estimator.max_features is None)
            graded = np.where(fits.status == COUNTED, self._grade(fits), np.nan)
            scores[block] = graded.reshape(-1, n_runs)
        return scores

    def _grade(self, fits: Fits) -> np.ndarray:
        if self.only_counts:
            # Viewed as two int32, an outcome is the hits and then the predictions.
            halves = fits.outcomes.view(np.int32).reshape(*fits.outcomes.shape, 2)
            return self.grader.counts(halves.swapaxes(1, 2))
        if not self.fold.n_classes:
            return self.grader.predictions(fits.values[:, 0])
        if self.output_of.size:
            return self.grader.probabilities(fits.values)
        return self.grader.labels(fits.values[:, 0].astype(np.int64))


ENGINE = DecisionTrees


def _schedule(data: Ranked, masks: np.ndarray) -> np.ndarray:
    """Order the subsets so that fits in lockstep have about the same number of columns to draw."""
    widths = np.bincount(data.bits[data.bits != ALWAYS])
    n_columns = np.bitwise_count(masks).astype(np.int64)
    for bit in np.flatnonzero(widths > 1):
        n_columns += (masks >> bit & 1) * (widths[bit] - 1)
    return np.lexsort((n_columns, np.arange(masks.size) // _NEIGHBORS))


def _fit_all(table: Table, root: np.ndarray, fits: Fits, draws_all: bool) -> None:
    """Fill and empty the table as often as it takes.

    If it fills before any fit ends, fewer go side by side. A fit that fills it alone is deferred.
    """
    in_lockstep = draws_all and table.data.bits.size <= MAX_COLUMNS
    n_lanes = LANES if in_lockstep else 1
    stacks = np.empty((n_lanes, 3 * (table.data.n_train + 2)), np.int32)
    leaves = np.empty((n_lanes, table.data.n_test + 2), np.int32)
    queue, was_empty = np.arange(fits.status.size), not table.used["top"][0]
    while queue.size:
        lockstep = aligned(DRAWS.itemsize, np.uint8).view(DRAWS) if in_lockstep else None
        crew = Crew(np.zeros(n_lanes, WALK), stacks, leaves)
        fit_until_full(table, root, fits, queue, crew, lockstep)
        waiting = fits.status[queue] == WAITING
        if waiting.any():
            empty(table)
        if was_empty and waiting.all():
            if n_lanes == 1:
                fits.status[queue[0]], waiting[0] = DEFERRED, False
            n_lanes = max(n_lanes // 2, 1)
        queue, was_empty = queue[waiting], True
