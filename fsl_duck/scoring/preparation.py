"""What is done to a table's columns before a model sees them, and the frames that result."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from fsl_duck.data.encoding import filled_values, standardize
from fsl_duck.data.table import Table
from fsl_duck.scoring.labels import as_text


@dataclass(frozen=True, eq=False)
class Preparation:
    """Columns are named, so that it holds for any part of a table.

    filled: the columns whose missing cells are filled.
    one_hot: the nominal columns that become a block of zeros and ones.
    dtypes: what the other columns are given as; by default float64 and categories.
    as_array: the model gets an array, not a frame.
    """

    filled: frozenset[str] = frozenset()
    one_hot: frozenset[str] = frozenset()
    dtypes: Mapping[str, Any] = field(default_factory=dict)
    as_array: bool = False
    scale: bool = False
    scales_with_weights: bool = False
    scales_by_row: bool = False

    def values(self, table: Table, train: np.ndarray) -> np.ndarray:
        """Return all the table's cells, filled and scaled as the training rows dictate."""
        values = filled_values(
            table, train, np.array([n in self.filled for n in table.names], bool)
        )
        if self.scale:
            weights = table.weights if self.scales_with_weights else None
            standardize(
                values, table.is_numeric, train, weights, "C" if self.scales_by_row else "F"
            )
        return values

    def is_all_numbers(self, table: Table) -> bool:
        return nominal_names(table) <= self.one_hot

    def frame(
        self, table: Table, values: np.ndarray, missing_level: float = 0.0
    ) -> tuple[pd.DataFrame, np.ndarray]:
        """Return the frame of prepared cells, and the table column that each of its own is from."""
        columns: dict[str, Any] = {}
        sources: list[int] = []
        for place, (name, levels) in enumerate(zip(table.names, table.levels, strict=True)):
            cells, dtype = values[:, place], self.dtypes.get(name)
            if levels is None:
                columns[name] = cells if self.scale else _numbers(cells, dtype)
            elif name in self.one_hot:
                for code in range(len(levels)):
                    label = f"{name}={code}"
                    while label in table.names:
                        label += "="
                    columns[label] = np.where(np.isnan(cells), missing_level, cells == code)
            else:
                columns[name] = _levels(cells, levels, dtype)
            sources += [place] * (len(columns) - len(sources))
        return pd.DataFrame(columns, index=range(len(values))), np.array(sources, dtype=int)


def as_array(frame: pd.DataFrame) -> np.ndarray:
    """Return a row-major copy, of floats where numbers of several kinds would make it objects."""
    array = frame.to_numpy()
    if array.dtype == object and all(map(holds_numbers, frame.dtypes)):
        array = np.where(frame.isna(), np.nan, array).astype(float)
    return np.array(array, order="C")


def nominal_names(table: Table) -> frozenset[str]:
    return frozenset(n for n, levels in zip(table.names, table.levels, strict=True) if levels)


def incomplete_names(table: Table) -> frozenset[str]:
    return frozenset(table.names[i] for i in np.flatnonzero(np.isnan(table.values).any(axis=0)))


def holds_numbers(dtype: Any) -> bool:
    """Say whether a frame's dtype is of numbers or booleans, as categories or not."""
    values = dtype.categories.dtype if isinstance(dtype, pd.CategoricalDtype) else dtype
    return values is not None and values.kind in "biuf"


def usable_dtypes(table: Table, dtypes: Mapping[str, Any]) -> dict[str, Any]:
    """Return those of a frame's dtypes that the table, which may have been told otherwise, fits."""
    usable: dict[str, Any] = {}
    incomplete = incomplete_names(table)
    for name, levels in zip(table.names, table.levels, strict=True):
        if levels == ("False", "True") and name not in dtypes and name not in incomplete:
            # As pandas reads them from a file, and as they were before a frame was stored.
            usable[name] = np.dtype(bool)
        if name not in dtypes or (dtype := pd.api.types.pandas_dtype(dtypes[name])) == np.float64:
            continue
        if levels is None:
            fits = pd.api.types.is_numeric_dtype(dtype)
        elif isinstance(dtype, pd.CategoricalDtype):
            fits = set(levels) <= set(map(as_text, dtype.categories))
        elif pd.api.types.is_bool_dtype(dtype):
            fits = set(levels) <= {"False", "True"}
        else:
            fits = pd.api.types.is_string_dtype(dtype) or dtype.kind in "mM"
        if fits:
            usable[name] = dtype
    return usable


def level_values(levels: tuple[str, ...], dtype: Any) -> list[Any]:
    """Return what each level was in the user's frame."""
    categories = getattr(dtype, "categories", None)
    if categories is not None:
        by_text = {as_text(category): category for category in categories}
        return [by_text[level] for level in levels]
    if dtype is not None and pd.api.types.is_bool_dtype(dtype):
        return [level == "True" for level in levels]
    return list(levels)


def _numbers(cells: np.ndarray, dtype: Any) -> Any:
    if dtype is None:
        return cells
    # A median may have brought a fraction into a column of integers.
    is_whole = (cells[~np.isnan(cells)] % 1 == 0).all()
    return pd.Series(cells).astype(dtype) if is_whole or dtype.kind == "f" else cells


def _levels(cells: np.ndarray, levels: tuple[str, ...], dtype: Any) -> pd.Series:
    codes = np.nan_to_num(cells, nan=-1).astype(int)
    column = pd.Series(pd.Categorical.from_codes(codes, level_values(levels, dtype)))
    return column if dtype is None else column.astype(object).astype(dtype)
