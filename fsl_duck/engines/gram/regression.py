"""Engines that fit targets by least squares, with or without a ridge penalty."""

from functools import cached_property
from typing import Any

import numpy as np

from fsl_duck.data.encoding import Fold
from fsl_duck.engines.base import CLASSES, is_between
from fsl_duck.engines.gram.base import LARGEST_VALUE, GramEngine
from fsl_duck.engines.gram.centering import Centered, centered
from fsl_duck.engines.gram.design import design_of
from fsl_duck.engines.gram.singular import Truncation
from fsl_duck.engines.gram.solver import Cutoff, Solver, Targets
from fsl_duck.engines.gram.system import ROUNDOFF, Fits
from fsl_duck.engines.likelihoods import ALIASED_IN_LM, gaussian_likelihood
from fsl_duck.metrics import Metric, Need
from fsl_duck.subsets import Subsets, subsets_of

_UNIT_ROUNDOFF = 2.0**-53


class _RegressionEngine(GramEngine):
    needs = frozenset({Need.PREDICTIONS})
    takes_weights = True

    def prepare(self, data: Centered, penalty: float = 0.0, cutoff: Cutoff | None = None) -> None:
        self.require_values_within(LARGEST_VALUE)
        on_train = self.metric.need is Need.LIKELIHOOD
        n_rows = 0 if on_train or self.grader.loss == "squared" else len(data.y_test)
        design, weighed = design_of(data.columns, penalty), data.y_test * data.test_shares[:, None]
        variances, misses = (data.y_train**2).sum(axis=0), (weighed * data.y_test).sum(axis=0)
        targets = Targets(
            edges=np.stack([design.train.T @ data.y_train, design.test.T @ weighed], axis=-1),
            corners=np.column_stack([variances, misses, np.maximum(variances, misses)]),
            intercepts=data.y_means,
            base_error=float((ROUNDOFF * data.y_means**2).sum() * ROUNDOFF),
            tests_on_train=on_train,
        )
        # A bound for each row must cover those of little weight too.
        even = n_rows and not self.grader.loss
        shares = np.full(n_rows, 1 / n_rows) if even else data.test_shares
        self.solver = Solver(design, targets, shares, n_rows, cutoff)

    def grade(self, fits: Fits, subsets: Subsets, first: int) -> np.ndarray:
        if not fits.rows.shape[-1]:
            return self.grader.mean_loss(fits.squares, fits.square_errors)
        # A mean absolute error is no larger than the root mean square; one row's may be.
        reach = 1.0 if self.grader.loss else np.sqrt(fits.rows.shape[-1])
        return self.grader.predictions(fits.rows[:, 0], fits.errors * reach)


class LeastSquaresEngine(_RegressionEngine):
    """`LinearRegression`, which discards singular values below `tol` times the largest.

    The elimination answers where none is discarded but exact zeros, and `Truncation` elsewhere.
    """

    def __init__(self, estimator: Any, fold: Fold, metric: Metric, seeds: np.ndarray) -> None:
        super().__init__(estimator, fold, metric, seeds)
        self.only_changes("tol", "n_jobs", "copy_X")
        self.require(is_between(estimator.tol, 1e-10, 0.1), "tol", "1e-10 to 0.1")
        data = centered(fold, fold.y_train, fold.y_test)
        # LAPACK rounds every column by a share of the largest, however small it is itself.
        error = _UNIT_ROUNDOFF**2 * float((data.y_train**2).sum())
        self.prepare(data, cutoff=Cutoff(estimator.tol, True, error))

    @cached_property
    def _truncation(self) -> Truncation:
        data = centered(self.fold, self.fold.y_train, self.fold.y_test)
        return Truncation(data, self.estimator.tol, self.grader.loss != "squared")

    def score(self, subsets: Subsets) -> np.ndarray:
        scores = super().score(subsets)
        if (left := np.flatnonzero(np.isnan(scores))).size:
            again = subsets_of([subsets.mask(place) for place in left.tolist()], subsets.n_features)
            with np.errstate(all="ignore"):
                for places, fits in self._truncation.fits(again):
                    scores[left[places]] = self.grade(fits, again, 0)
        return scores


class CriterionEngine(_RegressionEngine):
    """The likelihood of a linear model with normal errors, on the rows that it was fitted to."""

    needs = frozenset({Need.LIKELIHOOD})

    def __init__(self, estimator: Any, fold: Fold, metric: Metric, seeds: np.ndarray) -> None:
        super().__init__(estimator, fold, metric, seeds)
        self.only_changes("tol", "n_jobs", "copy_X")
        data = centered(fold, fold.y_train, fold.y_test)
        # R judges what is left of a column against its length before centering.
        units = np.sqrt(data.test_shares @ fold.x_train**2)
        train, test, magnitudes = (each / np.where(units, units, 1) for each in data.columns[:3])
        columns = data.columns._replace(train=train, test=test, magnitudes=magnitudes)
        self.prepare(data._replace(columns=columns), cutoff=Cutoff(2 * ALIASED_IN_LM, False))
        weights = self.grader.truth.row_weights
        self._at_unit_variance = gaussian_likelihood(1.0, weights)
        self._half_rows = np.count_nonzero(weights) / 2

    def grade(self, fits: Fits, subsets: Subsets, first: int) -> np.ndarray:
        likelihoods = self._at_unit_variance - self._half_rows * np.log(fits.squares)
        errors = self._half_rows * fits.square_errors / fits.squares
        return self.grader.likelihood(likelihoods, fits.ranks + 2, errors)


class RidgeEngine(_RegressionEngine):
    def __init__(self, estimator: Any, fold: Fold, metric: Metric, seeds: np.ndarray) -> None:
        super().__init__(estimator, fold, metric, seeds)
        self.only_changes("alpha", "solver", "tol", "max_iter", "copy_X", "random_state")
        self.require(is_between(estimator.alpha, 1e-50, 1e50), "alpha", "one number above 0")
        self.require(estimator.solver in ("auto", "cholesky"), "solver", "'auto' and 'cholesky'")
        data = centered(fold, *self.targets())
        weight = len(fold.y_train) if fold.w_train is None else fold.w_train.sum()
        penalty = estimator.alpha / weight
        self.prepare(data, penalty)

        # With more columns than rows, scikit-learn solves a system of the rows' products instead,
        # which the longest columns can make far worse conditioned than ours.
        longest = np.sort((data.columns.train**2).sum(axis=0))[::-1].cumsum()
        sound = np.count_nonzero(_UNIT_ROUNDOFF * longest < 1e-11 * penalty)
        unranked = longest.size - np.isfinite(self.solver.lengths).sum()
        most = max(int(sound), len(fold.y_train))
        self._highest_rank = most - unranked if longest.size > most else None

    def targets(self) -> tuple[np.ndarray, np.ndarray]:
        return self.fold.y_train, self.fold.y_test

    def grade(self, fits: Fits, subsets: Subsets, first: int) -> np.ndarray:
        if self._highest_rank is not None:
            doubtful = fits.ranks > self._highest_rank
            fits.errors[doubtful] = fits.square_errors[doubtful] = np.inf
        if self.fold.n_classes:
            return self.grade_decisions(fits, fits.errors, subsets, first)
        return super().grade(fits, subsets, first)


class RidgeClassifierEngine(RidgeEngine):
    """Ridge regression on a target of 1 and -1 for each class, or for the second of two."""

    needs = CLASSES | {Need.DECISIONS}

    def targets(self) -> tuple[np.ndarray, np.ndarray]:
        self.require_two_classes()
        seen = self.grader.truth.seen
        classes, fold = seen[1:] if seen.size == 2 else seen, self.fold
        train, test = (np.where(y[:, None] == classes, 1, -1) for y in (fold.y_train, fold.y_test))
        return train, test
