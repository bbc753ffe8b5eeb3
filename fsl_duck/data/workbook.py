"""Excel workbooks, xlsx and xls."""

import io
import warnings
import zipfile
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import islice
from typing import Any, NamedTuple

import numpy as np

from fsl_duck.data.layout import lay_out
from fsl_duck.data.limits import check_bytes
from fsl_duck.data.numerals import shortest
from fsl_duck.data.options import ReadOptions
from fsl_duck.data.raw import UNSAVED, Grid, RawTable, check_saved, gather, listed, quoted
from fsl_duck.errors import FslDuckError, unknown

PEEK_ROWS = 300


class Sheet(NamedTuple):
    is_visible: bool
    rows: Callable[[], Iterator[Iterable[object]]]


def read_workbook(content: bytes, suffix: str, options: ReadOptions) -> RawTable:
    """Read the saved values of one sheet; formulas are not evaluated."""
    try:
        with warnings.catch_warnings():
            # openpyxl warns of every style and extension that it would lose on saving.
            warnings.filterwarnings("ignore", category=UserWarning, module="openpyxl")
            sheets = _xls_sheets(content) if suffix == ".xls" else _xlsx_sheets(content)
            title = _only_table(sheets, options) if options.sheet is None else options.sheet
            if title not in sheets:
                raise unknown("sheet", title, sheets)
            grid = gather(_texts(sheets[title], options))
    except (FslDuckError, MemoryError):
        raise
    except Exception as error:
        # A damaged file can make either library raise nearly anything.
        raise FslDuckError(
            f"This is not a readable {suffix[1:]} workbook ({error}). Save it again as xlsx or "
            "CSV, without a password."
        ) from error

    # A sheet has no ragged rows and no end, and its table may start in any column.
    filled = grid.cells.astype(bool)
    n_rows = np.flatnonzero(filled.any(axis=1)).max(initial=-1) + 1
    cells = grid.cells[:n_rows, filled.any(axis=0).argmax() :]
    raw = lay_out(Grid(cells, grid.numbers[:n_rows], np.full(n_rows, cells.shape[1])), options)
    check_saved(column.name for column in raw.columns)
    raw.likely_decimal = None if options.labelled else "."
    if options.sheet is None and len(sheets) > 1:
        raw.notes.insert(0, f"Read the sheet {quoted(title)}; --sheet chooses another.")
    return raw


def _xlsx_sheets(content: bytes) -> dict[str, Sheet]:
    from openpyxl import load_workbook
    from openpyxl.cell.read_only import EMPTY_CELL

    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        check_bytes(sum(member.file_size for member in archive.infolist()))

    def cells(title: str, data_only: bool) -> Iterator[Any]:
        sheet = books[data_only][title]
        # Some programs record a wrong size, which would cut the table short.
        sheet.reset_dimensions()
        return sheet.iter_rows()

    def rows(title: str) -> Iterator[list[object]]:
        # Only a second reading tells an unsaved formula from a blank, so it runs only to a blank.
        formulas = enumerate(cells(title, data_only=False))
        for number, row in enumerate(cells(title, data_only=True)):
            values = [cell.value for cell in row]
            if any(c is not EMPTY_CELL and c.value is None and c.data_type == "n" for c in row):
                typed = next(typed for at, typed in formulas if at == number)
                for at, cell in enumerate(typed):
                    if cell.data_type == "f" and row[at].data_type == "n" and values[at] is None:
                        values[at] = UNSAVED + cell.coordinate
            yield values

    books = {
        data_only: load_workbook(io.BytesIO(content), read_only=True, data_only=data_only)
        for data_only in (True, False)
    }
    return {
        sheet.title: Sheet(sheet.sheet_state == "visible", partial(rows, sheet.title))
        for sheet in books[True].worksheets
    }


def _xls_sheets(content: bytes) -> dict[str, Sheet]:
    import xlrd

    book = xlrd.open_workbook(file_contents=content, logfile=io.StringIO())
    meanings: dict[int, Callable[[Any], object]] = {
        xlrd.XL_CELL_DATE: partial(xlrd.xldate_as_datetime, datemode=book.datemode),
        xlrd.XL_CELL_BOOLEAN: bool,
        xlrd.XL_CELL_ERROR: xlrd.error_text_from_code.get,
    }

    def rows(sheet: Any) -> Iterator[list[object]]:
        for row in sheet.get_rows():
            yield [meanings[c.ctype](c.value) if c.ctype in meanings else c.value for c in row]

    return {sheet.name: Sheet(not sheet.visibility, partial(rows, sheet)) for sheet in book}


def _only_table(sheets: dict[str, Sheet], options: ReadOptions) -> str:
    def shows_a_table(sheet: Sheet) -> bool:
        rows = islice(_texts(sheet, options), PEEK_ROWS)
        return (
            sheet.is_visible and sum(sum(map(bool, row)) > 1 for row in rows) > options.labelled + 1
        )

    tables = [title for title, sheet in sheets.items() if shows_a_table(sheet)]
    if len(tables) > 1:
        raise FslDuckError(f"Several sheets hold a table: {listed(tables)}. Choose with --sheet.")
    if not tables and len(sheets) != 1:
        raise FslDuckError(f"No visible sheet holds a table. Try --sheet: {listed([*sheets])}.")
    return (tables or [*sheets])[0]


def _texts(sheet: Sheet, options: ReadOptions) -> Iterator[list[str]]:
    for values in sheet.rows():
        row = [_text(value, options) for value in values]
        while row and not row[-1]:
            row.pop()
        yield row


def _text(value: object, options: ReadOptions) -> str:
    if not isinstance(value, float):
        return "" if value is None else str(value)
    spelling = shortest(value)
    # A fourth decimal shows that the mark in 1.234 does not group thousands. New rows are
    # written out again, so they stay as they are.
    if options.labelled and spelling[-4:-3] == "." and "e" not in spelling:
        spelling += "0"
    return spelling.replace(".", options.decimal or ".")
