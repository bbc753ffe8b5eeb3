"""Excel workbooks."""

import io
import warnings
import zipfile
import zlib
from collections.abc import Iterator
from itertools import islice
from typing import Any

import numpy as np

from fsl_duck.data.layout import lay_out
from fsl_duck.data.limits import check_bytes
from fsl_duck.data.options import ReadOptions
from fsl_duck.data.raw import Grid, RawTable, gather, listed, quoted
from fsl_duck.errors import FslDuckError, unknown

PEEK_ROWS = 300


def read_workbook(content: bytes, options: ReadOptions) -> RawTable:
    """Read the saved values of one sheet; formulas are not evaluated."""
    mark = options.decimal or "."
    try:
        grid, notes = _read_sheet(content, options.sheet, mark)
    except FslDuckError:
        raise
    except (zipfile.BadZipFile, zlib.error, KeyError, OSError, SyntaxError, ValueError) as error:
        raise FslDuckError(
            f"This is not a readable xlsx workbook ({error}). Save it again as xlsx or CSV, "
            "without a password."
        ) from error

    # A sheet has no ragged rows, and its table may start in any column.
    cells = grid.cells[:, grid.cells.astype(bool).any(axis=0).argmax() :]
    raw = lay_out(Grid(cells, grid.numbers, np.full(len(cells), cells.shape[1])), options)
    raw.notes[:0] = notes
    return raw


def _read_sheet(content: bytes, wanted: str | None, mark: str) -> tuple[Grid, list[str]]:
    from openpyxl import load_workbook

    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        check_bytes(sum(member.file_size for member in archive.infolist()))
    with warnings.catch_warnings():
        # openpyxl warns of every style and extension that it would lose on saving.
        warnings.filterwarnings("ignore", category=UserWarning, module="openpyxl")
        book = load_workbook(io.BytesIO(content), read_only=True, data_only=True)
        sheets = {sheet.title: sheet for sheet in book.worksheets}
        title = _only_table(sheets) if wanted is None else wanted
        if title not in sheets:
            raise unknown("sheet", title, sheets)
        chose = wanted is None and len(sheets) > 1
        notes = [f"Read the sheet {quoted(title)}; --sheet chooses another."] if chose else []
        return gather(_rows(sheets[title], mark)), notes


def _only_table(sheets: dict[str, Any]) -> str:
    tables = [title for title, sheet in sheets.items() if _shows_a_table(sheet)]
    if len(tables) > 1:
        raise FslDuckError(f"Several sheets hold a table: {listed(tables)}. Choose with --sheet.")
    if not tables and len(sheets) != 1:
        raise FslDuckError(f"No visible sheet holds a table. Try --sheet: {listed([*sheets])}.")
    return (tables or [*sheets])[0]


def _shows_a_table(sheet: Any) -> bool:
    wide_rows = sum(sum(map(bool, row)) > 1 for row in islice(_rows(sheet, "."), PEEK_ROWS))
    return sheet.sheet_state == "visible" and wide_rows > 2


def _rows(sheet: Any, mark: str) -> Iterator[list[str]]:
    # Some programs record a wrong size, which would cut the table short.
    sheet.reset_dimensions()
    for values in sheet.iter_rows(values_only=True):
        row = [_text(value, mark) for value in values]
        while row and not row[-1]:
            row.pop()
        yield row


def _text(value: object, mark: str) -> str:
    if isinstance(value, float):
        # A fourth decimal shows that the mark in 1.234 does not group thousands.
        spelling = repr(value)
        doubtful = spelling[-4:-3] == "." and "e" not in spelling
        return (spelling + "0" if doubtful else spelling).replace(".", mark)
    return "" if value is None else str(value)
