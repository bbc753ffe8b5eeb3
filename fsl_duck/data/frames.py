"""Tables whose columns already have types: data frames and Parquet files."""

import glob
import sys
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import infer_dtype

from fsl_duck.data.kinds import EXACT_INTEGERS
from fsl_duck.data.limits import check_size
from fsl_duck.data.raw import TEXT, Column, Declared, RawTable
from fsl_duck.errors import FslDuckError

NUMBERS = {"integer", "floating", "mixed-integer-float", "decimal", "empty"}
DATES = {"datetime64", "datetime", "date", "time", "timedelta64", "timedelta", "period"}
DECLARED = {"boolean": Declared.LABELS, "string": Declared.STRINGS} | dict.fromkeys(
    DATES, Declared.DATES
)


def is_frame(data: object) -> bool:
    """Tell whether this is a pandas or polars frame. Whoever has the latter imported polars."""
    polars = sys.modules.get("polars")
    kinds = (polars.DataFrame, polars.LazyFrame) if polars else ()
    return isinstance(data, (pd.DataFrame, *kinds))


def as_pandas(frame: Any) -> pd.DataFrame:
    """Return a frame as one of pandas. Polars' own `to_pandas` would need pyarrow."""
    if isinstance(frame, pd.DataFrame):
        return frame
    return pd.DataFrame({column.name: _from_polars(column) for column in frame.lazy().collect()})


def _from_polars(column: Any) -> pd.Series:
    polars = sys.modules["polars"]
    if column.dtype.is_float() or (column.dtype.is_integer() and not column.null_count()):
        return pd.Series(column.to_numpy())
    if column.dtype in (polars.Categorical, polars.Enum):
        return pd.Series(column.to_list(), dtype="category")
    # Integers with gaps stay integers, since long ones would round as floats.
    cells = column.to_list()
    return pd.Series(pd.array(cells) if column.dtype.is_integer() else cells)


def from_frame(frame: pd.DataFrame) -> RawTable:
    """Take a frame's columns by their dtypes. Rows are numbered from 1, whatever the index."""
    check_size(*frame.shape)
    columns = [_column(str(name), series) for name, series in frame.items()]
    return RawTable(columns, np.arange(1, len(frame) + 1), likely_decimal=".")


def read_parquet(path: Path) -> RawTable:
    import duckdb

    try:
        with duckdb.connect() as connection:
            pattern = glob.escape(str(path.resolve()))
            relation = connection.read_parquet(pattern, hive_partitioning=False)
            check_size(*relation.shape)
            frame = relation.df()
    except duckdb.Error as error:
        raise FslDuckError(
            f"This is not a readable Parquet file ({error}). Save it again."
        ) from error
    raw = from_frame(frame)
    # pandas saves an index under such names.
    raw.set_aside = tuple(name for name in frame.columns if name.startswith("__index_level_"))
    return raw


def _column(name: str, series: pd.Series) -> Column:
    is_category = isinstance(series.dtype, pd.CategoricalDtype)
    holds = infer_dtype(series.cat.categories if is_category else series, skipna=True)
    if holds in NUMBERS:
        numbers = series.to_numpy(dtype=np.float64, na_value=np.nan)
        declared = Declared.NOMINAL if is_category else Declared.NOTHING
        # Long integers stay text, so that as groups or levels they stay distinct.
        if holds != "integer" or not (np.abs(numbers) >= EXACT_INTEGERS).any():
            return Column(name, numbers, declared)
    else:
        declared = Declared.LABELS if is_category else DECLARED.get(holds, Declared.NOTHING)
    cells = np.array(list(map(str, series.astype(object))), dtype=TEXT)
    cells[series.isna().to_numpy()] = ""
    return Column(name, cells, declared)
