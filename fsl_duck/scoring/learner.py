"""A protocol's estimator and score, with everything settled that a fit needs."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from sklearn.base import clone

from fsl_duck.scoring import pipelines
from fsl_duck.scoring.models import open_seeds, parts
from fsl_duck.scoring.preparation import Preparation
from fsl_duck.scoring.weights import fit_with_weights


@dataclass(frozen=True, eq=False)
class Learner:
    """What `make_learner` decided for a table. It serves any of its rows and columns.

    labels: what the model sees for each class. `positive` is a position among them.
    seeds: one for each run, given to every `random_state` that is unset.
    weighted: the table has weights, and the model is fitted with them.
    on_matrix: the model is fitted on the engines' matrices, which for it equal the user's frame.
    """

    estimator: Any
    preparation: Preparation
    labels: np.ndarray
    scoring: Any
    positive: int | None
    seeds: np.ndarray
    weighted: bool
    on_matrix: bool
    column_names: tuple[str, ...]

    def model(self, seed: int) -> Any:
        """Return an unfitted copy of the estimator for one run."""
        model = clone(self._on_one_thread)
        if self.seed_params:
            model.set_params(**dict.fromkeys(self.seed_params, int(seed)))
        return model

    @cached_property
    def seed_params(self) -> list[str]:
        return open_seeds(self.estimator)

    @cached_property
    def _on_one_thread(self) -> Any:
        model = clone(self.estimator)
        for part in parts(model):
            # LightGBM counts cores and logs each fit unless told not to.
            is_lightgbm = type(part).__module__.startswith("lightgbm.")
            if is_lightgbm and not {"verbose", "verbosity"} & part.get_params().keys():
                part.set_params(verbose=-1)
            if is_lightgbm or getattr(part, "n_jobs", None) not in (None, 1):
                part.n_jobs = 1
        return model

    def fit(
        self, model: Any, x: Any, y: Any, weights: np.ndarray | None, names: Sequence[str]
    ) -> Any:
        """Fit a copy from `model` on the named columns. Without any input, fit a constant."""
        has_input = x.shape[1] > 0
        if has_input and hasattr(x, "columns"):
            has_input = pipelines.restrict(model, self.column_names, names, x)
        if not has_input:
            from sklearn.dummy import DummyClassifier, DummyRegressor

            constant = DummyClassifier() if self.labels.size else DummyRegressor()
            return constant.fit(x, y, sample_weight=weights)
        if self.weighted and weights is not None:
            fit_with_weights(model, x, y, weights)
        else:
            model.fit(x, y)
        return model
