"""Reading a table of masks and their scores."""

from pathlib import Path

import numpy as np
import pandas as pd

from fsl_duck.data.files import read_file
from fsl_duck.data.frames import from_frame
from fsl_duck.data.kinds import CellReader
from fsl_duck.data.numerals import decimal_mark
from fsl_duck.data.options import ReadOptions
from fsl_duck.data.raw import listed
from fsl_duck.errors import FslDuckError

_COLUMNS = ("mask", "fitness")


def read_scores(source: str | Path | pd.DataFrame) -> list[np.ndarray]:
    """Return the columns `mask` and `fitness` as numbers, NaN where a cell is missing."""
    is_frame = isinstance(source, pd.DataFrame)
    raw = from_frame(source) if is_frame else read_file(Path(source), ReadOptions())
    by_name = {column.name.lower(): column for column in raw.columns}
    if not by_name.keys() >= set(_COLUMNS):
        raise FslDuckError(
            f"The table has the columns {listed(list(by_name))}. Name two of them mask and fitness."
        )
    columns = [by_name[name] for name in _COLUMNS]
    reader = CellReader(raw, raw.decimal or decimal_mark(raw, columns), frozenset())
    return [reader.numeric(column).values for column in columns]
