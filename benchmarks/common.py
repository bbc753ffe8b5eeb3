"""What the benchmarks share: their tables, and how time and memory are read. Linux only."""

import os
import re
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.datasets import make_classification

from fsl_duck.data.options import ReadOptions
from fsl_duck.data.sources import read_frame, read_source
from fsl_duck.data.table import Table
from fsl_duck.paper import sets

Row = dict[str, Any]
PROGRAM = str(Path(sys.executable).with_name("fsl-duck"))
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
    "lda": ("lda", False),
    "ridge": ("ridge", False),
    "gb": ("gb", False),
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


def generated(n_rows: int, n_columns: int, n_classes: int) -> pd.DataFrame:
    """Return correlated columns of unlike scales, and a last one, `label`, that some predict.

    It is a number if `n_classes` is 0.
    """
    rng = np.random.default_rng(n_rows)
    factors = rng.normal(size=(n_rows, 5))
    signal = factors[:, :3].sum(axis=1) + rng.normal(size=n_rows)
    # Drawn a column at a time, so that a narrower table is the start of a wider one.
    columns = [
        (factors @ rng.normal(size=5) / 2 + rng.normal(size=n_rows)) * rng.lognormal()
        for _ in range(n_columns)
    ]
    if n_classes:
        signal = pd.qcut(signal, n_classes, labels=False)
    return pd.DataFrame(np.column_stack(columns)).add_prefix("x").assign(label=signal).round(5)


def table_of(frame: pd.DataFrame, n_classes: int) -> Table:
    task = "classification" if n_classes else "regression"
    return read_frame(frame, ReadOptions(task=task)).table


def timed(work: Callable[[], Any], clock: Callable[[], float] = time.process_time) -> float:
    started = clock()
    work()
    return clock() - started


def command_seconds(*command: Any, repeat: int = 1, **variables: str) -> float:
    """Return the median wall time of a command."""

    def run() -> None:
        words, environment = list(map(str, command)), os.environ | variables
        done = subprocess.run(words, capture_output=True, text=True, env=environment)
        if done.returncode:
            raise RuntimeError(f"{' '.join(words)} failed:\n{done.stderr}")

    return statistics.median(timed(run, time.perf_counter) for _ in range(repeat))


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
