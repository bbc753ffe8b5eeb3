"""Spotting columns that name a row rather than measure it."""

import re

import numpy as np
import pandas as pd

from fsl_duck.data.kinds import Coded, has_fractions
from fsl_duck.data.raw import Declared, RawTable

MIN_ROWS_TO_JUDGE = 5
MIN_COUNTER_ROWS = 20
FEW_VALUES = 10
MIN_SERIAL_NUMBER = 10_000
MAX_WORDS_IN_A_LEVEL = 5

UNNAMED = re.compile(r"#\d+|Unnamed: \d+|\.\.\.\d+")
ID_NAME = re.compile(
    r"(?i:(.*[\W_])?(id|uuid|identifier)|id[\W_].*|(sample|user|customer|row)id"
    r"|(patient|subject|participant)(id)?)|.*[a-z](Id|ID)"
)
NUMBERING_NAME = re.compile(
    r"(?i)#|no\.?|nr\.?|index|idx|key|level_0|rownames?|mrn|ssn|accession|barcode|"
    r"(row|record|case|sample|subject|patient|participant|serial|account|obs)"
    r"([\W_]*code)?([\W_]*(no|nr|num|number|name)\.?)?"
)
DATE_NAME = re.compile(r"(?i)(.*[\W_])?(date|datetime|timestamp)([\W_].*)?")
MONTH = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
CLOCK = r"\d{1,2}:\d\d(:\d\d([.,]\d+)?)? ?([ap]m)? ?(z|utc|[-+]\d\d:?\d\d)?"
DAY = (
    r"\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.](\d\d){1,2}|(19|20)\d\d-(0\d|1[0-2])"
    rf"|(\w+, )?(\d\d?\.?[- ]{MONTH}[- ](\d\d){{1,2}}|{MONTH}[- ](\d\d?,? )?\d{{4}})"
    r"|\d{4}年\d\d?月\d\d?日"
)
DATE = re.compile(rf"({DAY})([T ,]+{CLOCK})?|{CLOCK}", re.IGNORECASE)


def suspicion(raw: RawTable, position: int, coded: Coded) -> str | None:
    """Say what a column seems to be, if that is no feature."""
    declared = raw.columns[position].declared
    if declared is Declared.DATES:
        return "dates or times"
    if coded.levels is None:
        return _numeric_suspicion(raw, position, coded)

    if holds_dates(coded.levels) and declared is not Declared.LABELS:
        return "dates or times"
    n_levels = len(coded.levels)
    many = n_levels > FEW_VALUES
    if many and np.median([level.count(" ") + 1 for level in coded.levels]) > MAX_WORDS_IN_A_LEVEL:
        return "free text"
    if mostly_distinct(coded) or (many and ID_NAME.fullmatch(coded.name)):
        return f"an identifier or free text, with {n_levels:,} different values"
    return None


def holds_dates(levels: tuple[str, ...]) -> bool:
    sample = levels[:: len(levels) // 100 + 1]
    return sum(bool(DATE.fullmatch(level)) for level in sample) > len(sample) / 2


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
    """Tell whether a numeric column is called an identifier and has many values."""
    return bool(ID_NAME.fullmatch(coded.name)) and np.unique(coded.values).size > FEW_VALUES


def may_number_rows(coded: Coded) -> bool:
    """Tell whether a column could be serial numbers. So could prices, so it is only pointed out."""
    values = coded.values[~np.isnan(coded.values)]
    is_whole = coded.levels is None and not has_fractions(values)
    return is_whole and values.size >= MIN_COUNTER_ROWS and _are_serial_numbers(values)


def _numeric_suspicion(raw: RawTable, position: int, coded: Coded) -> str | None:
    name, values = coded.name, coded.values[~np.isnan(coded.values)]
    if DATE_NAME.fullmatch(name) and values.min() >= MIN_SERIAL_NUMBER:
        return "dates or times"
    if has_fractions(values):
        return None
    if counts_rows(values):
        return "row numbers"
    if _are_compact_dates(values):
        return "dates or times"

    if ID_NAME.fullmatch(name) or NUMBERING_NAME.fullmatch(name):
        # A format that declares a repeating column numeric is believed.
        repeats = raw.columns[position].declared is not Declared.NUMERIC and names_subjects(coded)
        return "an identifier" if repeats or mostly_distinct(coded) else None
    if position > 0 or not UNNAMED.fullmatch(name) or not mostly_distinct(coded):
        return None
    if not UNNAMED.fullmatch(raw.columns[1].name):
        return "row names"
    return "an identifier" if _are_serial_numbers(values) else None


def _are_compact_dates(values: np.ndarray) -> bool:
    """Tell whether every integer is a day written as 20240131."""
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
