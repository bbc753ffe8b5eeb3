"""Wide-data selection beside Weka 3.6, from Debian's `weka` package.

Both sides are timed in CPU seconds from a table in memory, discretization included. Weka's time
is that of its process, less that of a process which only starts Java and reads the same file.
"""

import os
import re
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any, NamedTuple

import arff

from fsl_duck.data.sources import read_source
from fsl_duck.data.table import Table
from fsl_duck.scoring.protocol import Protocol
from fsl_duck.selection.nested import outer_folds
from fsl_duck.selection.wide import SelectionRequest, choose

WEKA_JAR = Path(os.environ.get("WEKA_JAR", "/usr/share/java/weka.jar"))
MEMORY_LIMIT_MB = 1500

# The dataset, Weka's search, our methods, and how many times faster they should be.
RACES = [
    ("cln", "GreedyStepwise", ["sfs-forward"], 100),
    ("lym", "GreedyStepwise", ["sfs-forward"], 100),
    ("bcg", "GreedyStepwise", ["sfs-forward"], 100),
    ("cln", "ScatterSearchV1 -Z 100", ["ss", "pgss"], 20),
]


class Run(NamedTuple):
    seconds: float
    merit: float | None
    n_features: int


def rows(shared: Path) -> list[dict[str, Any]]:
    """Return a row for each race, in seconds, and one for PGSS's peak memory, in MB."""
    folder = shared / "data" / "microarray"
    found = []
    for name, search, methods, target in RACES:
        table = read_source(folder / f"{name}.csv.gz").table
        theirs = _run_weka(table, search) if WEKA_JAR.exists() else None
        for method in methods:
            ours = _run_ours(table, method)
            peer_note = _describe(theirs) if theirs else "not installed (apt install weka)"
            found.append(
                {
                    "work": f"CFS {method} on {name}",
                    "peer": f"Weka {search}",
                    "ours": ours.seconds,
                    "theirs": theirs.seconds if theirs else None,
                    "ratio": theirs.seconds / ours.seconds if theirs else None,
                    "target": target,
                    "note": f"CPU seconds. Ours: {_describe(ours)}. Weka: {peer_note}.",
                }
            )
    return [*found, _memory_row(folder / "bco.csv.gz")]


def _describe(run: Run) -> str:
    return f"merit {run.merit:.3f}, {run.n_features} features"


def _run_ours(table: Table, method: str) -> Run:
    times = []
    for _ in range(5):
        start = time.process_time()
        choice = choose(table, SelectionRequest(method))
        times.append(time.process_time() - start)
    return Run(statistics.median(times), choice.merit, len(choice.columns))


def _run_weka(table: Table, search: str) -> Run:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "table.arff"
        path.write_text(_as_arff(table))
        reading, _ = _java("weka.core.Instances", str(path))
        # -L turns off the extra step that adds locally predictive features after the search.
        options = ["-L", "-s", f"weka.attributeSelection.{search}", "-i", str(path)]
        seconds, output = _java("weka.attributeSelection.CfsSubsetEval", *options)
    merit = re.search(r"Merit of best subset found:\s*([\d.]+)", output)
    size = re.search(r"Selected attributes: [\d,]+ : (\d+)", output)
    if merit is None or size is None:
        raise RuntimeError(f"Weka reported no selection:\n{output}")
    return Run(seconds - reading, float(merit[1]), int(size[1]))


def _as_arff(table: Table) -> str:
    features = [(f"f{column}", "NUMERIC") for column in range(len(table.names))]
    labels = [str(label) for label in range(len(table.classes or ()))]
    data = [[*row, labels[y]] for row, y in zip(table.values.tolist(), table.y, strict=True)]
    return arff.dumps({"relation": "t", "attributes": [*features, ("class", labels)], "data": data})


def _java(*arguments: str) -> tuple[float, str]:
    """Return the CPU seconds and the output of one Weka class."""
    command = ["java", "-XX:+UseSerialGC", "-cp", str(WEKA_JAR), *arguments]
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return sum(after[:2]) - sum(before[:2]), done.stdout + done.stderr


def _memory_row(path: Path) -> dict[str, Any]:
    command = [sys.executable, __file__, str(path)]
    peak = float(subprocess.run(command, capture_output=True, text=True, check=True).stdout)
    return {
        "work": "Five-fold PGSS on bco, peak memory",
        "peer": "the limit",
        "ours": peak,
        "theirs": MEMORY_LIMIT_MB,
        "ratio": MEMORY_LIMIT_MB / peak,
        "target": 1,
        "note": "MB of a whole process that reads the 22,283 columns and selects six times.",
    }


def _peak_megabytes_of_pgss(path: str) -> float:
    table, request = read_source(path).table, SelectionRequest("pgss")
    choose(table, request)
    outer_folds(
        table, Protocol("nb", shuffle=True).splits(table), lambda rows: choose(rows, request)
    )
    # ru_maxrss would carry over the peak of the process that started this one.
    status = Path("/proc/self/status").read_text()
    return int(status.partition("VmHWM:")[2].split()[0]) * 1024 / 1e6


if __name__ == "__main__":
    print(_peak_megabytes_of_pgss(sys.argv[1]))
