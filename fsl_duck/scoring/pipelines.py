"""Cutting a user's estimator down to a subset, where its parameters name columns."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from fsl_duck.scoring.models import parts

# By package, the parameter that lists the columns to treat. The others pass as they are.
_COLUMN_LISTS = {
    "sklearn": "categorical_features",
    "category_encoders": "cols",
    "feature_engine": "variables",
}


def picks_columns(estimator: Any) -> bool:
    """Say whether an estimator treats columns differently by their names or positions."""
    return any(_is_column_transformer(part) or _column_list(part) for part in parts(estimator))


def restrict(estimator: Any, names: Sequence[str], present: Sequence[str], x: pd.DataFrame) -> bool:
    """Strike from every list those `names` that are not present. Say whether input is left."""
    head = estimator
    while hasattr(head, "steps") or getattr(head, "estimator", None) is not None:
        head = head.steps[0][1] if hasattr(head, "steps") else head.estimator
    absent = set(names) - set(present)

    def left(part: Any, columns: Any) -> Any:
        return _without(_named(columns, names) if part is head else columns, absent)

    idle = []
    for part in parts(estimator):
        if _is_column_transformer(part):
            part.transformers = [
                (label, step, left(part, columns)) for label, step, columns in part.transformers
            ]
        elif parameter := _column_list(part):
            columns = left(part, getattr(part, parameter))
            setattr(part, parameter, columns or None)
            idle += [] if columns or hasattr(part, "predict") else [part]
        elif _finds_no_column(part, x):
            idle.append(part)
    for part in parts(estimator) if idle else ():
        if hasattr(part, "steps"):
            part.steps = [(n, "passthrough" if step in idle else step) for n, step in part.steps]
    if not _is_column_transformer(head) or head.remainder != "drop":
        return True
    return any(
        step != "drop" and np.size(columns(x) if callable(columns) else columns)
        for _, step, columns in head.transformers
    )


def _is_column_transformer(part: Any) -> bool:
    return type(part).__name__ == "ColumnTransformer"


def _column_list(part: Any) -> str | None:
    """Return the name of the parameter that lists columns, if one does."""
    parameter = _COLUMN_LISTS.get(type(part).__module__.partition(".")[0], "")
    columns = getattr(part, parameter, None)
    return None if columns is None or str(columns) == "from_dtype" else parameter


def _finds_no_column(part: Any, x: pd.DataFrame) -> bool:
    """Say whether a step of feature-engine would refuse a frame that has nothing for it to do."""
    if not type(part).__module__.startswith("feature_engine.") or not hasattr(part, "variables"):
        return False
    is_number = [pd.api.types.is_numeric_dtype(dtype) for dtype in x.dtypes]
    if hasattr(part, "ignore_format"):
        return not part.ignore_format and all(is_number)
    return type(part).__name__ in ("MeanMedianImputer", "ArbitraryNumberImputer") and not any(
        is_number
    )


def _named(columns: Any, names: Sequence[str]) -> Any:
    """Turn positions in the whole table, which a subset would shift, into names."""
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
