"""Decision trees: each fit walks a shared table of nodes, replaying its seed's column draws."""

from typing import Any

import numpy as np

from fsl_duck.data.encoding import ALWAYS, Fold
from fsl_duck.engines import Tallies, only_changes
from fsl_duck.engines.trees.data import (
    PARAMETERS,
    Ranked,
    can_replay,
    first_state,
    rank_columns,
    root_entries,
    sorted_labels,
)
from fsl_duck.engines.trees.lockstep import DRAWS, LANES, MAX_COLUMNS
from fsl_duck.engines.trees.table import Table, table_for
from fsl_duck.engines.trees.walks import (
    COUNTED,
    DEFERRED,
    WAITING,
    WALK,
    Crew,
    Fits,
    fit_until_full,
)
from fsl_duck.simd.layout import aligned

CHUNK = 16384
# Subsets are reordered only among this many neighbors, which share most of their nodes.
_NEIGHBORS = 1024


def covers(estimator: Any, fold: Fold) -> bool:
    return only_changes(estimator, *PARAMETERS) and can_replay(estimator, fold)


def tally(estimator: Any, fold: Fold, masks: np.ndarray, seeds: np.ndarray) -> Tallies:
    data, n_fits = rank_columns(fold, masks), masks.size * seeds.size
    table = table_for(estimator, data, n_fits, scratch_copies=2, merges_leaves=True)
    root = root_entries(data, sorted_labels(fold), np.ones(data.n_train, np.int64))
    fits = Fits(
        np.ascontiguousarray(masks),
        np.array([first_state(np.random.RandomState(seed)) for seed in seeds]),
        np.zeros((n_fits, fold.n_classes), np.int64),
        np.full(n_fits, WAITING, np.uint8),
    )
    queue = (_schedule(data, masks)[:, None] * seeds.size + np.arange(seeds.size)).ravel()
    _fit_all(table, root, fits, queue, estimator.max_features is None)
    # Viewed as two int32, an outcome is the hits and then the predictions.
    halves = fits.outcomes.view(np.int32).reshape(masks.size, seeds.size, fold.n_classes, 2)
    proven = (fits.status.reshape(masks.size, seeds.size) == COUNTED).all(axis=1)
    return Tallies(halves.swapaxes(2, 3), proven)


def _schedule(data: Ranked, masks: np.ndarray) -> np.ndarray:
    """Order the subsets so that fits in lockstep have about the same number of columns to draw."""
    bits, widths = np.unique(data.bits[data.bits != ALWAYS], return_counts=True)
    n_columns = (masks[:, None] >> bits & 1) @ widths
    return np.lexsort((n_columns, np.arange(masks.size) // _NEIGHBORS))


def _fit_all(
    table: Table, root: np.ndarray, fits: Fits, queue: np.ndarray, draws_all: bool
) -> None:
    """Fill the table as often as it takes.

    If it fills before any fit ends, fewer go side by side. A fit that fills it alone is deferred.
    """
    in_lockstep = draws_all and table.data.bits.size <= MAX_COLUMNS
    n_lanes = LANES if in_lockstep else 1
    stacks = np.empty((n_lanes, 3 * (table.data.n_train + 2)), np.int32)
    leaves = np.empty((n_lanes, table.data.n_test + 2), np.int32)
    while queue.size:
        lockstep = aligned(DRAWS.itemsize, np.uint8).view(DRAWS) if in_lockstep else None
        crew = Crew(np.zeros(n_lanes, WALK), stacks, leaves)
        fit_until_full(table, root, fits, queue, crew, lockstep)
        if (fits.status[queue] == WAITING).all():
            if n_lanes == 1:
                fits.status[queue[0]] = DEFERRED
            n_lanes = max(n_lanes // 2, 1)
        queue = queue[fits.status[queue] == WAITING]
