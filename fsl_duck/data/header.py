"""Telling a row of names from a row of data."""

from collections import Counter
from enum import Enum, auto
from itertools import pairwise

import numpy as np

from fsl_duck.data.missing import ANY_MISSING
from fsl_duck.data.numerals import is_numeral, parse
from fsl_duck.data.options import ReadOptions

SAMPLE_ROWS = 200
SAMPLE_COLUMNS = 60


class Sign(Enum):
    """How the top cell of a column compares with those below it."""

    WORD_OVER_NUMBERS = auto()
    NUMBER_OVER_NUMBERS = auto()
    NEW_WORD = auto()
    REPEATED_WORD = auto()
    NONE = auto()


def is_word(text: str) -> bool:
    return text not in ANY_MISSING and not is_numeral(text)


def is_header(cells: np.ndarray, options: ReadOptions) -> bool | None:
    """Tell whether the first row holds names; None where the signs disagree."""
    first = cells[0].tolist()
    if options.target in first and is_word(str(options.target)):
        return True
    signs = _signs(cells, options)
    words, numbers = signs[Sign.WORD_OVER_NUMBERS], signs[Sign.NUMBER_OVER_NUMBERS]
    for_names = words + signs[Sign.NEW_WORD]
    if signs[Sign.REPEATED_WORD]:
        return for_names > signs[Sign.REPEATED_WORD] + numbers
    if not numbers or (words and for_names >= numbers):
        return True
    if for_names:
        # Years and wavelengths are names that run in order.
        return True if _runs_in_order(first) else None
    # These are the names that pandas gives to the columns of an array.
    counts_up = [name for name in first if name] == list(map(str, range(sum(map(bool, first)))))
    return (True if len(first) > 3 else None) if counts_up else False


def words_over_numbers(cells: np.ndarray, options: ReadOptions, at_least: int = 1) -> bool:
    """Tell whether the first row has words, and no number, above the numeric columns."""
    signs = _signs(cells, options)
    return signs[Sign.WORD_OVER_NUMBERS] >= at_least and not signs[Sign.NUMBER_OVER_NUMBERS]


def _signs(cells: np.ndarray, options: ReadOptions) -> Counter[Sign]:
    sampled = np.unique(np.linspace(0, cells.shape[1] - 1, SAMPLE_COLUMNS).round().astype(int))
    missing = ANY_MISSING.union(options.missing)
    return Counter(_sign(missing, *cells[:SAMPLE_ROWS, column].tolist()) for column in sampled)


def _sign(missing: frozenset[str], top: str, *cells: str) -> Sign:
    below = [cell for cell in cells if cell not in missing]
    if not below or top in missing:
        return Sign.NONE
    if is_word(top) and top in below and below.count(top) > len(below) / 20:
        return Sign.REPEATED_WORD
    if sum(map(is_numeral, below)) > len(below) / 2:
        return Sign.WORD_OVER_NUMBERS if is_word(top) else Sign.NUMBER_OVER_NUMBERS
    if len(set(below)) > len(below) / 2:
        return Sign.NONE
    # A rare level proves little either way.
    return Sign.NONE if top in below else Sign.NEW_WORD


def _runs_in_order(names: list[str]) -> bool:
    numbers = [parse(name.replace(",", "."), ".") for name in names if is_numeral(name)]
    if len(numbers) < 3 and numbers != [0, 1]:
        return False
    steps = [after - before for before, after in pairwise(numbers)]
    ordered = all(step > 0 for step in steps) or all(step < 0 for step in steps)
    return ordered and (len(numbers) > 7 or len(set(steps)) == 1)
