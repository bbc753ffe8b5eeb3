"""The scikit-learn path: fit one model a subset, without `cross_val_score`'s overhead."""

import json
import warnings
from collections.abc import Callable
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
import sklearn
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning

from fsl_duck.data.encoding import Fold, encode, prepared_values, switched_on
from fsl_duck.data.table import Table
from fsl_duck.engines import count_predictions
from fsl_duck.errors import FslDuckError, unknown
from fsl_duck.metrics import BINARY, metric_named, score_counts
from fsl_duck.scoring import models, pipelines
from fsl_duck.scoring.description import describe
from fsl_duck.scoring.protocol import Protocol, Split


class Recipe:
    """A protocol's model and scorer, checked against a table."""

    def __init__(self, table: Table, protocol: Protocol) -> None:
        regression = table.classes is None
        own = not models.is_built_in(protocol.model)
        self.estimator = models.make_estimator(protocol.model, protocol.params, regression)
        self.scale = protocol.scale
        self.fill = not (own and pipelines.handles_missing(self.estimator))
        self.column_names = table.names
        self.takes_frame = own and pipelines.wants_frame(self.estimator, table)

        self.seed_params = models.open_seeds(self.estimator)
        default_runs = 1 if own else models.DEFAULT_RUNS.get(protocol.model, 1)
        if self.seed_params:
            self.seeds = np.arange(protocol.runs or default_runs)
        else:
            self.seeds = np.zeros(1, dtype=np.int64)

        self.scoring = protocol.scoring or ("r2" if regression else "accuracy")
        classes = table.classes or ()
        self.labels = self._labels(classes)
        # scikit-learn's binary scorers call the label 1 positive; without one, we take the last.
        self.positive = classes.index("1") if "1" in classes else len(classes) - 1
        self._check_scoring(classes)

    def _labels(self, classes: tuple[str, ...]) -> np.ndarray:
        """Return the labels that models see: the user's own wherever they could matter."""
        if all(label.removeprefix("-").isdecimal() and len(label) < 18 for label in classes):
            numbers = np.array([int(label) for label in classes], dtype=np.int64)
            if (np.diff(numbers) > 0).all():
                return numbers
        described = json.dumps(describe(self.estimator.get_params()))
        is_named = callable(self.scoring) or any(json.dumps(c) in described for c in classes)
        if is_named and classes != ("False", "True") and list(classes) == sorted(classes):
            return np.array(classes)
        return np.arange(len(classes))

    def _check_scoring(self, classes: tuple[str, ...]) -> None:
        from sklearn.metrics import get_scorer_names

        if not callable(self.scoring) and self.scoring not in get_scorer_names():
            raise unknown("scorer", str(self.scoring), get_scorer_names())
        if not classes and metric_named(self.scoring, 0):
            raise FslDuckError(
                f"{self.scoring} scores classes, but the target is numbers. "
                "Use --scoring r2 or neg_mean_squared_error."
            )
        if self.scoring in BINARY and len(classes) > 2:
            raise FslDuckError(
                f"{self.scoring} is for two classes and there are {len(classes)}. "
                f"Use --scoring {self.scoring}_macro or {self.scoring}_weighted."
            )


class Fitter:
    """Fits and scores subsets on one split. `unconverged` counts fits that hit their limit."""

    def __init__(self, table: Table, recipe: Recipe, split: Split, bits: np.ndarray) -> None:
        self.table, self.recipe, self.split, self.bits = table, recipe, split, bits
        self.metric = metric_named(recipe.scoring, recipe.positive)
        y = table.y if table.classes is None else recipe.labels[table.y]
        self.y_train, self.y_test = y[split[0]], y[split[1]]
        self.unconverged = 0
        self._validated = False

    @cached_property
    def fold(self) -> Fold:
        return encode(self.table, *self.split, self.bits, self.recipe.scale, self.recipe.fill)

    @cached_property
    def _frames(self) -> list[Any]:
        values = prepared_values(self.table, self.split[0], self.recipe.scale, self.recipe.fill)
        frame = replace(self.table, values=values).feature_frame()
        return [frame.iloc[rows] for rows in self.split]

    @cached_property
    def _scorer(self) -> Callable[..., float]:
        from sklearn.metrics import get_scorer

        return get_scorer(self.recipe.scoring)

    def score(self, mask: int, seed: int) -> float:
        """Return one fit's score, always finite. Without any column, a constant is predicted."""
        try:
            with (
                warnings.catch_warnings(record=True, action="always") as caught,
                sklearn.config_context(skip_parameter_validation=self._validated),
            ):
                score = self._fit_and_score(mask, seed)
        except Exception as error:
            raise self._failure(mask, f"{type(error).__name__}: {error}") from error
        if not np.isfinite(score):
            reason = f" ({caught[-1].message})" if caught else ""
            raise self._failure(mask, f"the score is {score}{reason}")
        self.unconverged += any(issubclass(w.category, ConvergenceWarning) for w in caught)
        return score

    def _fit_and_score(self, mask: int, seed: int) -> float:
        model = clone(self.recipe.estimator)
        if self.recipe.seed_params:
            model.set_params(**dict.fromkeys(self.recipe.seed_params, int(seed)))
        if self.recipe.takes_frame:
            names = self._names(mask)
            x_train, x_test = (frame[names] for frame in self._frames)
            has_input = pipelines.restrict(model, self.recipe.column_names, names)
        else:
            columns = self.fold.columns(mask)
            x_train, x_test = (x.take(columns, 1) for x in (self.fold.x_train, self.fold.x_test))
            has_input = True
        if has_input and x_train.shape[1]:
            model.fit(x_train, self.y_train)
            self._validated = True
        else:
            from sklearn.dummy import DummyClassifier, DummyRegressor

            constant = DummyRegressor() if self.table.classes is None else DummyClassifier()
            model = constant.fit(x_train, self.y_train)
        if self.metric is None:
            return float(self._scorer(model, x_test, self.y_test))
        predicted = np.searchsorted(self.recipe.labels, model.predict(x_test))
        counts = count_predictions(self.fold, predicted)
        return float(score_counts(self.metric, counts, self.fold.y_test))

    def _names(self, mask: int) -> list[str]:
        return [self.table.names[column] for column in switched_on(self.bits, mask)]

    def _failure(self, mask: int, reason: str) -> FslDuckError:
        return FslDuckError(
            f"{type(self.recipe.estimator).__name__} failed on the subset {self._names(mask)} "
            f"(mask {mask}): {reason.rstrip('.')}. Change the model, its --param, --scoring or "
            "--folds, or --drop the column at fault."
        )
