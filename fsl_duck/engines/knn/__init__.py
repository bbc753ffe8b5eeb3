"""k-nearest neighbors: screen the answers that ties cannot change, and replay the others.

The screen shares distances between subsets. What it leaves undecided goes through the search that
scikit-learn would choose, a kd-tree or brute force, which meets tied rows in the same order.
"""

from functools import cache, cached_property
from typing import Any

import numpy as np
from sklearn import get_config
from threadpoolctl import ThreadpoolController

from fsl_duck.data.encoding import Fold
from fsl_duck.engines.base import CLASSES_AND_VALUES, Engine, Uncovered, is_between
from fsl_duck.engines.base import blocks as cached_runs
from fsl_duck.engines.blocks import Blocks, blocks_in, blocks_of
from fsl_duck.engines.knn.answers import write_means, write_shares
from fsl_duck.engines.knn.ballot import MOST_NEIGHBORS
from fsl_duck.engines.knn.brute import search_by_products, search_exactly
from fsl_duck.engines.knn.build import UNKNOWN, installed_build
from fsl_duck.engines.knn.neighbors import UNDECIDED, Queries
from fsl_duck.engines.knn.partition import search_by_partition
from fsl_duck.engines.knn.screen import families_of, screen
from fsl_duck.engines.knn.tree import levels_of, ranks_of, search_trees
from fsl_duck.engines.lattice import selects
from fsl_duck.metrics import Metric, Need
from fsl_duck.subsets import Subsets

# Above this many columns, algorithm="auto" means brute force.
MOST_TREE_COLUMNS = 15

# Within these limits a squared distance fits a float32, and no square underflows a float64.
LARGEST_VALUE = 1e15
SMALLEST_VALUE = 1e-100

# A query of a tree takes about as long as a pass of the screen over this many training rows.
ROWS_PER_TREE_QUERY = 8000

# Answers are written a test row at a time, and should stay in the cache.
SUBSETS_AT_ONCE = 1024
LABELS_AT_ONCE = 2**22


class NeighborsEngine(Engine):
    """Serves `KNeighborsClassifier`, `KNeighborsRegressor` and `PaperKNeighborsClassifier`.

    A row's label is the place of its target in `targets`, for classes and numbers alike.
    """

    name = "knn"
    needs = CLASSES_AND_VALUES | {Need.PREDICTIONS}
    chunk = 256

    def __init__(self, estimator: Any, fold: Fold, metric: Metric, seeds: np.ndarray) -> None:
        super().__init__(estimator, fold, metric, seeds)
        self._check()
        self.k = int(estimator.n_neighbors)
        self.as_paper = self.model == "PaperKNeighborsClassifier"
        self.votes = metric.need in (Need.COUNTS, Need.LABELS)
        self.targets, self.labels = np.unique(fold.y_train, return_inverse=True)
        self.blocks = blocks_of(fold)
        starts = self.blocks.widths.cumsum() - self.blocks.widths
        self.variances = np.add.reduceat(fold.x_train.var(axis=0), starts)
        # Small multiples of 1/16 give exact distances, by any formula, while these sum below 2^53.
        steps = 16 * np.hstack([self.blocks.train, self.blocks.test])
        whole = (steps == np.rint(steps)).all(axis=1)
        self.largest_squares = np.where(whole, (2 * np.abs(steps).max(axis=1)) ** 2, 2.0**53)

    def _check(self) -> None:
        given, fold = self.estimator, self.fold
        self.only_changes("n_neighbors", "algorithm", "leaf_size", "metric")
        self.require(
            given.algorithm in ("auto", "kd_tree", "brute"), "algorithm", "auto, kd_tree and brute"
        )
        self.require(given.metric in ("minkowski", "euclidean"), "metric", "euclidean")
        for name, most in (("n_neighbors", len(fold.x_train)), ("leaf_size", 2**31)):
            value = getattr(given, name)
            is_count = is_between(value, 1, most) and not isinstance(value, float)
            self.require(is_count, name, f"whole numbers from 1 to {most:,}")
        self.require_values_within(LARGEST_VALUE)
        if any(
            ((np.abs(x) < SMALLEST_VALUE) & (x != 0)).any() for x in (fold.x_train, fold.x_test)
        ):
            raise Uncovered(
                f"The engine for {self.model} takes no values between 0 and {SMALLEST_VALUE:.0e} "
                "in size. Use --scale, or round the column that has them."
            )
        if not get_config()["enable_cython_pairwise_dist"]:
            raise Uncovered(
                f"The engine for {self.model} follows scikit-learn's compiled search. "
                "Set enable_cython_pairwise_dist back to True."
            )

    @cached_property
    def ranks(self) -> np.ndarray:
        return ranks_of(self.blocks)

    def score(self, subsets: Subsets) -> np.ndarray:
        scores, depth = np.empty(len(subsets)), 1 if self.votes else self.k
        size = np.clip(LABELS_AT_ONCE // (self.fold.y_test.size * depth), 1, SUBSETS_AT_ONCE)
        for batch in subsets.batches():
            found, order = np.empty(batch.masks.size), np.argsort(batch.masks)
            for part in np.split(order, range(size, order.size, size)):
                masks = batch.masks[part]
                used, blocks = blocks_in(
                    self.blocks, batch._replace(masks=masks), subsets.n_features
                )
                found[part] = self._grade(self._answer(used, blocks, masks, depth))
            scores[batch.places] = found
        return scores

    def _answer(
        self, used: np.ndarray, blocks: Blocks, masks: np.ndarray, depth: int
    ) -> np.ndarray:
        """Return `Queries.answers`, for the blocks that stand at `used` in the fold."""
        chosen = selects(masks[:, None], blocks.bits).astype(np.float64)
        brute_force = self._uses_brute_force(chosen @ blocks.widths)
        exact = chosen @ self.largest_squares[used] < 2.0**53
        answers = np.full((masks.size, self.fold.y_test.size, depth), UNDECIDED, np.int32)
        queries = Queries(blocks, self.labels, masks, exact, self.k, answers)

        families = families_of(blocks.bits, self.variances[used], masks)
        if self.k <= MOST_NEIGHBORS and _screen_pays(blocks, len(families.members), brute_force):
            screen(queries, families, brute_force)
        left = answers[..., 0].min(axis=1) == UNDECIDED
        if left.any():
            self._replay(queries, used, left & ~brute_force, left & brute_force)
        return answers

    def _replay(
        self, queries: Queries, used: np.ndarray, by_tree: np.ndarray, by_force: np.ndarray
    ) -> None:
        build, exact = installed_build(), queries.exact
        if build.library == UNKNOWN:
            return
        if (subsets := np.flatnonzero(by_tree & (exact | (build.group != UNKNOWN)))).size:
            n_levels = levels_of(self.labels.size, self.estimator.leaf_size)
            search_trees(queries, subsets, self.ranks[used], n_levels, build)
        if self.as_paper:
            search_by_partition(queries, np.flatnonzero(by_force))
            return
        if (subsets := np.flatnonzero(by_force & exact)).size:
            search_exactly(queries, subsets)
        if (subsets := np.flatnonzero(by_force & ~exact)).size:
            # scikit-learn's search keeps BLAS to one thread too: more would round differently.
            with _thread_pools().limit(limits=1, user_api="blas"):
                search_by_products(queries, subsets, get_config()["pairwise_dist_chunk_size"])

    def _uses_brute_force(self, widths: np.ndarray) -> np.ndarray:
        if self.estimator.algorithm != "auto":
            return np.full(widths.size, self.estimator.algorithm == "brute")
        return (widths > MOST_TREE_COLUMNS) | (self.k >= self.labels.size // 2)

    def _grade(self, answers: np.ndarray) -> np.ndarray:
        if self.votes:
            # UNDECIDED looks up the last entry, which defers the subset.
            return self.grader.labels(np.append(self.targets, -1).take(answers[..., 0]))
        grade = self._grade_shares if self.fold.n_classes else self._grade_means
        cells = answers.shape[1] * max(1, self.grader.outputs.size)
        scores = np.concatenate([grade(answers[run]) for run in cached_runs(len(answers), cells)])
        return np.where(answers[..., 0].min(axis=1) == UNDECIDED, np.nan, scores)

    def _grade_shares(self, answers: np.ndarray) -> np.ndarray:
        shares = np.zeros((len(answers), self.targets.size, answers.shape[1]))
        write_shares(answers, shares)
        return self.grader.probabilities(shares)

    def _grade_means(self, answers: np.ndarray) -> np.ndarray:
        means, targets = np.empty(answers.shape[:2]), self.targets.astype(np.float64)
        write_means(answers, targets, means)
        # scikit-learn adds the neighbors in another order, which whole numbers do not mind.
        largest = np.abs(targets).max()
        is_exact = self.k <= 2 or ((targets % 1 == 0).all() and self.k * largest < 2.0**53)
        return self.grader.predictions(means, 0.0 if is_exact else self.k * largest * 2.0**-52)


ENGINE = NeighborsEngine


def _screen_pays(blocks: Blocks, n_families: int, brute_force: np.ndarray) -> bool:
    """Compare a test row's cost: the screen makes one pass a block and three a family."""
    n_blocks, n_rows = blocks.train.shape
    searches = np.where(brute_force, n_rows * (1 + blocks.widths.sum() / 4), ROWS_PER_TREE_QUERY)
    return n_rows * (n_blocks + 3 * n_families) < searches.sum()


@cache
def _thread_pools() -> ThreadpoolController:
    return ThreadpoolController()
