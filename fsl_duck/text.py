"""Words for people, and keeping users' own words from being taken as commands."""

import math
import re

# What a spreadsheet takes for the start of a formula. A quote in front keeps it text.
FORMULA_START = r"^[=+\-@\t\r]"
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ufffe\uffff]")
DASH = "\N{EN DASH}"
_SCORE_WORDS = {
    "neg": "negated",
    "r2": "R²",
    "f1": "F1",
    "d2": "D²",
    "roc": "ROC",
    "auc": "AUC",
    "cfs": "CFS",
    "ovr": "(one against the rest)",
    "ovo": "(one against one)",
    "brier": "Brier",
    "matthews": "Matthews",
    "corrcoef": "correlation",
    "aic": "negated AIC",
    "bic": "negated BIC",
    "custom": "custom score",
}


def printable(text: str) -> str:
    """Spell out control characters, so that a name cannot steer the terminal or break XML."""
    return _CONTROL.sub(lambda match: match[0].encode("unicode_escape").decode(), text)


def duration(seconds: float) -> str:
    for unit, length in (("days", 86400), ("h", 3600), ("min", 60)):
        if seconds >= 2 * length:
            return f"{seconds / length:,.0f} {unit}"
    return f"{seconds:.0f} s" if seconds >= 10 else f"{seconds:.1f} s"


def plural(count: int, noun: str, many: str | None = None) -> str:
    return f"{count:,} {noun if count == 1 else many or noun + 's'}"


def score_name(scoring: str) -> str:
    return " ".join(_SCORE_WORDS.get(word, word) for word in scoring.split("_"))


def number(value: float | None, decimals: int = 3) -> str:
    """Write a score or a measure of any magnitude, with a dash for one that is missing."""
    if value is None or math.isnan(value):
        return DASH
    if 1e-12 < abs(value) < 10 ** (1 - decimals) / 10 or abs(value) >= 1e9:
        return f"{value:.3g}"
    return f"{value:z,.{decimals if abs(value) < 100 else int(abs(value) < 1e5)}f}"
