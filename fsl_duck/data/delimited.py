"""Text files whose cells are set apart by a separator."""

import csv
import io
import re
from collections.abc import Iterator
from itertools import islice

from fsl_duck.data.layout import lay_out
from fsl_duck.data.options import ReadOptions
from fsl_duck.data.orange import has_orange_header, lay_out_orange
from fsl_duck.data.raw import RawTable, gather
from fsl_duck.errors import FslDuckError

SEPARATORS = {",": "commas", ";": "semicolons", "\t": "tabs", "|": "bars", " ": "spaces"}
# A comma between digits may be a decimal comma.
SURE_SEPARATOR = r"[;\t|]|\D,|,\D"
SAMPLE_LINES = 100
SAMPLE_CHARACTERS = 50_000


def read_delimited(text: str, suffix: str, options: ReadOptions) -> RawTable:
    separator, quote, escape = _dialect(text, options)
    grid = gather(_rows(text, separator, quote, escape, options.skip_rows or 0))
    if suffix == ".tab" and has_orange_header(grid):
        return lay_out_orange(grid)

    raw = lay_out(grid, options)
    if separator == ",":
        raw.likely_decimal = "."
    elif options.separator is None:
        raw.notes.insert(0, f"Cells are separated by {SEPARATORS[separator]}.")
    return raw


def _lines(text: str) -> Iterator[str]:
    """Split at the line ends of any system, and at nothing else."""
    return io.TextIOWrapper(io.BytesIO(text.encode()), encoding="utf-8")


def _dialect(text: str, options: ReadOptions) -> tuple[str, str, str | None]:
    """Return the separator, the quote and the escape character, if there is one."""
    from clevercsv import Detector

    skipped = options.skip_rows or 0
    sample = ""
    for line in islice(filter(str.strip, islice(_lines(text), skipped, None)), SAMPLE_LINES):
        sample += line
        if len(sample) > max(SAMPLE_CHARACTERS, len(line)):
            break
    if not sample:
        raise FslDuckError("The table has no data rows. Check the file, and --skip-rows if given.")

    candidates = [options.separator] if options.separator else _candidates(sample)
    found = Detector().detect(sample, delimiters=candidates) if candidates else None
    separator = candidates[0] if len(candidates) == 1 else found and found.delimiter
    if not separator:
        raise FslDuckError(
            "No separator was found, and a table needs a target and at least one feature. "
            "Name the character between cells with --separator."
        )
    # Quotes may first be needed below the sample.
    quote = "'" if found and found.quotechar == "'" else '"'
    return separator, quote, "\\" if found and found.escapechar == "\\" else None


def _candidates(sample: str) -> list[str]:
    """Return the separators on most lines. Spaces are part of the cells if another is there."""
    lines = sample.removesuffix("\n").split("\n")

    def on_most_lines(pattern: str) -> bool:
        return 2 * sum(bool(re.search(pattern, line)) for line in lines) >= len(lines)

    spaces_are_text = on_most_lines(SURE_SEPARATOR)
    present = [separator for separator in SEPARATORS if on_most_lines(re.escape(separator))]
    return [separator for separator in present if separator != " " or not spaces_are_text]


def _rows(
    text: str, separator: str, quote: str, escape: str | None, skipped: int
) -> Iterator[list[str]]:
    """Yield every row; a skipped one comes empty, which keeps the numbers of the others."""
    lines = _lines(text)
    yield from ([] for _ in islice(lines, skipped))
    reader = csv.reader(
        map(str.strip, lines) if separator == " " else lines,
        delimiter=separator,
        quotechar=quote,
        escapechar=escape,
        skipinitialspace=True,
        strict=True,
    )
    last_whole = 0
    try:
        for row in reader:
            last_whole = reader.line_num
            yield row
    except csv.Error as error:
        raise FslDuckError(
            f"Line {skipped + last_whole + 1} has a quote that does not close at the end of its "
            f"cell ({error}). Mend that line, or pass a title with --skip-rows."
        ) from error
