"""The engine for `LogisticRegression` with L-BFGS.

A fast replay answers where rounding cannot have mattered. The other fits, and all with weights,
repeat scikit-learn's every rounding, which is slower.
"""

import math
from functools import cached_property
from typing import Any

import numpy as np
from sklearn.utils.class_weight import compute_class_weight

from fsl_duck.data.encoding import Fold
from fsl_duck.engines.base import (
    CLASSES,
    CLASSES_AND_VALUES,
    Engine,
    blocks,
    is_between,
    outdated,
)
from fsl_duck.engines.columns import ColumnIndex
from fsl_duck.engines.lr.design import lay_out
from fsl_duck.engines.lr.exact import (
    Settings,
    centers_intercepts,
    exact_scores,
    fit_exactly,
    opening_slopes,
)
from fsl_duck.engines.lr.loss import BLOCK_OF_MANY, BLOCK_OF_TWO, problem_of
from fsl_duck.engines.lr.replay import Task, replay
from fsl_duck.metrics import Metric
from fsl_duck.metrics.probabilities import LossGrader
from fsl_duck.simd.layout import aligned
from fsl_duck.subsets import Subsets

_MOST_GAPS = 2**13
_PATIENCE = 4
# A loss is a mean, in which errors of both signs cancel and none can turn a decision. It is held
# to a hundredth of the values' error. Measured, rounding moves it a thousandth of that, at most.
_LOSS_RELIEF = 100


class Logistic(Engine):
    name = "lr"
    needs = CLASSES_AND_VALUES
    takes_weights = True

    def __init__(self, estimator: Any, fold: Fold, metric: Metric, seeds: np.ndarray) -> None:
        super().__init__(estimator, fold, metric, seeds)
        self.only_changes("C", "alpha", "tol", "max_iter", "random_state", "solver", "class_weight")
        default_solver = type(estimator)().solver
        self.require(estimator.solver in ("lbfgs", default_solver), "solver", "'lbfgs'")
        self.require(is_between(estimator.tol, 0, 1e12), "tol", "0 to 1e12")
        max_iter = estimator.max_iter
        self.require(isinstance(max_iter, int) and 0 < max_iter < 2**31, "max_iter", "1 or more")
        self.require_values_within(np.finfo(float).max)
        self.require_two_classes()
        if (centers := centers_intercepts()) is None:
            raise outdated(self.model, "scikit-learn or SciPy")

        self.n_seen = self.grader.truth.seen.size
        self.y = self.grader.truth.seen.searchsorted(fold.y_train)
        weights = self._weights()
        penalty = self._penalty(weights.sum())
        self.settings = Settings(penalty, float(estimator.tol), max_iter, weights, centers)
        self.index = ColumnIndex(fold.column_bits)

    def _weights(self) -> np.ndarray:
        given = self.fold.w_train
        weights = np.ones(self.y.size) if given is None else np.array(given, np.float64)
        try:
            with np.errstate(all="ignore"):
                by_class = compute_class_weight(
                    self.estimator.class_weight,
                    classes=self.grader.truth.seen,
                    y=self.fold.y_train,
                    sample_weight=weights,
                )
                return weights * by_class[self.y]
        except (TypeError, ValueError):
            self.require(False, "class_weight", "'balanced', or weights for the training classes")
            raise

    def _penalty(self, total_weight: float) -> float:
        """scikit-learn 1.10 has `alpha` in place of `C`, and takes either."""
        cost, alpha = self.estimator.C, getattr(self.estimator, "alpha", 1.0)
        if cost == "deprecated" and hasattr(self.estimator, "alpha"):
            self.require(is_between(alpha, 0, 1e12), "alpha", "0 to 1e12")
            return alpha / total_weight
        self.require(is_between(cost, 1e-12, math.inf), "C", "1e-12 and more")
        self.require(alpha == 1, "C", "alpha or C, but not both")
        return 1 / (cost * total_weight)

    @cached_property
    def task(self) -> Task:
        most_rows = BLOCK_OF_TWO if self.n_seen == 2 else BLOCK_OF_MANY
        layout, train, tests = lay_out(self.fold, most_rows)
        problem = problem_of(train, self.y, self.n_seen, self.settings.penalty)
        return Task(
            problem,
            layout,
            tests,
            self.settings.tolerance,
            self.settings.max_iter,
            opening_slopes(self.y, self.n_seen, self.settings),
            gaps=np.empty((3, _MOST_GAPS)),
            test_scores=aligned((3, len(problem.scores), tests.dense.shape[2])),
            only_winners=self.metric.need in CLASSES,
            # A loss differs in its last digits between the two paths, so history must not choose.
            patience=2**62 if isinstance(self.grader, LossGrader) else _PATIENCE,
            misses=np.zeros(1, np.int64),
        )

    def score(self, subsets: Subsets) -> np.ndarray:
        members, scores = subsets.members, np.full(len(subsets), np.nan)
        widths = self.index.widths(members)
        cells = self.fold.y_test.size * (1 if self.n_seen == 2 else self.n_seen)
        with np.errstate(all="ignore"):
            for block in blocks(len(members), max(cells, widths.max())):
                columns, bounds = self.index.of(members[block], widths[block])
                found = scores[block]
                if (self.settings.weights == 1).all():
                    found[:] = self._replayed(members[block], columns, bounds)
                if (left := np.flatnonzero(np.isnan(found))).size:
                    found[left] = self._exactly(
                        [columns[bounds[at] : bounds[at + 1]] for at in left]
                    )
        return scores

    def _replayed(self, members: np.ndarray, columns: np.ndarray, bounds: np.ndarray) -> np.ndarray:
        values, errors = replay(self.task, columns, bounds, self.fold.y_test.size)
        scores, trusted = np.full(len(members), np.nan), np.flatnonzero(errors < np.inf)
        if trusted.size:
            if isinstance(self.grader, LossGrader):
                errors /= _LOSS_RELIEF
            scores[trusted] = self.grader.logits(
                values[trusted],
                errors[trusted],
                lambda at: self.row_keys.of(members[trusted[at]], values.shape[1]),
            )
        return scores

    def _exactly(self, subsets: list[np.ndarray]) -> np.ndarray:
        n_outputs = 1 if self.n_seen == 2 else self.n_seen
        values = np.full((len(subsets), n_outputs, self.fold.y_test.size), np.nan)
        stopped = np.zeros(len(subsets), bool)
        for at, columns in enumerate(subsets):
            x = self.fold.x_train.take(columns, axis=1)
            table, stopped[at] = fit_exactly(x, self.y, self.n_seen, self.settings)
            if table is not None:
                values[at] = exact_scores(self.fold.x_test.take(columns, axis=1), table).T
        scores = np.where(np.isfinite(values).all(axis=(1, 2)), self.grader.logits(values), np.nan)
        self.unconverged += self.seeds.size * int(np.count_nonzero(stopped & ~np.isnan(scores)))
        return scores


ENGINE = Logistic
