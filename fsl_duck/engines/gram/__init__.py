"""Least squares, ridge and linear discriminant analysis, from each fold's Gram matrices.

These models solve one linear system, whose matrix for a subset is a part of the whole table's.
`elimination` solves such systems and bounds their rounding errors as it goes, and a score is
proven where that bound is small enough.
"""

from typing import Any

import numpy as np

from fsl_duck.data.encoding import Fold
from fsl_duck.engines.base import Engine
from fsl_duck.engines.gram.discriminant import DiscriminantEngine
from fsl_duck.engines.gram.regression import (
    CriterionEngine,
    LeastSquaresEngine,
    RidgeClassifierEngine,
    RidgeEngine,
)
from fsl_duck.metrics import Metric, Need

_ENGINES: dict[str, type[Engine]] = {
    "LinearRegression": LeastSquaresEngine,
    "Ridge": RidgeEngine,
    "RidgeClassifier": RidgeClassifierEngine,
    "LinearDiscriminantAnalysis": DiscriminantEngine,
}


def _prepare(estimator: Any, fold: Fold, metric: Metric, seeds: np.ndarray) -> Engine:
    kind = _ENGINES[type(estimator).__name__]
    if kind is LeastSquaresEngine and metric.need is Need.LIKELIHOOD:
        kind = CriterionEngine
    return kind(estimator, fold, metric, seeds)


ENGINE = _prepare
