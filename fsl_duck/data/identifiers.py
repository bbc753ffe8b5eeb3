"""Spotting columns that name a row rather than measure it."""

import re
from enum import StrEnum

import numpy as np
import pandas as pd

from fsl_duck.data.kinds import Coded, has_fractions
from fsl_duck.data.raw import Declared, RawTable
from fsl_duck.data.times import holds_dates

MIN_ROWS_TO_JUDGE = 5
MIN_COUNTER_ROWS = 20
FEW_VALUES = 10
MIN_SERIAL_NUMBER = 10_000
MAX_WORDS_IN_A_LEVEL = 5

UNNAMED = re.compile(r"#\d+|Unnamed: \d+|\.\.\.\d+")
ID_NAME = re.compile(
    r"(?i:(.*[\W_])?(id|uuid|identifier)|id[\W_].*|(sample|user|customer|row)id"
    r"|mrn|ssn|(patient|subject|participant)(id|[\W_]*(no|nr|num|number|code|name)\.?)?)"
    r"|.*[a-z](Id|ID)"
)
NUMBERING_NAME = re.compile(
    r"(?i)#|no\.?|nr\.?|index|idx|key|level_0|rownames?|mrn|ssn|accession|barcode|"
    r"(row|record|case|sample|subject|patient|participant|serial|account|obs)"
    r"([\W_]*code)?([\W_]*(no|nr|num|number|name)\.?)?"
)
DATE_NAME = re.compile(r"(?i)(.*[\W_])?(date|datetime|timestamp)([\W_].*)?")


class Suspect(StrEnum):
    """What a column seems to be, if that is no feature."""

    DATES = "dates or times"
    IDENTIFIER = "an identifier"
    ROW_NUMBERS = "row numbers"
    ROW_NAMES = "row names"
    FREE_TEXT = "free text"


def suspicion(raw: RawTable, position: int, coded: Coded) -> Suspect | None:
    declared = raw.columns[position].declared
    if declared is Declared.DATES:
        return Suspect.DATES
    if coded.levels is None:
        return _numeric_suspicion(raw, position, coded)

    if holds_dates(coded.levels) and declared is not Declared.LABELS:
        return Suspect.DATES
    many = len(coded.levels) > FEW_VALUES
    if many and np.median([level.count(" ") + 1 for level in coded.levels]) > MAX_WORDS_IN_A_LEVEL:
        return Suspect.FREE_TEXT
    return Suspect.IDENTIFIER if mostly_distinct(coded) or names_subjects(coded) else None


def repeats(coded: Coded) -> bool:
    """Tell whether half of the rows or more share their value with another row."""
    _, counts = np.unique(coded.values[~np.isnan(coded.values)], return_counts=True)
    return bool(2 * counts[counts > 1].sum() >= counts.sum())


def mostly_distinct(coded: Coded) -> bool:
    """Tell whether a column has too few repeats to be a set of categories."""
    present = coded.values[~np.isnan(coded.values)]
    n_distinct = np.unique(present).size
    if n_distinct == present.size:
        return n_distinct >= MIN_ROWS_TO_JUDGE
    return n_distinct > max(FEW_VALUES, present.size / 2)


def counts_rows(values: np.ndarray) -> bool:
    """Tell whether the values go up by one for too long to be chance, and not as ages or years."""
    starts_a_count = values[0] in (0, 1) or (values[0] >= 1000 and not 1500 <= values[0] <= 2100)
    return values.size >= MIN_COUNTER_ROWS and starts_a_count and (np.diff(values) == 1).all()


def names_subjects(coded: Coded) -> bool:
    """Tell whether a column is called an identifier and has many values."""
    return bool(ID_NAME.fullmatch(coded.name)) and has_many_values(coded)


def has_many_values(coded: Coded) -> bool:
    return np.unique(coded.values[~np.isnan(coded.values)]).size > FEW_VALUES


def may_number_rows(coded: Coded) -> bool:
    """Tell whether a column could be serial numbers. So could prices, so it is only pointed out."""
    values = coded.values[~np.isnan(coded.values)]
    is_whole = coded.levels is None and not has_fractions(values)
    return is_whole and values.size >= MIN_COUNTER_ROWS and _are_serial_numbers(values)


def _numeric_suspicion(raw: RawTable, position: int, coded: Coded) -> Suspect | None:
    name, values = coded.name, coded.values[~np.isnan(coded.values)]
    if DATE_NAME.fullmatch(name) and values.min() >= MIN_SERIAL_NUMBER:
        return Suspect.DATES
    if has_fractions(values):
        return None
    if counts_rows(values):
        return Suspect.ROW_NUMBERS
    if _are_compact_dates(values):
        return Suspect.DATES

    if ID_NAME.fullmatch(name) or NUMBERING_NAME.fullmatch(name):
        # A format that declares a repeating column numeric is believed.
        is_named = raw.columns[position].declared is not Declared.NUMERIC and names_subjects(coded)
        return Suspect.IDENTIFIER if is_named or mostly_distinct(coded) else None
    if position > 0 or not UNNAMED.fullmatch(name) or not mostly_distinct(coded):
        return None
    if not UNNAMED.fullmatch(raw.columns[1].name):
        return Suspect.ROW_NAMES
    return Suspect.IDENTIFIER if _are_serial_numbers(values) else None


def _are_compact_dates(values: np.ndarray) -> bool:
    """Tell whether every integer is a day written as 20240131, with or without a time after it."""
    if values.min() > 1900e10 and values.max() < 2100e10:
        values = values // 1e6
    if values.min() < 1900_00_00 or values.max() > 2100_00_00:
        return False
    days = np.unique(values).astype(int).astype(str)
    return bool(pd.to_datetime(days, format="%Y%m%d", errors="coerce").notna().all())


def _are_serial_numbers(values: np.ndarray) -> bool:
    """Tell whether integers are long and seldom repeat, or are row numbers in any order."""
    low = values.min()
    if low >= MIN_SERIAL_NUMBER:
        return np.unique(values).size > 0.9 * values.size
    is_dense = low >= 0 and values.max() - low < 1.5 * values.size
    return is_dense and np.unique(values).size == values.size
