"""Finding the table in a grid of text: titles, the header, and notes below the data."""

import re

import numpy as np

from fsl_duck.data.header import is_header, is_word, words_over_numbers
from fsl_duck.data.options import ReadOptions
from fsl_duck.data.raw import TEXT, Column, Grid, RawTable, quoted
from fsl_duck.errors import FslDuckError
from fsl_duck.text import plural

MAX_TITLE_ROWS = 200
SUMMARY = re.compile(r"((grand|sub) ?)?(totals?|sum|average|mean):?", re.IGNORECASE)


def lay_out(grid: Grid, options: ReadOptions) -> RawTable:
    """Return the named columns of a grid, with a note on each row that is not data."""
    filled = grid.cells.astype(bool)
    whole, is_filled = grid, filled.any(axis=1)
    used = is_filled & (grid.numbers > (options.skip_rows or 0))
    if used.sum() < 2:
        raise FslDuckError("The table has no data rows. Check the file, and --skip-rows if given.")
    grid, filled = grid.take(_as_slice(used)), filled[used]

    counts = filled.sum(axis=1)
    start = _count_titles(grid, counts, options) if options.skip_rows is None else 0
    end = _end_of_data(grid, counts, start, options)
    titles = grid.take(slice(start))
    notes = [_skip_note(titles, "above"), _skip_note(grid.take(slice(end, None)), "below")]
    table = grid.take(slice(start, end))
    if not options.labelled and not options.transpose:
        last = table.numbers[-1] if end < len(counts) else whole.numbers[-1]
        inside = (whole.numbers >= table.numbers[0]) & (whole.numbers <= last)
        table = whole.take(inside & (is_filled | (whole.widths == table.widths[-1])))
    table = _squared(table)

    if options.transpose:
        across = np.arange(1, table.cells.shape[1] + 1)
        table = Grid(table.cells.T, across, np.full(across.size, len(table.cells)))
    row_word = "column" if options.transpose else "row"

    if _has_header(table, options):
        names = [" ".join(name.splitlines()) for name in table.cells[0].tolist()]
        body = _below_header(table, options, row_word, notes)
    else:
        if options.header is None:
            _check_no_header_among(titles, table)
            notes.append("There is no header, so the columns are called #1, #2 and so on.")
        names, body = [""] * table.cells.shape[1], table
    columns = [Column(name, cells) for name, cells in zip(names, body.cells.T, strict=True)]
    return RawTable(columns, body.numbers, row_word, notes=[note for note in notes if note])


def check_widths(grid: Grid, width: int) -> None:
    """Refuse a row with too few or too many cells, since they may be in the wrong columns."""
    ragged = np.flatnonzero(grid.widths != width)
    if ragged.size:
        row = ragged[0]
        raise FslDuckError(
            f"Row {grid.numbers[row]} has {plural(grid.widths[row], 'cell')} where the table "
            f"has {width}. Mend that row, or check --separator and --skip-rows."
        )


def _as_slice(chosen: np.ndarray) -> np.ndarray | slice:
    """Return a choice of rows as a slice where it has no gaps, which spares a copy."""
    rows = np.flatnonzero(chosen)
    if rows.size and rows[-1] - rows[0] + 1 == rows.size:
        return slice(rows[0], rows[-1] + 1)
    return rows


def _first_text(row: np.ndarray) -> str:
    return next(filter(None, row))


def _count_titles(grid: Grid, counts: np.ndarray, options: ReadOptions) -> int:
    """Return how many rows stand above the header, or above the data if there is none."""
    typical = np.median(counts)
    width = np.median(grid.widths)
    start = 0
    while start < min(MAX_TITLE_ROWS, len(counts) - 2):
        text = _first_text(grid.cells[start])
        narrow = grid.widths[start] != width
        is_comment = text.startswith("#") and narrow
        is_title = counts[start] <= typical / 2 and (narrow or is_word(text))
        if not (is_comment or is_title or _tops_a_fuller_header(grid, counts, start, options)):
            break
        start += 1
    return start


def _tops_a_fuller_header(grid: Grid, counts: np.ndarray, row: int, options: ReadOptions) -> bool:
    """Tell whether a row, such as one of group names, is outdone by a header soon after it."""
    if options.transpose:
        return False
    for below in range(row + 1, min(row + 10, len(counts) - 2)):
        if counts[below] > counts[row]:
            is_full = counts[below] == counts[below:].max()
            return is_full and words_over_numbers(grid.cells[below:], options)
    return False


def _end_of_data(grid: Grid, counts: np.ndarray, start: int, options: ReadOptions) -> int:
    """Return where footnotes and rows of totals begin."""
    typical = np.median(counts)
    end = len(counts)
    while end > max(start + 2, len(counts) - MAX_TITLE_ROWS):
        text = _first_text(grid.cells[end - 1])
        is_footnote = counts[end - 1] == 1 and typical > 1 and is_word(text)
        if not options.labelled and grid.widths[end - 1] == grid.widths[start]:
            # Without a label to go by, only an empty row above it sets a note apart from data.
            is_footnote &= grid.numbers[end - 1] > grid.numbers[end - 2] + 1
        if not (is_footnote or SUMMARY.fullmatch(text)):
            break
        column = grid.cells[end - 1].tolist().index(text)
        if (grid.cells[start : end - 1, column] == text).any():
            break
        end -= 1
    return end


def _skip_note(rows: Grid, where: str) -> str:
    if not len(rows.cells):
        return ""
    return (
        f"Skipped {plural(len(rows.cells), 'row')} {where} the table, "
        f"starting with {quoted(_first_text(rows.cells[0]))} in row {rows.numbers[0]}."
    )


def _squared(grid: Grid) -> Grid:
    """Return the grid with rows of one width and no empty columns at its right."""
    width = int(np.bincount(grid.widths[1:]).argmax())
    check_widths(grid.take(slice(1, None)), width)
    cells = grid.cells
    while width > 1 and not cells[:, width - 1].astype(bool).any():
        width -= 1

    first = cells[0].tolist()
    if grid.widths[0] == width - 1 and _could_be_row_names(cells[1:, 0].tolist()):
        # R writes no header cell above its row names.
        cells[0, :width] = np.array(["", *first[: width - 1]], dtype=TEXT)
    elif grid.widths[0] < width or any(first[width:]):
        check_widths(grid.take(slice(1)), width)
    return grid._replace(cells=cells[:, :width])


def _could_be_row_names(cells: list[str]) -> bool:
    return len(set(cells)) == len(cells) and all(cell.isdigit() or is_word(cell) for cell in cells)


def _has_header(table: Grid, options: ReadOptions) -> bool:
    if options.header is not None:
        return options.header
    verdict = is_header(table.cells, options)
    if verdict is None:
        raise FslDuckError(
            f"The table's first {'column' if options.transpose else 'row'}, which starts with "
            f"{quoted(_first_text(table.cells[0]))}, could be names or data. "
            "Say which with --header or --no-header."
        )
    return verdict


def _below_header(table: Grid, options: ReadOptions, row_word: str, notes: list[str]) -> Grid:
    """Return the data rows, without the copies of the header that joining files leaves."""
    header, body = table.cells[0], table.take(slice(1, None))
    suspects = np.flatnonzero(body.cells[:, -1] == header[-1])
    repeats = suspects[(body.cells[suspects] == header).all(axis=1)]
    if repeats.size and any(map(is_word, header)):
        notes.append(f"Skipped {plural(repeats.size, row_word)} repeating the header.")
        body = body.take(np.delete(np.arange(len(body.cells)), repeats))
    if len(body.cells) > 2 and words_over_numbers(body.cells, options, at_least=2):
        raise FslDuckError(
            f"{row_word.capitalize()} {body.numbers[0]}, which starts with "
            f"{quoted(_first_text(body.cells[0]))}, has words above columns of numbers, like a "
            f"second header. Remove it, or use --skip-rows {body.numbers[0] - 1} if it holds the "
            "names, or --missing if those words stand for missing cells."
        )
    return body


def _check_no_header_among(titles: Grid, table: Grid) -> None:
    """Refuse to pass over what may be a header that does not fit its rows."""
    if len(titles.cells) and np.count_nonzero(titles.cells[-1]) > 1:
        raise FslDuckError(
            f"Row {titles.numbers[-1]} has {np.count_nonzero(titles.cells[-1])} filled cells "
            f"where the table has {table.cells.shape[1]} columns. Use --skip-rows "
            f"{titles.numbers[-1]} if it is a title, or --skip-rows {titles.numbers[-1] - 1} if "
            "it belongs to the table; otherwise check --separator."
        )
