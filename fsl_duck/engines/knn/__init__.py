"""k-nearest neighbors: screen the votes that ties cannot change, and replay the others.

The screen shares distances between subsets. What it leaves undecided goes through the search that
scikit-learn would choose, a kd-tree or brute force, which meets tied rows in the same order.
"""

from contextlib import AbstractContextManager
from functools import cache
from numbers import Integral
from typing import Any

import numpy as np
from sklearn import get_config
from threadpoolctl import ThreadpoolController

from fsl_duck.data.encoding import Fold
from fsl_duck.engines import Tallies, count_predictions, only_changes
from fsl_duck.engines.knn import routines
from fsl_duck.engines.knn.ballot import MOST_NEIGHBORS
from fsl_duck.engines.knn.brute import search_brute_force
from fsl_duck.engines.knn.neighbors import UNDECIDED, Queries
from fsl_duck.engines.knn.screen import families_of, screen
from fsl_duck.engines.knn.tree import search_trees
from fsl_duck.engines.lattice import count_columns, narrowed, total_over_columns

CHUNK = 256

# Above this many columns, algorithm="auto" means brute force.
MOST_TREE_COLUMNS = 15

# Within these limits a squared distance fits a float32, and no square underflows a float64.
LARGEST_VALUE = 1e15
SMALLEST_VALUE = 1e-100

# A query of a tree takes about as long as a pass of the screen over this many training rows.
ROWS_PER_TREE_QUERY = 8000

# A batch's predictions are written a test row at a time, and should stay in the cache.
SUBSETS_AT_ONCE = 1024
PREDICTIONS_AT_ONCE = 2**22


def covers(estimator: Any, fold: Fold) -> bool:
    k, leaf_size = estimator.n_neighbors, estimator.leaf_size
    return (
        routines.FOUND
        and get_config()["enable_cython_pairwise_dist"]
        and only_changes(estimator, "n_neighbors", "algorithm", "leaf_size", "metric")
        and estimator.algorithm in ("auto", "kd_tree", "brute")
        and estimator.metric in ("minkowski", "euclidean")
        and isinstance(k, Integral)
        and isinstance(leaf_size, Integral)
        and 1 <= int(k) <= len(fold.x_train)
        and int(leaf_size) >= 1
        and _moderate(fold.x_train)
        and _moderate(fold.x_test)
    )


def tally(estimator: Any, fold: Fold, masks: np.ndarray, seeds: np.ndarray) -> Tallies:
    counts = np.empty((masks.size, 2, fold.n_classes), np.int32)
    proven = np.empty(masks.size, bool)
    order = np.argsort(masks)
    size = np.clip(PREDICTIONS_AT_ONCE // fold.y_test.size, 1, SUBSETS_AT_ONCE)
    with _one_blas_thread():
        for batch in np.split(order, range(size, masks.size, size)):
            predictions = _predict(estimator, narrowed(fold, masks[batch]), masks[batch])
            proven[batch] = predictions.min(axis=1) != UNDECIDED
            counts[batch] = count_predictions(fold, predictions.clip(0))
    return Tallies(counts[:, None].repeat(seeds.size, axis=1), proven)


def _predict(estimator: Any, fold: Fold, masks: np.ndarray) -> np.ndarray:
    """Return labels by (subset, test row), or UNDECIDED."""
    k = int(estimator.n_neighbors)
    by_column = np.ascontiguousarray(fold.x_train.T)
    brute_force, exact = _uses_brute_force(estimator, fold, masks), _never_rounds(fold, masks)
    predictions = np.full((masks.size, fold.y_test.size), UNDECIDED, np.int32)

    families = families_of(fold, masks)
    if k <= MOST_NEIGHBORS and _screen_pays(fold, len(families.members), brute_force):
        screen(fold, by_column, families, brute_force, k, predictions)

    left = predictions.min(axis=1) == UNDECIDED
    by_tree = left & ~brute_force & (exact | routines.tree_rounds_each_step())
    queries = Queries(fold, masks, exact, k, predictions)
    if by_tree.any():
        n_levels = int(np.log2(max(1, (len(fold.x_train) - 1) / estimator.leaf_size)) + 1)
        search_trees(queries, np.flatnonzero(by_tree), by_column, n_levels, 2.0)
    if (left & brute_force).any():
        chunk = get_config()["pairwise_dist_chunk_size"]
        search_brute_force(queries, np.flatnonzero(left & brute_force), chunk)
    return predictions


def _moderate(x: np.ndarray) -> bool:
    sizes = np.abs(x)
    within = (sizes >= SMALLEST_VALUE) & (sizes <= LARGEST_VALUE) | (x == 0)
    return x.dtype == np.float64 and x.size > 0 and bool(within.all())


def _uses_brute_force(estimator: Any, fold: Fold, masks: np.ndarray) -> np.ndarray:
    if estimator.algorithm != "auto":
        return np.full(masks.size, estimator.algorithm == "brute")
    widths = count_columns(fold, masks)
    return (widths > MOST_TREE_COLUMNS) | (estimator.n_neighbors >= len(fold.x_train) // 2)


def _screen_pays(fold: Fold, n_families: int, brute_force: np.ndarray) -> bool:
    """Compare a test row's cost: the screen makes one pass a column and three a family."""
    n_rows, n_columns = fold.x_train.shape
    searches = np.where(brute_force, n_rows * (1 + n_columns / 4), ROWS_PER_TREE_QUERY)
    return n_rows * (n_columns + 3 * n_families) < searches.sum()


def _never_rounds(fold: Fold, masks: np.ndarray) -> np.ndarray:
    """Mark the subsets of small multiples of 1/16, whose distances are exact by any formula."""
    steps = 16 * np.vstack([fold.x_train, fold.x_test])
    whole = (steps == np.rint(steps)).all(axis=0)
    largest_squares = np.where(whole, (2 * np.abs(steps).max(axis=0)) ** 2, 2.0**53)
    return total_over_columns(masks, fold.column_bits, largest_squares) < 2.0**53


@cache
def _thread_pools() -> ThreadpoolController:
    return ThreadpoolController()


def _one_blas_thread() -> AbstractContextManager[Any]:
    """Keep BLAS to one thread, as scikit-learn's search does: more would round differently."""
    return _thread_pools().limit(limits=1, user_api="blas")
