"""What a user's pipeline does for itself, and how it is cut down to a subset's columns."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from fsl_duck.data.table import Table
from fsl_duck.scoring.models import parts

_READ_FRAMES = {"ColumnTransformer", "OneHotEncoder", "OrdinalEncoder", "TargetEncoder"}


def handles_missing(estimator: Any) -> bool:
    """Say whether the estimator imputes, or takes missing cells as they are."""
    from sklearn.utils import get_tags

    if any(type(part).__name__.endswith("Imputer") for part in parts(estimator)):
        return True
    steps = [step for _, step in getattr(estimator, "steps", [("", estimator)])]
    return all(
        hasattr(step, "__sklearn_tags__") and get_tags(step).input_tags.allow_nan for step in steps
    )


def wants_frame(estimator: Any, table: Table) -> bool:
    """Say whether the estimator picks columns or encodes levels, and so needs names and text."""
    kinds = [type(part) for part in parts(estimator)]
    if any(kind.__name__ in _READ_FRAMES for kind in kinds):
        return True
    has_own_step = any(
        kind.__name__ == "FunctionTransformer" or not kind.__module__.startswith("sklearn.")
        for kind in kinds[1:]
    )
    return has_own_step and bool(table.is_numeric.all())


def restrict(estimator: Any, names: Sequence[str], present: Sequence[str]) -> bool:
    """Strike absent columns from every ColumnTransformer. Return whether any input is left."""
    head = estimator
    while hasattr(head, "steps") or hasattr(head, "estimator"):
        head = head.steps[0][1] if hasattr(head, "steps") else head.estimator
    absent = set(names) - set(present)
    for part in parts(estimator):
        if type(part).__name__ == "ColumnTransformer":
            part.transformers = [
                (label, step, _without(_named(columns, names) if part is head else columns, absent))
                for label, step, columns in part.transformers
            ]
    if type(head).__name__ != "ColumnTransformer" or head.remainder != "drop":
        return True
    return any(step != "drop" and columns != [] for _, step, columns in head.transformers)


def _named(columns: Any, names: Sequence[str]) -> Any:
    """Turn positions in the whole table, which a subset would shift, into names."""
    import pandas as pd

    if callable(columns) or isinstance(columns, str):
        return columns
    lookup = pd.Series(names, index=names)
    if isinstance(columns, slice):
        by_name = isinstance(columns.start, str) or isinstance(columns.stop, str)
        return list((lookup.loc if by_name else lookup.iloc)[columns])
    if np.asarray(columns).dtype.kind in "iub":
        return np.asarray(names, dtype=object)[np.asarray(columns), ...].tolist()
    return list(columns)


def _without(columns: Any, absent: set[str]) -> Any:
    if isinstance(columns, str):
        return [] if columns in absent else columns
    if isinstance(columns, list | tuple):
        return [column for column in columns if column not in absent]
    return columns
