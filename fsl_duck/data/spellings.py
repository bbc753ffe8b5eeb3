"""Levels that may be one level typed in two ways. They are reported, and never merged."""

import unicodedata
from collections import defaultdict

import numpy as np

from fsl_duck.data.kinds import Coded
from fsl_duck.data.options import spelled
from fsl_duck.data.raw import RawTable, listed, quoted
from fsl_duck.errors import FslDuckError

# A spelling this many times rarer than its twin is taken for a slip.
SLIP_RATIO = 5
STRAIGHTENED = str.maketrans("\u2018\u2019\u201c\u201d\u2013\u2014", "''\"\"--", "\u200b")


def check_spellings(raw: RawTable, coded: Coded) -> None:
    """Refuse a rare look-alike of a level, and note look-alikes that are both common."""
    levels = coded.levels or ()
    families = defaultdict(list)
    for position, level in enumerate(levels):
        families[_plain(level)].append(position)
    alike = [family for family in families.values() if len(family) > 1]
    if not alike:
        return

    counts = np.bincount(coded.values[~np.isnan(coded.values)].astype(int))
    for family in alike:
        rare, *_, common = sorted(family, key=lambda position: counts[position])
        if counts[rare] * SLIP_RATIO <= counts[common]:
            place = raw.place(int((coded.values == rare).argmax()))
            raise FslDuckError(
                f"{quoted(levels[rare])} in {place} of {quoted(coded.name)} looks like a slip for "
                f"{quoted(levels[common])}. Mend the cell, or keep the two apart with "
                f"{spelled('--nominal', [coded.name])}."
            )
    names = [levels[position] for family in alike for position in family]
    raw.notes.append(f"Levels of {quoted(coded.name)} that look alike stay apart: {listed(names)}.")


def _plain(level: str) -> str:
    folded = unicodedata.normalize("NFKC", level).translate(STRAIGHTENED).casefold()
    return " ".join(folded.split()).removesuffix(".")
