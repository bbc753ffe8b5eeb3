"""Reading a table of masks and their scores."""

from pathlib import Path

import numpy as np
import pandas as pd
from pandas.api.types import is_numeric_dtype

from fsl_duck.data.files import read_file
from fsl_duck.data.frames import as_pandas, from_frame, is_frame
from fsl_duck.data.kinds import CellReader
from fsl_duck.data.numerals import decimal_mark
from fsl_duck.data.options import ReadOptions
from fsl_duck.data.raw import listed
from fsl_duck.errors import FslDuckError

_COLUMNS = ("mask", "fitness")


def read_scores(source: str | Path | pd.DataFrame) -> list[np.ndarray]:
    """Return the columns `mask` and `fitness` as numbers, NaN where a cell is missing."""
    source = as_pandas(source) if is_frame(source) else source
    if not isinstance(source, pd.DataFrame):
        raw = read_file(Path(source), ReadOptions())
    elif all(name in source and is_numeric_dtype(source[name]) for name in _COLUMNS):
        # Numbers need no reading, so they are not held to the reader's limit on rows.
        return [source[name].to_numpy(float, na_value=np.nan) for name in _COLUMNS]
    else:
        raw = from_frame(source)
    by_name = {column.name.lower(): column for column in raw.columns}
    if not by_name.keys() >= set(_COLUMNS):
        raise FslDuckError(
            f"The table has the columns {listed(list(by_name))}. Name two of them mask and fitness."
        )
    columns = [by_name[name] for name in _COLUMNS]
    reader = CellReader(raw, raw.decimal or decimal_mark(raw, columns), frozenset())
    return [reader.numeric(column).values for column in columns]
