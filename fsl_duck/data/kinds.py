"""Reading one column's cells as numbers or as levels."""

import re
import unicodedata
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import pandas as pd

from fsl_duck.data.missing import ALWAYS_MISSING, ANY_MISSING, USUALLY_MISSING
from fsl_duck.data.numerals import OTHER_MARK, is_numeral, parse, parse_plain, shortest, split_unit
from fsl_duck.data.options import spelled
from fsl_duck.data.raw import TEXT, Column, Declared, RawTable, check_saved, quoted
from fsl_duck.data.table import Levels
from fsl_duck.errors import FslDuckError
from fsl_duck.text import plural

# Up to this many numbers can be codes among words, as in 2, 3, 4, 5more.
MAX_CODES = 10
MIN_WORD_SHARE = 0.2
MAX_UNIT_LEVELS = 5
EXACT_INTEGERS = 2**53
SPREADSHEET_ERROR = re.compile(r"#(DIV/0!|VALUE!|REF!|NAME\?|NUM!|NULL!|SPILL!|CALC!)|#{3,}")


class Coded(NamedTuple):
    """Numbers, or positions in sorted `levels`; NaN where a cell is missing."""

    name: str
    values: np.ndarray
    levels: Levels = None


class Scan(NamedTuple):
    """A column's numbers, and for each other cell a position in `words` (-1 at a number)."""

    numbers: np.ndarray
    codes: np.ndarray
    words: list[str]

    def rows_with(self, words: set[str] | frozenset[str]) -> np.ndarray:
        return np.array([*(word in words for word in self.words), False])[self.codes]


@dataclass
class CellReader:
    """Reads columns with one decimal mark, and remembers the words it took for missing cells."""

    raw: RawTable
    mark: str
    missing: frozenset[str]
    missing_among_numbers: set[str] = field(default_factory=set)
    missing_among_words: set[str] = field(default_factory=set)

    def numeric(self, column: Column) -> Coded:
        """Read a column that has to be numbers; a unit that they all share is dropped."""
        scan = self._scan(column)
        strays = self._strays(scan)
        if strays and (split := split_unit(strays)):
            bare = dict(zip(strays, (parse(text, self.mark) for text in split[0]), strict=True))
            found = np.array([*(bare.get(word, np.nan) for word in scan.words), np.nan])
            scan = scan._replace(numbers=np.fmin(scan.numbers, found[scan.codes]))
            strays = [word for word in strays if np.isnan(bare[word])]
        if strays:
            raise self._stray_error(column, scan, strays)
        return self._numbers(column, scan)

    def nominal(self, column: Column, absent: frozenset[str] = ALWAYS_MISSING) -> Coded:
        """Read a column as levels. Among words, those in `absent` are missing cells."""
        if column.declared is Declared.LABELS:
            return self._levels(column, frozenset({""}))
        if column.declared is not Declared.STRINGS:
            scan = self._scan(column)
            # Long integers that differ can round to the same float.
            exact = not column.is_text or not (np.abs(scan.numbers) >= EXACT_INTEGERS).any()
            if exact and not self._strays(scan) and not np.isnan(scan.numbers).all():
                return as_levels(self._numbers(column, scan))
        return self._levels(column, absent)

    def infer(
        self, column: Column, absent: frozenset[str] = ALWAYS_MISSING | USUALLY_MISSING
    ) -> Coded:
        """Read a column as its format declares it or, failing that, as its cells suggest."""
        if column.declared is Declared.NUMERIC:
            return self.numeric(column)
        if column.declared in (Declared.NOMINAL, Declared.LABELS, Declared.DATES):
            return self.nominal(column, absent)

        scan = self._scan(column)
        strays = self._strays(scan)
        if strays:
            self._check_words(column, scan, strays)
        elif column.declared is Declared.STRINGS:
            self._check_codes(column, scan)
        elif not np.isnan(scan.numbers).all():
            return self._numbers(column, scan)
        return self._levels(column, absent)

    def as_spelled(self, column: Column) -> Coded:
        """Read a column as levels, whatever its cells hold."""
        cells = column.cells.astype(TEXT)
        return self._levels(column._replace(cells=cells), ALWAYS_MISSING)

    def _scan(self, column: Column) -> Scan:
        numbers = parse_plain(column.cells, self.mark) if column.is_text else column.cells.copy()
        codes = np.full(numbers.size, -1)
        words: list[str] = []
        rest = np.isnan(numbers)
        if column.is_text and rest.any():
            codes[rest], distinct = pd.factorize(column.cells[rest].astype(object))
            words = distinct.tolist()
            check_saved(words)
            numbers[rest] = np.array([parse(word, self.mark) for word in words])[codes[rest]]
            codes[~np.isnan(numbers)] = -1
        for word in self.missing:
            numbers[numbers == parse(word, self.mark)] = np.nan
        return Scan(numbers, codes, words)

    def _strays(self, scan: Scan) -> list[str]:
        """Return the words that are neither numbers nor missing cells, in order of appearance."""
        if not scan.words:
            return []
        present = (scan.words[code] for code in np.unique(scan.codes) if code >= 0)
        return [word for word in present if word not in ANY_MISSING and word not in self.missing]

    def _numbers(self, column: Column, scan: Scan) -> Coded:
        infinite = np.isinf(scan.numbers)
        if infinite.any():
            row = int(infinite.argmax())
            signs = sorted({str(number) for number in scan.numbers[infinite]})
            raise FslDuckError(
                f"{quoted(column.name)} is infinite in {self.raw.place(row)}, and no model can "
                f"use that. Mend the cell, read it as missing with {spelled('--missing', signs)}, "
                f"or use {spelled('--drop', [column.name])}."
            )
        self.missing_among_numbers.update(ANY_MISSING.intersection(scan.words))
        return Coded(column.name, scan.numbers)

    def _levels(self, column: Column, absent: frozenset[str]) -> Coded:
        if not column.is_text:
            return Coded(column.name, np.full(column.cells.size, np.nan), ())
        codes, distinct = pd.factorize(column.cells.astype(object))
        # An accented letter has two spellings in Unicode, and systems differ in which they save.
        words = [unicodedata.normalize("NFC", word) for word in distinct]
        self.missing_among_words.update(absent.intersection(words))
        levels = tuple(sorted(set(words) - absent - self.missing))
        positions = {level: position for position, level in enumerate(levels)}
        values = np.array([positions.get(word, np.nan) for word in words], dtype=float)
        return Coded(column.name, values[codes], levels)

    def _check_words(self, column: Column, scan: Scan, strays: list[str]) -> None:
        """Refuse to make levels of a column that is really numbers."""
        errors = [word for word in strays if SPREADSHEET_ERROR.fullmatch(word)]
        if errors:
            raise self._stray_error(column, scan, errors, "a spreadsheet error")

        numbers = scan.numbers[~np.isnan(scan.numbers)]
        n_words = scan.rows_with(set(strays)).sum()
        words_are_common = n_words > max(2, MIN_WORD_SHARE * (n_words + numbers.size))
        few_numbers = np.unique(numbers).size <= MAX_CODES
        codes = words_are_common and not has_fractions(numbers)
        if not (few_numbers and (codes or n_words > numbers.size)) or all(map(is_numeral, strays)):
            raise self._stray_error(column, scan, strays)

        if len(strays) > MAX_UNIT_LEVELS and (split := split_unit(strays)):
            raise FslDuckError(
                f"{quoted(column.name)} holds numbers with the unit {quoted(split[1])}, such as "
                f"{quoted(strays[0])}. {_choice(column)}"
            )

    def _check_codes(self, column: Column, scan: Scan) -> None:
        """Refuse to make levels of strings that look like measurements."""
        numbers = np.unique(scan.numbers[~np.isnan(scan.numbers)])
        has_gaps = bool(ANY_MISSING.intersection(scan.words) - {""})
        if (
            numbers.size > 2 * MAX_CODES
            or has_fractions(numbers)
            or (has_gaps and numbers.size > 2)
        ):
            raise FslDuckError(
                f"{quoted(column.name)} holds numbers stored as text. {_choice(column)}"
            )

    def _stray_error(
        self, column: Column, scan: Scan, strays: list[str], what: str = "not a number"
    ) -> FslDuckError:
        rows = np.flatnonzero(scan.rows_with(set(strays)))
        word = strays[0]
        others = f" ({plural(rows.size, 'such cell')} in all)" if rows.size > 1 else ""
        if is_numeral(word):
            remedy = f"use --decimal {OTHER_MARK[self.mark]} if that is the file's decimal mark"
        else:
            remedy = f"read it as missing with {spelled('--missing', [word])}"
        return FslDuckError(
            f"{quoted(word)} in {self.raw.place(rows[0])} of {quoted(column.name)} is {what}"
            f"{others}. Mend the cell, or {remedy}; or use {spelled('--nominal', [column.name])} "
            f"if the column holds categories, or {spelled('--drop', [column.name])}."
        )


def has_fractions(numbers: np.ndarray) -> bool:
    return bool((numbers != numbers.round()).any())


def as_levels(coded: Coded) -> Coded:
    """Make each distinct number a level, in numeric order; 1 and 1.0 are both called 1."""
    if coded.levels is not None:
        return coded
    present = ~np.isnan(coded.values)
    distinct, positions = np.unique(coded.values[present], return_inverse=True)
    values = coded.values.copy()
    values[present] = positions
    return Coded(coded.name, values, tuple(map(shortest, distinct.tolist())))


def _choice(column: Column) -> str:
    numeric, nominal, drop = (
        spelled(option, [column.name]) for option in ("--numeric", "--nominal", "--drop")
    )
    return f"Use {numeric} for numbers, {nominal} for categories, or {drop}."
