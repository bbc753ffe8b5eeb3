"""What the engines for trees and forests prepare once a fold."""

from typing import Any

import numpy as np

from fsl_duck.data.encoding import Fold
from fsl_duck.engines.base import CLASSES_AND_VALUES, Engine, Uncovered, fold_of, outdated
from fsl_duck.engines.trees.data import Ranked, fits_integers, rank_columns, some_columns
from fsl_duck.engines.trees.gini import UNKNOWN, installed_rounding
from fsl_duck.engines.trees.means import sums_are_exact
from fsl_duck.metrics import Metric, Need
from fsl_duck.subsets import Subsets


def require_valid_parameters(estimator: Any) -> None:
    try:
        estimator._validate_params()
    except ValueError as error:
        raise Uncovered(str(error)) from error


class TreeEngine(Engine):
    """An engine that ranks the fold's columns once. A subclass defines `score_ranked`."""

    needs = CLASSES_AND_VALUES | {Need.PREDICTIONS}
    chunk = 16384
    parameters: tuple[str, ...] = (
        *("random_state", "max_depth", "max_features"),
        *("min_samples_split", "min_samples_leaf"),
    )

    def __init__(self, estimator: Any, fold: Fold, metric: Metric, seeds: np.ndarray) -> None:
        super().__init__(estimator, fold, metric, seeds)
        self.only_changes(*self.parameters)
        require_valid_parameters(estimator)
        self.require_values_within(float(np.finfo(np.float32).max))
        if not fits_integers(fold):
            raise Uncovered(
                f"The table is too large for the engine for {self.model}. "
                "Use fewer rows, columns or classes."
            )
        if not fold.n_classes and not sums_are_exact(fold.y_train):
            raise Uncovered(
                f"The engine for {self.model} covers targets in whole numbers of up to about six "
                "digits. Round the target in a suitable unit, or use gb, lr or knn."
            )
        if installed_rounding() == UNKNOWN:
            raise outdated(self.model, "scikit-learn")
        self.ranked = rank_columns(fold)

    def score(self, subsets: Subsets) -> np.ndarray:
        scores = np.empty((len(subsets), self.seeds.size))
        # A fold whose one row is its columns' numbers tells which of them a batch has.
        numbers = np.arange(self.fold.column_bits.size)[None]
        numbered = self.fold._replace(x_train=numbers, x_test=numbers)
        for batch in subsets.batches():
            part = fold_of(numbered, batch, subsets.n_features)
            used = part.columns(int(np.bitwise_or.reduce(batch.masks)))
            data = some_columns(self.ranked, part.x_train[0, used], part.column_bits[used])
            scores[batch.places] = self.score_ranked(data, np.array(batch.masks))
        return scores

    def score_ranked(self, data: Ranked, masks: np.ndarray) -> np.ndarray:
        """Return scores by mask and run, given the columns that some of the masks select."""
        raise NotImplementedError
