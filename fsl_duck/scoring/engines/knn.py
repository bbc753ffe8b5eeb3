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
from fsl_duck.scoring.engines import Tallies, count_predictions, knn_routines, only_changes
from fsl_duck.scoring.engines.knn_brute import brute_force_predictions
from fsl_duck.scoring.engines.knn_neighbors import UNDECIDED
from fsl_duck.scoring.engines.knn_screen import MOST_NEIGHBORS, screen
from fsl_duck.scoring.engines.knn_tree import tree_predictions
from fsl_duck.scoring.engines.nb_lattice import narrowed, plan_walk, total_over_columns

MOST_TREE_COLUMNS = 15

# Within these limits a squared distance fits a float32, and no square underflows a float64.
LARGEST_VALUE = 1e15
SMALLEST_VALUE = 1e-100

# The screen looks at all pairs of rows. It beats a tree on few rows, if subsets share the work.
MOST_SCREENED_ROWS = 10_000
FEWEST_SCREENED_SUBSETS = 4

PREDICTIONS_AT_ONCE = 2**18


def covers(estimator: Any, fold: Fold) -> bool:
    k, leaf_size = estimator.n_neighbors, estimator.leaf_size
    return (
        knn_routines.FOUND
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
    n_batches = -(-masks.size // max(16, PREDICTIONS_AT_ONCE // fold.y_test.size))
    with _one_blas_thread():
        for batch in np.array_split(np.argsort(masks), n_batches):
            predictions = _predict(estimator, narrowed(fold, masks[batch]), masks[batch])
            proven[batch] = predictions.min(axis=1) != UNDECIDED
            counts[batch] = count_predictions(fold, predictions.clip(0))
    return Tallies(counts[:, None].repeat(seeds.size, axis=1), proven)


def _predict(estimator: Any, fold: Fold, masks: np.ndarray) -> np.ndarray:
    """Return labels by (subset, test row) for ascending masks, or UNDECIDED."""
    k, n_rows = int(estimator.n_neighbors), len(fold.x_train)
    by_column = np.ascontiguousarray(fold.x_train.T)
    brute_force, exact = _uses_brute_force(estimator, fold, masks), _never_rounds(fold, masks)

    predictions = np.full((masks.size, fold.y_test.size), UNDECIDED, np.int32)
    screened = np.flatnonzero(brute_force | (n_rows <= MOST_SCREENED_ROWS))
    if k <= MOST_NEIGHBORS and screened.size >= FEWEST_SCREENED_SUBSETS:
        predictions[screened] = screen(
            by_column,
            fold.y_train,
            fold.x_test,
            fold.column_bits,
            plan_walk(masks[screened]),
            brute_force[screened],
            k,
            fold.n_classes,
        )

    chunk = get_config()["pairwise_dist_chunk_size"]
    n_levels = int(np.log2(max(1, (n_rows - 1) / estimator.leaf_size)) + 1)
    for subset in np.flatnonzero(predictions.min(axis=1) == UNDECIDED):
        rows = np.flatnonzero(predictions[subset] == UNDECIDED)
        query = (
            fold.y_train,
            fold.x_test,
            fold.columns(masks[subset]),
            rows,
            k,
            fold.n_classes,
            exact[subset],
        )
        if brute_force[subset]:
            predictions[subset, rows] = brute_force_predictions(fold.x_train, *query, chunk)
        elif exact[subset] or knn_routines.tree_rounds_each_step():
            predictions[subset, rows] = tree_predictions(by_column, *query, n_levels, 2.0)
    return predictions


def _moderate(x: np.ndarray) -> bool:
    sizes = np.abs(x)
    return x.size > 0 and bool(
        ((sizes <= LARGEST_VALUE) & (sizes >= SMALLEST_VALUE) | (x == 0)).all()
    )


def _uses_brute_force(estimator: Any, fold: Fold, masks: np.ndarray) -> np.ndarray:
    if estimator.algorithm != "auto":
        return np.full(masks.size, estimator.algorithm == "brute")
    widths = total_over_columns(masks, fold.column_bits, np.ones(fold.column_bits.size))
    return (widths > MOST_TREE_COLUMNS) | (estimator.n_neighbors >= len(fold.x_train) // 2)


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
