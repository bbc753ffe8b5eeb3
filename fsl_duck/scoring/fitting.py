"""The scikit-learn path: fit one model a subset, without `cross_val_score`'s overhead."""

import warnings
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import sklearn
from sklearn.exceptions import ConvergenceWarning

from fsl_duck.data.encoding import Fold, fold_from, switched_on
from fsl_duck.data.table import Table
from fsl_duck.engines.likelihoods import criterion
from fsl_duck.errors import FslDuckError
from fsl_duck.metrics import Grader, Metric, Need, metric_named
from fsl_duck.scoring.folds import Split
from fsl_duck.scoring.isolation import isolated
from fsl_duck.scoring.learner import Learner
from fsl_duck.scoring.preparation import as_array
from fsl_duck.scoring.scores import CRITERIA, sklearn_scorer


class Fitter:
    """Fits and scores subsets on one split. `bits` gives the bit of each table column.

    `missing_level` is what a one-hot block holds for a cell that is left missing.
    """

    def __init__(
        self,
        table: Table,
        learner: Learner,
        split: Split,
        bits: np.ndarray,
        missing_level: float = 0.0,
    ) -> None:
        self.table, self.learner, self.split, self.bits = table, learner, split, bits
        self._missing_level = missing_level
        y = table.y if table.classes is None else learner.labels[table.y]
        is_frame = not (learner.on_matrix or learner.preparation.as_array)
        self.y_train, self.y_test = (
            pd.Series(y[rows], rows, name=table.target) if is_frame else y[rows] for rows in split
        )
        self.w_train, self.w_test = (
            None if table.weights is None else table.weights[rows] for rows in split
        )
        self._validated = False

    @cached_property
    def metric(self) -> Metric | None:
        positive = self.learner.positive
        return metric_named(self.learner.scoring, 1 if positive is None else positive)

    @cached_property
    def fold(self) -> Fold:
        """The prepared columns as matrices, every nominal one one-hot."""
        values = self.learner.preparation.values(self.table, self.split[0])
        fold = fold_from(self.table, values, *self.split, self.bits)
        return fold if self.learner.weighted else fold._replace(w_train=None)

    @cached_property
    def frames(self) -> tuple[list[pd.DataFrame], np.ndarray]:
        """The training and the test frame, and the bit of each of their columns."""
        preparation = self.learner.preparation
        values = preparation.values(self.table, self.split[0])
        frame, sources = preparation.frame(self.table, values, self._missing_level)
        return [frame.iloc[rows] for rows in self.split], self.bits[sources]

    def inputs(self, mask: int) -> list[Any]:
        """Return what the model gets of a subset, to train and to test on."""
        if self.learner.on_matrix:
            columns = self.fold.columns(mask)
            return [x.take(columns, axis=1) for x in (self.fold.x_train, self.fold.x_test)]
        frames, bits = self.frames
        columns = switched_on(bits, mask)
        sides = [frame.take(columns, axis=1) for frame in frames]
        if self.learner.preparation.as_array:
            return list(map(as_array, sides))
        return sides

    def scores(
        self, masks: Sequence[int], seeds: Sequence[int] | np.ndarray
    ) -> tuple[np.ndarray, int]:
        """Return finite scores by subset and seed, and how many of the fits did not converge."""
        scores, unconverged = np.empty((len(masks), len(seeds))), 0
        with isolated() as caught:
            for place, run in np.ndindex(scores.shape):
                caught.clear()
                try:
                    score = self._fit_and_score(masks[place], seeds[run])
                except Exception as error:
                    raise self._failure(masks[place], f"{type(error).__name__}: {error}") from error
                if not np.isfinite(score):
                    reason = f" ({caught[-1]})" if caught else ""
                    raise self._failure(masks[place], f"the score is {score}{reason}")
                scores[place, run] = score
                unconverged += any(isinstance(warning, ConvergenceWarning) for warning in caught)
        return scores, unconverged

    def fit(self, mask: int, seed: int) -> tuple[Any, Any]:
        """Return a subset's fitted model, and its test input."""
        x_train, x_test = self.inputs(mask)
        names = () if self.learner.on_matrix else self._names(mask)
        model = self.learner.model(seed)
        return self.learner.fit(model, x_train, self.y_train.copy(), self.w_train, names), x_test

    def score(self, model: Any, x_test: Any) -> float:
        if self._grader is not None:
            labels, predicted = self.learner.labels, np.asarray(model.predict(x_test))
            matches = predicted.reshape(-1, 1) == labels
            if predicted.shape == self.y_test.shape and matches.any(axis=1).all():
                (score,) = self._grader.labels(matches.argmax(axis=1)[None])
                if not np.isnan(score):
                    return float(score)
        weights = {} if self.w_test is None else {"sample_weight": self.w_test}
        return float(self._scorer(model, x_test, self.y_test, **weights))

    def _fit_and_score(self, mask: int, seed: int) -> float:
        if self.learner.scoring in CRITERIA:
            return self._criterion(mask)
        with sklearn.config_context(skip_parameter_validation=self._validated):
            score = self.score(*self.fit(mask, seed))
        self._validated = self.learner.on_matrix
        return score

    def _criterion(self, mask: int) -> float:
        x, fold = self.inputs(mask)[0], self.fold
        score, converged = criterion(
            x, fold.y_train, self.w_train, fold.n_classes, self.learner.scoring
        )
        if not converged:
            warnings.warn("The likelihood has no maximum.", ConvergenceWarning, stacklevel=1)
        return score

    @cached_property
    def _grader(self) -> Grader | None:
        """Counts predictions, in a small part of the time that a scorer takes."""
        if self.metric is None or self.metric.need is not Need.COUNTS:
            return None
        y_train, y_test = (self.table.y[rows] for rows in self.split)
        return self.metric.grader(y_train, y_test, self.learner.labels.size, self.w_test)

    @cached_property
    def _scorer(self) -> Callable[..., float]:
        labels, positive = self.learner.labels, self.learner.positive
        label = labels.tolist()[1 if positive is None else positive] if labels.size == 2 else None
        return sklearn_scorer(self.learner.scoring, label)

    def _names(self, mask: int) -> list[str]:
        return [self.table.names[column] for column in switched_on(self.bits, mask)]

    def _failure(self, mask: int, reason: str) -> FslDuckError:
        return FslDuckError(
            f"{type(self.learner.estimator).__name__} failed on the subset {self._names(mask)} "
            f"(mask {mask}): {reason.strip().rstrip('.')}. Change the model, its --param, "
            "--scoring or --folds; --drop a column at fault, or --keep one that it needs."
        )
