"""Numbers as people write them: either decimal mark, grouped digits, and units."""

import math
import re
from collections.abc import Iterator, Sequence
from itertools import islice

import numpy as np

from fsl_duck.data.raw import Column, RawTable, quoted
from fsl_duck.errors import FslDuckError

OTHER_MARK = {".": ",", ",": "."}
MINUS = "\N{MINUS SIGN}"
SPACERS = " '\N{NO-BREAK SPACE}\N{NARROW NO-BREAK SPACE}\N{RIGHT SINGLE QUOTATION MARK}"
ENOUGH_EVIDENCE = 200


def _grammar(mark: str) -> re.Pattern[str]:
    grouped = rf"[1-9]\d{{0,2}}(?:[{OTHER_MARK[mark]}{SPACERS}]\d{{3}})+"
    digits = rf"(?:{grouped}|\d+)(?:[{mark}]\d*)?|[{mark}]\d+"
    return re.compile(rf"[-+{MINUS}]?(?:(?:{digits})(?:[eE][-+]?\d+)?|[Ii]nf|[Ii]nfinity|∞)")


GRAMMARS = {mark: _grammar(mark) for mark in OTHER_MARK}
TO_PYTHON = {
    mark: str.maketrans({mark: ".", MINUS: "-", "∞": "inf", **dict.fromkeys(other + SPACERS)})
    for mark, other in OTHER_MARK.items()
}
WITH_UNIT = re.compile(r"([$€£¥₹]?)\s*([-+]?[.,]?\d(?:[\d.,]*\d)?)\s*([^\d\s.,][^\d]{0,11})?")


def parse(text: str, mark: str) -> float:
    """Return the number that a cell spells with this decimal mark, or NaN."""
    if GRAMMARS[mark].fullmatch(text):
        return float(text.translate(TO_PYTHON[mark]))
    return math.nan


def shortest(number: float) -> str:
    """Return the shortest numeral that reads back exactly; 1.0 is 1."""
    return repr(number + 0.0).removesuffix(".0")


def is_numeral(text: str) -> bool:
    """Tell whether a cell is a number with either decimal mark."""
    return bool(GRAMMARS["."].fullmatch(text) or GRAMMARS[","].fullmatch(text))


def parse_plain(cells: np.ndarray, mark: str) -> np.ndarray:
    """Convert a column's plain numerals in one step, leaving NaN for `parse` to look at.

    The conversion is Python's own, so a float that was written in full comes back exactly.
    """
    numbers = np.full(cells.size, np.nan)
    # Signs, marks and digits sort between these two characters. Python would read 1_2 as 12.
    plain = (cells >= "+") & (cells < ":") & ~_holds(cells, "_")
    if mark == ",":
        plain &= ~_holds(cells, ".")
        cells = np.strings.replace(cells, ",", ".")
    try:
        with np.errstate(over="ignore"):
            np.copyto(numbers, cells, casting="unsafe", where=plain)
    except ValueError:
        # Ranges, dates and grouped digits also start like numbers.
        numbers[:] = np.nan
    return numbers


def _holds(cells: np.ndarray, character: str) -> np.ndarray:
    return np.strings.find(cells, character) >= 0


def split_unit(texts: Sequence[str]) -> tuple[list[str], str] | None:
    """Return the numerals and their unit, if every text is a number with the same unit."""
    numerals, units = [], set()
    for text in texts:
        match = WITH_UNIT.fullmatch(text)
        if not match:
            return None
        numerals.append(match[2])
        units.add(match[1] + (match[3] or ""))
    return (numerals, units.pop()) if len(units) == 1 and units != {""} else None


def decimal_mark(raw: RawTable, columns: Sequence[Column]) -> str:
    """Return the mark that the cells prove. 1.234 and 1,234 prove nothing, and are not guessed."""
    texts = [column for column in columns if column.is_text]
    points = _count_proofs(texts, ".")
    if points < ENOUGH_EVIDENCE and _count_proofs(texts, ",") > points:
        return ","
    if points:
        return "."

    for mark in sorted(set(OTHER_MARK) - {raw.likely_decimal or ""}):
        for column, row, text in _holding(texts, mark):
            if is_numeral(text):
                raise FslDuckError(
                    f"{quoted(text)} in {raw.place(row)} of {quoted(column.name)} is "
                    f"{parse(text, '.'):g} with --decimal . and {parse(text, ','):g} with "
                    "--decimal , and no other cell settles it. Give one of the two."
                )
    return "."


def _count_proofs(columns: Sequence[Column], mark: str) -> int:
    """Count, until there are enough, the cells that are numbers with this mark only."""
    fits, fits_other = GRAMMARS[mark].fullmatch, GRAMMARS[OTHER_MARK[mark]].fullmatch
    proofs = (text for _, _, text in _holding(columns, mark) if fits(text) and not fits_other(text))
    return len(list(islice(proofs, ENOUGH_EVIDENCE)))


def _holding(columns: Sequence[Column], mark: str) -> Iterator[tuple[Column, int, str]]:
    for column in columns:
        for row in np.flatnonzero(_holds(column.cells, mark)):
            yield column, int(row), column.cells[row]
