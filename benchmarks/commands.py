"""Whole jobs, in wall seconds: start-up, compiling, two workers, and mlxtend's selector."""

import sys
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier
from threadpoolctl import threadpool_limits

from benchmarks.common import PROGRAM, Row, command_seconds, load, race, timed
from fsl_duck import ExhaustiveSelector
from fsl_duck.scoring.models import BUILT_IN


def rows(shared: Path) -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        yield from _start_up(folder)
        yield _two_workers(shared, folder)
    yield from _mlxtend(shared)


def _start_up(folder: Path) -> Iterator[Row]:
    job = (PROGRAM, "run", "wine", "--out", folder / "wine.html", "--db")
    command_seconds(*job, folder / "warm.duckdb")
    yield {"work": "run wine", "ours": command_seconds(*job, folder / "wine.duckdb")}
    bare = command_seconds(sys.executable, "-c", "import duckdb", repeat=15)
    query = ("sql", "select * from landscape_summary", "--db", folder / "wine.duckdb")
    for arguments, target in ((("--help",), "3 times"), (query, "5 times")):
        seconds = command_seconds(PROGRAM, *arguments, repeat=15)
        yield race(
            arguments[0],
            "import duckdb",
            seconds,
            bare,
            target,
            f"{seconds / bare:.1f} times as long",
        )


def compile_rows() -> Iterator[Row]:
    """Time each engine's first use with an empty cache, less its second use."""
    for model in BUILT_IN:
        with tempfile.TemporaryDirectory() as cache:
            command = (PROGRAM, "enumerate", "iris", "--model", model, "--jobs", "1", "--db")
            first, second = (
                command_seconds(*command, f"{cache}/{n}.duckdb", NUMBA_CACHE_DIR=cache)
                for n in "ab"
            )
            yield {"work": f"compile {model}", "ours": first - second}


def _two_workers(shared: Path, folder: Path) -> Row:
    data = shared / "data" / "uci" / "vote.arff"
    command = (PROGRAM, "enumerate", data, "--model", "svc", "--jobs")
    one, two = (command_seconds(*command, jobs, "--db", folder / f"{jobs}.duckdb") for jobs in "12")
    return race("enumerate vote, svc, two workers", "one worker", two, one, "1.8")


def _mlxtend(shared: Path) -> Iterator[Row]:
    from mlxtend.feature_selection import ExhaustiveFeatureSelector

    table = load(shared, "wine").take_columns(range(10))
    for model in (
        GaussianNB(),
        KNeighborsClassifier(),
        DecisionTreeClassifier(random_state=0),
        SVC(),
    ):
        ours = ExhaustiveSelector(model).fit(table.values, table.y)
        theirs = ExhaustiveFeatureSelector(model, max_features=10, print_progress=False)
        with threadpool_limits(1):
            times = [timed(partial(each.fit, table.values, table.y)) for each in (ours, theirs)]
        assert ours.scores_ is not None
        same = [
            abs(ours.scores_[sum(1 << i for i in found["feature_idx"])] - found["avg_score"])
            <= 1e-9
            for found in theirs.subsets_.values()
        ]
        note = f"{np.mean(same):.1%} of {len(same)} subsets identical"
        yield race(f"selector, {type(model).__name__}", "mlxtend", times[0], times[1], "none", note)
