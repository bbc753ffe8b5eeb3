"""Linear discriminant analysis: the class means, solved against the covariance within classes."""

from typing import Any

import numpy as np

from fsl_duck.data.encoding import Fold
from fsl_duck.engines.base import CLASSES_AND_VALUES, Uncovered, is_between
from fsl_duck.engines.gram.base import LARGEST_VALUE, GramEngine
from fsl_duck.engines.gram.design import Columns, design_of
from fsl_duck.engines.gram.solver import Cutoff, Solver, Targets
from fsl_duck.engines.gram.system import Fits
from fsl_duck.metrics import Metric
from fsl_duck.simd.compiling import allocating_kernel
from fsl_duck.subsets import Subsets


class DiscriminantEngine(GramEngine):
    """scikit-learn discards directions below `tol` twice: within the classes, and between them.

    Subsets where either might discard anything but an exact zero are deferred.
    """

    needs = CLASSES_AND_VALUES
    chunk = 2**14

    def __init__(self, estimator: Any, fold: Fold, metric: Metric, seeds: np.ndarray) -> None:
        super().__init__(estimator, fold, metric, seeds)
        self.only_changes("tol", "store_covariance")
        self.require(is_between(estimator.tol, 1e-10, 0.1), "tol", "1e-10 to 0.1")
        self.require_two_classes()
        self.require_values_within(LARGEST_VALUE)
        _, labels, sizes = np.unique(fold.y_train, return_inverse=True, return_counts=True)
        if sizes.max() == 1:
            raise Uncovered(
                "A fold trains on one row of each class. Add rows, or use more --folds."
            )
        self._priors, binary, n_rows = sizes / labels.size, sizes.size == 2, len(fold.y_test)

        # Summed in scikit-learn's order, the means leave the same residue of a constant.
        means = np.zeros((sizes.size, fold.x_train.shape[1]))
        np.add.at(means, labels, fold.x_train)
        means /= sizes[:, None]
        within = fold.x_train - means[labels]
        units = within.std(axis=0)
        units[units == 0] = 1
        # Two classes need one target, their difference, if the rows are taken from halfway.
        center = means.mean(axis=0) if binary else self._priors @ means
        goals = means[1:] - means[:1] if binary else means - center
        # The targets ride along as test rows: a dependence among the columns must hold in them too.
        test = np.vstack([fold.x_test - center, goals])
        magnitudes = np.abs(test).max(axis=0) + np.abs(center) * within.any(axis=0)
        train = within / (units * np.sqrt(labels.size))
        design = design_of(Columns(train, test / units, magnitudes / units, fold.column_bits), 0.0)

        edges, log_priors = design.test[n_rows:].T, np.log(self._priors)
        targets = Targets(
            edges=np.stack([edges, np.zeros_like(edges)], axis=-1),
            corners=np.tile([0.0, 0.0, 1.0], (len(goals), 1)),
            intercepts=np.diff(log_priors) if binary else log_priors,
            shrinkage=0.0 if binary else 0.5,
        )
        shares = np.append(np.full(n_rows, 1 / n_rows), np.ones(len(goals)))
        self.solver = Solver(design, targets, shares, n_rows, Cutoff(estimator.tol, False))

    def grade(self, fits: Fits, subsets: Subsets, first: int) -> np.ndarray:
        errors = fits.errors
        if self._priors.size > 2:
            whole = keeps_every_direction(
                fits.explained, fits.ranks, self._priors, self.estimator.tol**2
            )
            errors = np.where(whole, errors, np.inf)
        return self.grade_decisions(fits, errors, subsets, first)


@allocating_kernel
def keeps_every_direction(
    between: np.ndarray, ranks: np.ndarray, priors: np.ndarray, share: float
) -> np.ndarray:
    """Say whether each subset's class means lack any direction below `share` of the spread.

    `between[subset]` holds their products in its lower triangle. Less that share of its trace on
    the diagonal, it must yield a positive pivot for each direction that the means can span.
    """
    n_classes = priors.size
    whole, matrix = np.ones(len(between), np.bool_), np.empty((n_classes, n_classes))
    roots = np.sqrt(priors)
    for subset in range(len(between)):
        floor = 0.0
        for i in range(n_classes):
            floor += 1.01 * share * priors[i] * between[subset, i, i]
            for k in range(i + 1):
                matrix[i, k] = matrix[k, i] = between[subset, i, k] * roots[i] * roots[k]
        for i in range(n_classes):
            matrix[i, i] -= floor
        for _ in range(min(int(ranks[subset]), n_classes - 1)):
            pivot = 0
            for i in range(n_classes):
                pivot = i if matrix[i, i] > matrix[pivot, pivot] else pivot
            whole[subset] &= matrix[pivot, pivot] > 0
            for i in range(n_classes):
                factor = (i != pivot) * matrix[i, pivot] / matrix[pivot, pivot]
                for k in range(n_classes):
                    matrix[i, k] -= factor * matrix[pivot, k]
            for k in range(n_classes):
                matrix[pivot, k] = 0.0
    return whole
