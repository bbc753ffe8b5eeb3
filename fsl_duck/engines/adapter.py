"""An `Engine` over a module that has only `covers` and `tally`."""

from typing import Any, NamedTuple

import numpy as np

from fsl_duck.data.encoding import Fold
from fsl_duck.engines.base import Engine, Uncovered
from fsl_duck.metrics import Metric, Need, count_labels


class Tallies(NamedTuple):
    counts: np.ndarray
    proven: np.ndarray
    unconverged: int = 0


class Adapter(Engine):
    needs = frozenset({Need.COUNTS})

    def __init__(
        self, kernels: Any, estimator: Any, fold: Fold, metric: Metric, seeds: np.ndarray
    ) -> None:
        super().__init__(estimator, fold, metric, seeds)
        if not kernels.covers(estimator, fold):
            raise Uncovered(f"No engine covers {self.model} with these parameters.")
        self.kernels, self.chunk = kernels, getattr(kernels, "CHUNK", 1)
        self.name = kernels.__name__.rpartition(".")[2]

    def score_batch(self, fold: Fold, masks: np.ndarray) -> np.ndarray:
        tallies = self.kernels.tally(self.estimator, fold, masks, self.seeds)
        self.unconverged += tallies.unconverged
        return np.where(tallies.proven[:, None], self.grader.counts(tallies.counts), np.nan)


def only_changes(estimator: Any, *names: str) -> bool:
    defaults = type(estimator)().get_params()
    return all(
        name in names or repr(value) == repr(defaults[name])
        for name, value in estimator.get_params(deep=False).items()
    )


def count_predictions(fold: Fold, predictions: np.ndarray) -> np.ndarray:
    return count_labels(predictions, fold.y_test, fold.n_classes).astype(np.int32)
