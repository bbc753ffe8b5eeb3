"""Cutting a user's estimator down to a subset, where its parameters name columns."""

from collections.abc import Iterator, Sequence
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

    idle = list(_without_work(estimator, x)) if hasattr(estimator, "steps") else []
    for part in parts(estimator):
        if _is_column_transformer(part):
            part.transformers = [
                (label, step, left(part, columns)) for label, step, columns in part.transformers
            ]
        elif parameter := _column_list(part):
            columns = left(part, getattr(part, parameter))
            is_empty = not callable(columns) and np.size(columns) == 0
            setattr(part, parameter, None if is_empty else columns)
            idle += [part] if is_empty and not hasattr(part, "predict") else []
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


def _without_work(estimator: Any, x: pd.DataFrame) -> Iterator[Any]:
    """Yield the leading steps of feature-engine that would refuse `x` for lack of their columns."""
    is_number = [pd.api.types.is_numeric_dtype(dtype) for dtype in x.dtypes]
    has_numbers, has_levels = any(is_number), not all(is_number)
    for _, step in estimator.steps:
        module, takes_levels = type(step).__module__, hasattr(step, "ignore_format")
        is_known = module.startswith(("feature_engine.encoding", "feature_engine.imputation"))
        # What columns other steps leave behind is not known before they are fitted.
        if not is_known or getattr(step, "ignore_format", False):
            return
        takes_numbers = type(step).__name__.startswith(("MeanMedian", "Arbitrary", "EndTail"))
        if (takes_levels and not has_levels) or (takes_numbers and not has_numbers):
            yield step
        has_numbers |= has_levels and module.startswith("feature_engine.encoding")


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
