"""What the benchmarks share: their tables, and how time and memory are read. Linux only."""

import re
import time
from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path
from typing import Any

import pandas as pd
from sklearn.datasets import make_classification

from fsl_duck.data.sources import read_frame, read_source
from fsl_duck.data.table import Table
from fsl_duck.paper import sets

Row = dict[str, Any]
PAPER_SETS = list(sets.LANDSCAPE_SETS)
EIGHT = ["vowel", "heart-statlog", "schizo", "credit-approval", "zoo", "vote", "vehicle", "lymph"]
LARGEST = ["pendigits", "letter"]
# These are not the paper's; nb's handling of ties was tuned on soybean.
# `tall` has ten times the usual number of rows.
OTHER_SETS = ["wine", "digits", "soybean", "tall"]
# Fourteen columns each. LDA cannot fit the constant pixels at the border of a digit.
_COLUMNS: dict[str, Sequence[int]] = {
    "digits": [*range(17, 23), *range(25, 31), 35, 36],
    "soybean": range(18, 32),
}
# A model, and whether its folds are scaled.
VARIANTS = {
    "nb": ("nb", False),
    "dt": ("dt", False),
    "rf": ("rf", False),
    "knn": ("knn", False),
    "svc": ("svc", False),
    "lr-scaled": ("lr", True),
    "lr": ("lr", False),
}


@cache
def load(shared: Path, name: str) -> Table:
    if name in sets.LANDSCAPE_SETS:
        return sets.read_set(name, str(shared / "data" / "uci" / f"{name}.arff")).table
    if name == "tall":
        values, y = make_classification(6000, 14, n_informative=7, n_classes=3, random_state=0)
        return read_frame(pd.DataFrame(values).add_prefix("x").assign(label=y)).table
    table = read_source(
        shared / "data" / "files" / "soybean.arff" if name == "soybean" else name
    ).table
    return table.take_columns(_COLUMNS.get(name, range(len(table.names))))


def timed(work: Callable[[], Any], clock: Callable[[], float] = time.process_time) -> float:
    started = clock()
    work()
    return clock() - started


def reset_peak() -> None:
    Path("/proc/self/clear_refs").write_text("5")


def peak_mb() -> int:
    """Return this process's peak resident memory since `reset_peak`."""
    return int(re.findall(r"VmHWM:\s+(\d+)", Path("/proc/self/status").read_text())[0]) // 1024


def race(work: str, peer: str, ours: float, theirs: float, target: str, note: str = "") -> Row:
    return {
        "work": work,
        "peer": peer,
        "ours": ours,
        "theirs": theirs,
        "ratio": theirs / ours,
        "target": target,
        "note": note,
    }
