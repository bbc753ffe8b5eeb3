"""Dates and times as people write them, and the order that they give to rows."""

import re

import numpy as np
import pandas as pd

from fsl_duck.data.kinds import CellReader, Coded
from fsl_duck.data.missing import ANY_MISSING
from fsl_duck.data.numerals import is_numeral
from fsl_duck.data.raw import Column, RawTable, quoted
from fsl_duck.errors import FslDuckError

MONTH = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
ZONE = r" ?(z|utc|gmt|[-+]\d\d(:?\d\d)?)?"
CLOCK = rf"\d\d?:\d\d(:\d\d([.,]\d+)?)? ?([ap]m)?{ZONE}"
NTH = r"\d\d?(st|nd|rd|th|\.)?"
DAY = (
    r"\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.](\d\d){1,2}"
    r"|(19|20)\d\d([-/](0\d|1[0-2])|-?q[1-4])|(0?\d|1[0-2])/(19|20)\d\d"
    rf"|(\w+,? )?({NTH}[-/ ]?{MONTH}[-/, ]*(\d\d){{1,2}}|{MONTH}[- ]({NTH},? )?\d{{4}})"
    r"|\d{4}年\d\d?月\d\d?日"
)
STAMP = rf"(19|20)\d\d-?(0\d|1[0-2])-?[0-3]\d[T_ -](\d\d){{1,3}}(\.\d+)?{ZONE}"
DATE = re.compile(rf"({DAY})([T ,:]+{CLOCK})?|{CLOCK}|{STAMP}", re.IGNORECASE)

DAY_AND_CLOCK = re.compile(rf"^(?P<day>.*?)((^|[T ,:]+)(?P<clock>{CLOCK}))?$", re.IGNORECASE)
ANY_DAY = "2000-01-01"
THREE_NUMBERS = re.compile(r"^(\d\d?)([-/.])(\d\d?)\2(\d{4}|\d\d)(?!\d)")
# Nobody puts the month first between dots.
ORDERS = {"/": ("dmy", "mdy", "ymd"), "-": ("dmy", "mdy", "ymd"), ".": ("dmy", "ymd")}
QUARTER = re.compile(r"-?[Qq]([1-4])$")
TO_ISO = str.maketrans("年月_", "--T", "日")


def holds_dates(levels: tuple[str, ...]) -> bool:
    sample = levels[:: len(levels) // 100 + 1]
    return sum(bool(DATE.fullmatch(level)) for level in sample) > len(sample) / 2


def time_ranks(reader: CellReader, column: Column) -> np.ndarray:
    """Return each row's rank among the distinct times, from 0, with NaN for a missing one."""
    coded = reader.nominal(column, ANY_MISSING)
    levels = coded.levels or ()
    if not column.is_text or all(map(is_numeral, levels)):
        return _ranks(pd.Series(reader.numeric(column).values))
    return np.append(_date_ranks(reader.raw, coded), np.nan)[
        np.nan_to_num(coded.values, nan=-1).astype(int)
    ]


def _date_ranks(raw: RawTable, coded: Coded) -> np.ndarray:
    """Rank the levels, provided that every way to read all of them gives one order."""
    texts = pd.Series(coded.levels, dtype=object)

    def cell(level: int) -> str:
        place = raw.place(int((coded.values == level).argmax()))
        return f"{quoted(texts[level])} in {place} of {quoted(coded.name)}"

    in_numbers = next(filter(None, map(THREE_NUMBERS.match, texts)), None)
    orders = ORDERS[in_numbers[2]] if in_numbers else ("ymd",)
    # Days and clock times each repeat far more than their pairs, and parsing is slow.
    parts = texts.where(texts.str.fullmatch(DATE)).str.extract(DAY_AND_CLOCK)
    clocks = _moments(f"{ANY_DAY} " + parts["clock"].fillna("00:00"), "ymd")
    clocks -= pd.Timestamp(ANY_DAY, tz="UTC")
    days = parts["day"].replace("", ANY_DAY)
    readings = [_ranks(_moments(days, order) + clocks) for order in orders]
    readings.sort(key=lambda ranks: np.isnan(ranks).sum())
    if np.isnan(readings[0]).any():
        raise FslDuckError(
            f"{cell(int(np.isnan(readings[0]).argmax()))} is no date, or none in the form of "
            "the others. --time takes numbers, or dates such as 2024-01-31 14:30 or 31 Jan 2024."
        )
    for other in readings[1:]:
        if not np.isnan(other).any() and (other != readings[0]).any():
            raise FslDuckError(
                f"{cell(int((other != readings[0]).argmax()))} does not tell the day from the "
                "month or the year, and no other cell settles it. Write the dates as 2024-01-31."
            )
    return readings[0]


def _moments(dates: pd.Series, order: str) -> pd.Series:
    """Parse dates, reading three numbers in this order only: pandas would swap them to fit."""

    def as_iso(match: re.Match[str]) -> str:
        part = dict(zip(order, match.group(1, 3, 4), strict=True))
        year = int(part["y"])
        year += 0 if year > 99 else 1900 if year > 68 else 2000
        is_valid = int(part["m"]) <= 12 and int(part["d"]) <= 31
        return f"{year}-{part['m']:0>2}-{part['d']:0>2}" if is_valid else "invalid"

    codes, distinct = pd.factorize(dates.fillna("invalid"))
    iso = distinct.str.translate(TO_ISO).str.replace(THREE_NUMBERS, as_iso, regex=True)
    iso = iso.str.replace(QUARTER, lambda match: f"-{3 * int(match[1]):02}", regex=True)
    return pd.Series(pd.to_datetime(iso, format="mixed", utc=True, errors="coerce")[codes])


def _ranks(values: pd.Series) -> np.ndarray:
    return values.rank(method="dense").to_numpy(float) - 1
