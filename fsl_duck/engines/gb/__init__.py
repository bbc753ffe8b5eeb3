"""Histogram gradient boosting: every fit is replayed to the last bit, on columns binned once."""

import functools
from typing import Any

import numpy as np
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.utils.extmath import softmax

from fsl_duck.data.encoding import Fold
from fsl_duck.engines.base import CLASSES_AND_VALUES, Engine, Uncovered, blocks, outdated
from fsl_duck.engines.gb.fitting import Fitter, stops_early
from fsl_duck.engines.trees.engine import require_valid_parameters
from fsl_duck.metrics import Metric, Need
from fsl_duck.subsets import Subsets

# Past this many training rows, scikit-learn finds the bins from a sample.
MAX_ROWS = 200_000


class Boosting(Engine):
    name = "gb"
    needs = CLASSES_AND_VALUES | {Need.PREDICTIONS}
    takes_missing = True

    def __init__(self, estimator: Any, fold: Fold, metric: Metric, seeds: np.ndarray) -> None:
        super().__init__(estimator, fold, metric, seeds)
        self.only_changes(
            *("learning_rate", "max_iter", "l2_regularization", "random_state"),
            *("max_leaf_nodes", "max_depth", "min_samples_leaf"),
            *("early_stopping", "validation_fraction", "n_iter_no_change", "tol"),
        )
        require_valid_parameters(estimator)
        self.require(estimator.validation_fraction, "validation_fraction", "any number")
        self.require_values_within(1e290)
        y = fold.y_train
        if y.size > MAX_ROWS:
            raise Uncovered(f"The engine for {self.model} trains on up to {MAX_ROWS:,} rows.")
        if fold.n_classes:
            self.require_two_classes()
            y = self.grader.truth.seen.searchsorted(y)
        # The seed only chooses the rows that tell a fit when to stop.
        seeds = seeds if stops_early(estimator, y.size) else seeds[:1]
        backwards = next(filter(matches_trial, (False, True)), None)
        if backwards is None:
            raise outdated(self.model, "scikit-learn")
        try:
            self.fitters = [
                Fitter(estimator, fold.x_train, y, fold.x_test, seed, backwards) for seed in seeds
            ]
        except ValueError as error:
            raise Uncovered(str(error)) from error

    def score(self, subsets: Subsets) -> np.ndarray:
        scores = np.empty((len(subsets), len(self.fitters)))
        shape = len(self.fitters), len(self.fitters[0].baseline), self.fold.y_test.size
        for block in blocks(len(subsets), int(np.prod(shape)), least=1):
            raw = np.zeros((block.stop - block.start, *shape))
            proven = np.zeros(raw.shape[:2], bool)
            for at, place in enumerate(range(block.start, block.stop)):
                columns = self.fold.columns(subsets.mask(place))
                for run, fitter in enumerate(self.fitters):
                    if (predicted := fitter.predict(columns)) is not None:
                        raw[at, run], proven[at, run] = predicted, True
            scores[block] = np.where(proven, self._grade(raw), np.nan)
        return scores

    def _grade(self, raw: np.ndarray) -> np.ndarray:
        if not self.fold.n_classes:
            return self.grader.predictions(raw[..., 0, :])
        if self.metric.need is Need.PROBABILITIES and raw.shape[-2] > 1:
            # The model lays its logits out class by class, which decides how their sums round.
            chances = [softmax(fit.T).T for fit in raw.reshape(-1, *raw.shape[-2:])]
            return self.grader.probabilities(np.reshape(chances, raw.shape))
        return self.grader.logits(raw)


ENGINE = Boosting


@functools.cache
def matches_trial(backwards: bool) -> bool:
    """Say whether, with this as `Rules.backwards`, we predict as the installed scikit-learn does.

    In the trial, mirrored columns offer equally good cuts, between which only rounding chooses, and
    the test rows tell the mirrors apart. One column has missing cells, and gaps in small leaves.
    """
    rng = np.random.default_rng(0)
    x, x_test = rng.normal(size=(2, 100, 3))
    x[:, 1] = -x[:, 0]
    x[:30, 2] = np.nan
    y = (x[:, 0] + np.nan_to_num(x[:, 2], nan=-1) + rng.normal(size=100)) ** 3
    model = HistGradientBoostingRegressor(max_iter=4, min_samples_leaf=2)
    found = Fitter(model, x, y, x_test, 0, backwards).predict(np.arange(3))
    return found is not None and np.array_equal(found[0], model.fit(x, y).predict(x_test))
