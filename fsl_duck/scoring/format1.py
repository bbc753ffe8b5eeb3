"""The rules that format 1 landscapes were scored by, where today's differ. `rules=1` asks for them.

Scaling summed row by row, `lr` for regression was a bare `LinearRegression`, and the rest is here.
"""

import json
from typing import Any

import numpy as np

from fsl_duck.data.table import Table
from fsl_duck.scoring.description import describe
from fsl_duck.scoring.labels import fitted_labels
from fsl_duck.scoring.models import parts

_READ_FRAMES = {"ColumnTransformer", "OneHotEncoder", "OrdinalEncoder", "TargetEncoder"}


def positive(classes: tuple[str, ...], scoring: str) -> int:
    """Return the position of the class called 1, or else of the last."""
    return classes.index("1") if "1" in classes and "ratio" not in scoring else len(classes) - 1


def labels(classes: tuple[str, ...], estimator: Any, scoring: Any) -> np.ndarray:
    """Return the labels that a model saw: text only if it or its scorer might name one."""
    own = fitted_labels(classes)
    described = json.dumps(describe(estimator.get_params()))
    is_named = callable(scoring) or any(json.dumps(name) in described for name in classes)
    is_kept = own.dtype.kind == "i" or (own.dtype.kind == "U" and is_named)
    return own if is_kept else np.arange(len(classes))


def sees_missing(estimator: Any) -> bool:
    """Say whether a user's estimator got cells unfilled, which its class names and tags told."""
    from sklearn.utils import get_tags

    if any(type(part).__name__.endswith("Imputer") for part in parts(estimator)):
        return True
    steps = [step for _, step in getattr(estimator, "steps", [("", estimator)])]
    return all(
        hasattr(step, "__sklearn_tags__") and get_tags(step).input_tags.allow_nan for step in steps
    )


def sees_frame(estimator: Any, table: Table) -> bool:
    """Say whether a user's estimator got a frame with categories, not a one-hot matrix."""
    kinds = [type(part) for part in parts(estimator)]
    if any(kind.__name__ in _READ_FRAMES for kind in kinds):
        return True
    has_own_step = any(
        kind.__name__ == "FunctionTransformer" or not kind.__module__.startswith("sklearn.")
        for kind in kinds[1:]
    )
    return has_own_step and bool(table.is_numeric.all())
