"""Engines: scikit-learn's scores for many subsets of one fold, with the work shared.

Each is a module whose `ENGINE` makes an `Engine` from the arguments of `prepare`. Only the one that
is asked for is imported and compiled.
"""

import importlib
from typing import Any

import numpy as np

from fsl_duck.data.encoding import Fold
from fsl_duck.engines.base import Engine, Scores, Uncovered, broken, compiling
from fsl_duck.metrics import Metric, Need

__all__ = ["Engine", "Scores", "Uncovered", "has_engine", "prepare"]

_MODULES = {
    "GaussianNB": "nb",
    "KNeighborsClassifier": "knn",
    "KNeighborsRegressor": "knn",
    "PaperKNeighborsClassifier": "knn",
    "DecisionTreeClassifier": "trees.dt",
    "DecisionTreeRegressor": "trees.dt",
    "RandomForestClassifier": "trees.rf",
    "RandomForestRegressor": "trees.rf",
    "HistGradientBoostingClassifier": "gb",
    "HistGradientBoostingRegressor": "gb",
    "SVC": "svc",
    "LogisticRegression": "lr",
    "LinearRegression": "gram",
    "Ridge": "gram",
    "RidgeClassifier": "gram",
    "LinearDiscriminantAnalysis": "gram",
}


def has_engine(estimator: Any) -> bool:
    """Say whether an estimator's class has an engine. A subclass may do anything, and has none."""
    kind = type(estimator)
    return kind.__module__.startswith(("sklearn.", "fsl_duck.")) and kind.__name__ in _MODULES


def prepare(estimator: Any, fold: Fold, metric: Metric | None, seeds: np.ndarray) -> Engine:
    """Return the engine for a fold whose `column_bits` are features, or raise `Uncovered`."""
    model = type(estimator).__name__
    if not has_engine(estimator):
        built_in = (
            "nb, knn, dt, rf, svc, lr, lda and gb" if fold.n_classes else "lr, ridge, knn and gb"
        )
        raise Uncovered(f"{model} has no engine. The built-in {built_in} have one.")
    if metric is None:
        examples = "accuracy or roc_auc" if fold.n_classes else "r2 or neg_mean_absolute_error"
        raise Uncovered(f"No engine computes this score. They serve names such as {examples}.")
    if metric.need is Need.COUNTS and fold.w_test is not None:
        metric = metric._replace(need=Need.LABELS)
    name = _MODULES[model]
    if name == "lr" and metric.need is Need.LIKELIHOOD:
        name = "logistic"
    try:
        module = importlib.import_module(f"{__name__}.{name}")
    except Exception as error:
        raise broken(model, "imported", error) from error
    with compiling(model):
        return module.ENGINE(estimator, fold, metric, seeds)
