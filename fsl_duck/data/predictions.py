"""Writing rows with their predictions."""

import re
from pathlib import Path
from typing import TextIO

import pandas as pd

from fsl_duck.data.numerals import is_numeral
from fsl_duck.errors import FslDuckError
from fsl_duck.text import FORMULA_START

_SEPARATORS = {".csv": ",", ".tsv": "\t"}


def check_format(out: Path) -> None:
    if out.suffix.lower() not in (*_SEPARATORS, ".parquet"):
        raise FslDuckError(f"Cannot write {out}. Give a name that ends in .csv, .tsv or .parquet.")


def write_predictions(rows: pd.DataFrame, out: Path) -> None:
    out.parent.mkdir(parents=True, exist_ok=True)
    if out.suffix.lower() == ".parquet":
        import duckdb

        with duckdb.connect() as db:
            db.from_df(rows).write_parquet(str(out))
    else:
        write_delimited(rows, out, _SEPARATORS[out.suffix.lower()])


def write_delimited(rows: pd.DataFrame, out: Path | TextIO, separator: str = ",") -> None:
    """Write text that a spreadsheet would run as a formula with a quote in front."""
    safe = rows.copy()
    for place, (_, column) in enumerate(rows.items()):
        if column.dtype.kind not in "biufmM":
            safe.isetitem(place, column.map({cell: _as_text(cell) for cell in column.unique()}))
    safe.columns = pd.Index(map(_as_text, rows.columns))
    safe.to_csv(out, sep=separator, index=False, lineterminator="\n")


def _as_text(cell: object) -> object:
    """A signed number is no formula, and neither is a dash alone."""
    if not isinstance(cell, str) or not re.match(FORMULA_START, cell):
        return cell
    return cell if cell == "-" or is_numeral(cell.removesuffix("%")) else "'" + cell
