"""Text files whose cells are set apart by a separator."""

import csv
import re
from collections.abc import Iterator
from itertools import islice

from fsl_duck.data.layout import lay_out
from fsl_duck.data.options import ReadOptions
from fsl_duck.data.orange import has_orange_header, lay_out_orange
from fsl_duck.data.raw import RawTable, gather, split_lines
from fsl_duck.errors import FslDuckError

SEPARATORS = {",": "commas", ";": "semicolons", "\t": "tabs", "|": "bars", " ": "spaces"}
# Where numbers are aligned with runs of spaces, a tab is one more space.
ALIGNED = re.compile(r"[^\t]*\d  +[-+.]?\d")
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


def _dialect(text: str, options: ReadOptions) -> tuple[str, str, str | None]:
    """Return the separator, the quote and the escape character, if there is one."""
    from clevercsv import Detector

    sample = ""
    lines = filter(str.strip, islice(split_lines(text), options.skip_rows, None))
    for line in islice(lines, SAMPLE_LINES):
        sample += line
        if len(sample) > max(SAMPLE_CHARACTERS, len(line)):
            break
    if not sample:
        raise FslDuckError("The table has no data rows. Check the file, and --skip-rows if given.")

    found = Detector().detect(sample, delimiters=options.separator or SEPARATORS)
    separator = options.separator or (found and found.delimiter)
    if not options.labelled and sample.partition("\n")[0].strip('" ') == options.target:
        # New rows may have one column.
        separator = "\t"
    elif separator == "\t" and not options.separator and ALIGNED.match(sample.splitlines()[-1]):
        separator = " "
    if not separator:
        raise FslDuckError(
            "No separator was found, and a table needs a target and at least one feature. "
            "Name the character between cells with --separator."
        )
    # Quotes may first be needed below the sample.
    quote = "'" if found and found.quotechar == "'" else '"'
    return separator, quote, "\\" if found and found.escapechar == "\\" else None


def _rows(
    text: str, separator: str, quote: str, escape: str | None, skipped: int
) -> Iterator[list[str]]:
    """Yield every row; a skipped one comes empty, which keeps the numbers of the others."""
    lines = split_lines(text)
    yield from ([] for _ in islice(lines, skipped))
    reader = csv.reader(
        (line.strip().replace("\t", " ") for line in lines) if separator == " " else lines,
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
