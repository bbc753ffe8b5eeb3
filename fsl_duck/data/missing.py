"""The words that stand for a missing cell."""

ALWAYS_MISSING = frozenset({"", "?", "nan", "NaN", "NAN", "#N/A", "<NA>", "NaT", "NULL", "\\N"})
# Each of these is also a real name somewhere: NA is North America, Namibia and a class of drugs.
USUALLY_MISSING = frozenset({"NA", "N/A", "n/a", "na", "n.a.", "null"})
MISSING_AMONG_NUMBERS = frozenset({"None", "none", "Null", "Na", "Nan", "N/a"})
ANY_MISSING = ALWAYS_MISSING | USUALLY_MISSING | MISSING_AMONG_NUMBERS
