"""Reading rows to predict for, as the table that a model was fitted on was read."""

import unicodedata
from collections.abc import Mapping
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from fsl_duck.data.kinds import EXACT_INTEGERS, CellReader
from fsl_duck.data.missing import ALWAYS_MISSING, ANY_MISSING, USUALLY_MISSING
from fsl_duck.data.numerals import decimal_mark, is_numeral, parse, shortest
from fsl_duck.data.options import ReadOptions
from fsl_duck.data.raw import Column, Declared, RawTable, check_saved, listed, quoted
from fsl_duck.data.sources import DEFAULTS, open_source
from fsl_duck.data.table import Levels
from fsl_duck.errors import FslDuckError


class NewRowOptions(ReadOptions):
    labelled = False


class NewRows(NamedTuple):
    """Two frames with a row for each of the source's, and a sentence on each thing decided.

    `features` is like `Table.feature_frame`: floats, and categories that start with the stored
    levels and go on with unseen ones. `text` has every column as written, "" where empty.
    """

    features: pd.DataFrame
    text: pd.DataFrame
    notes: list[str]


def read_new_rows(
    source: Any, wanted: Mapping[str, Levels], options: ReadOptions = DEFAULTS
) -> NewRows:
    """Read the `wanted` features, each name with its stored levels, from a file or a frame.

    Of `options`, only those for the layout count, with `decimal` and `missing`.
    """
    # A first row that holds the name of a feature is a header.
    named = next((name for name in wanted if not name.startswith("#")), None)
    options = NewRowOptions(**vars(replace(options, target=named)))
    _, raw = open_source(source, options)
    if raw.row_numbers.size == 0:
        raise FslDuckError("There are no new rows. Check that the table was saved whole.")
    columns = _find(raw, wanted)
    in_numbers = [c for name, c in columns.items() if all(map(is_numeral, wanted[name] or ()))]
    mark = options.decimal or raw.decimal or decimal_mark(raw, in_numbers)
    reader = CellReader(raw, mark, frozenset(options.missing))
    features = {
        name: reader.numeric(column).values
        if (levels := wanted[name]) is None
        else _categories(reader, column, levels)
        for name, column in columns.items()
    }
    index = pd.RangeIndex(raw.row_numbers.size)
    text = pd.DataFrame({column.name: _written(column) for column in raw.columns}, index, dtype=str)
    return NewRows(pd.DataFrame(features, index), text, raw.notes)


def _find(raw: RawTable, wanted: Mapping[str, Levels]) -> dict[str, Column]:
    present = {_composed(column.name): column for column in raw.columns}
    if absent := [name for name in wanted if _composed(name) not in present]:
        raise FslDuckError(
            f"The new rows lack {listed(absent, 30)}, which the model needs; their columns are "
            f"{listed(list(present))}. Add or rename what is missing, or check --separator and "
            "--header."
        )
    return {name: present[_composed(name)] for name in wanted}


def _categories(reader: CellReader, column: Column, levels: tuple[str, ...]) -> pd.Categorical:
    codes, words = pd.factorize(_written(column))
    check_saved(words)
    absent = ANY_MISSING if all(map(is_numeral, levels)) else ALWAYS_MISSING | USUALLY_MISSING
    if column.declared is Declared.LABELS:
        absent = frozenset({""})
    missing = {_meaning(word, reader.mark) for word in reader.missing}
    meanings = pd.Series(levels, [_meaning(level, ".") for level in levels], dtype=object)
    # Where 7 and 007 are two levels, 7.0 is neither.
    by_meaning = meanings[~meanings.index.duplicated(keep=False)].to_dict()
    known = set(levels)

    def level(word: str) -> str | None:
        meaning = _meaning(word, reader.mark if column.is_text else ".")
        if word in known or word.strip() in known:
            return word if word in known else word.strip()
        return None if word in absent or meaning in missing else by_meaning.get(meaning, word)

    read = [level(_composed(word)) for word in words]
    unseen = sorted({word for word in read if word is not None} - known)
    if unseen:
        reader.raw.notes.append(
            f"{quoted(column.name)} has levels that the stored rows lack: {listed(unseen)}."
        )
    return pd.Categorical(read, [*levels, *unseen])[codes]


def _meaning(word: str, mark: str) -> float | str:
    """Return what is the same in 1 and 1.0, and in the TRUE and True of two programs."""
    number = parse(word, mark)
    if abs(number) < EXACT_INTEGERS:
        return number
    return word.lower() if word.lower() in ("true", "false") else word


def _written(column: Column) -> np.ndarray:
    if column.is_text:
        return column.cells.astype(object)
    spellings = ["" if number != number else shortest(number) for number in column.cells.tolist()]
    return np.array(spellings, dtype=object)


def _composed(text: str) -> str:
    return unicodedata.normalize("NFC", text)
