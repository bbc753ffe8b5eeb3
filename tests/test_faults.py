"""Kills, dead workers, full disks and locks, with real processes."""

import os
import random
import shutil
import signal
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import duckdb
import numpy as np
import pytest
from generated import scores_frame
from own_models import Slow
from test_enumeration import FRAME, scores
from test_sharing import everything

from fsl_duck import FslDuckError, Warehouse
from fsl_duck.data.sources import read_frame
from fsl_duck.enumeration import dispatch, workers
from fsl_duck.scoring.protocol import Protocol
from fsl_duck.scoring.scorer import Scorer

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(os.name != "posix", reason="uses POSIX signals and limits"),
]

# The real command line, with chunks and pauses cut down so that a short run has many of both.
# It takes Ctrl-C as in a terminal, even if the tests are a background job, which ignores it.
LAUNCHER = """
import signal, sys
signal.signal(signal.SIGINT, signal.default_int_handler)
from fsl_duck.enumeration import plan
from fsl_duck.workflows import enumerating
from fsl_duck.cli import main
import fsl_duck.workflows.sharing, fsl_duck.workflows.analyzing
plan.LARGEST_TASK, enumerating.FLUSH_SECONDS = 4, 0.2
print("ready", file=sys.stderr, flush=True)
main()
"""
SLOW_RUN = ["enumerate", "data.csv", "--model", "own_models:Slow", "--jobs", "1"]


@pytest.fixture(scope="module")
def expected():
    return Scorer(read_frame(FRAME).table, Protocol("nb")).fitness(np.arange(1, 128)).tolist()


@pytest.fixture
def start(warehouse):
    """Start a command in a process of its own, and return once it is about to work."""
    FRAME.to_csv("data.csv", index=False)
    started = []

    def launch(*arguments, prelude=""):
        environment = os.environ | {
            "FIT_SECONDS": "0.006",
            "PYTHONPATH": str(Path(__file__).parent),
        }
        command = [sys.executable, "-c", prelude + LAUNCHER, *arguments, "--db", warehouse.path]
        process = subprocess.Popen(
            command, env=environment, stderr=subprocess.PIPE, stdout=subprocess.DEVNULL, text=True
        )
        started.append(process)
        assert process.stderr.readline() == "ready\n"
        return process

    yield launch
    for process in started:
        process.kill()
        process.wait()
        process.stderr.close()


def wait_for(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def n_scored(warehouse):
    try:
        return len(scores(warehouse))
    except FslDuckError as error:
        assert "no warehouse" in str(error)
        return 0


def spool_files(warehouse):
    return list(warehouse.path.parent.glob("*.spool-*"))


@contextmanager
def notebook(path):
    """Hold the file open from another process, as a notebook would."""
    code = (
        "import duckdb, sys, time\nwhile True:\n"
        "    try: held = duckdb.connect(sys.argv[1]); break\n"
        "    except duckdb.IOException: time.sleep(0.02)\n"
        "print(flush=True); sys.stdin.read()"
    )
    with subprocess.Popen(
        [sys.executable, "-c", code, path], stdin=subprocess.PIPE, stdout=subprocess.PIPE
    ) as holder:
        holder.stdout.readline()
        yield holder.pid


def test_enumerate_carries_on_after_kills_and_ctrl_c(warehouse, start, cli, expected):
    rng = random.Random(0)
    for how in (signal.SIGKILL, signal.SIGINT, signal.SIGKILL):
        before = n_scored(warehouse)
        run = start(*SLOW_RUN)
        wait_for(lambda: n_scored(warehouse) > before or run.poll() == 0)  # noqa: B023
        assert "Slow" in cli("list")
        time.sleep(rng.random() * 0.3)
        run.send_signal(how)
        assert "Traceback" not in run.communicate()[1]
        assert scores(warehouse) == expected[: n_scored(warehouse)]
    cli(*SLOW_RUN)
    assert scores(warehouse) == expected and warehouse.verify()["status"].item() == "ok"


@pytest.mark.parametrize("command", ["analyze", "merge"])
def test_a_kill_leaves_all_or_nothing(warehouse, start, cli, command):
    rng = np.random.default_rng(0)
    source = Warehouse("theirs.duckdb")
    for model in "abc":
        source.import_scores(scores_frame(rng.random(2**13 - 1).round(2)), "d", model)
    shutil.copy(source.path, "unanalyzed.duckdb")
    source.analyze()
    Warehouse("loaded.duckdb").load(FRAME)
    arguments = ["analyze"] if command == "analyze" else ["merge", "theirs.duckdb"]
    shutil.copy("unanalyzed.duckdb" if command == "analyze" else "loaded.duckdb", warehouse.path)
    log = Path(f"{warehouse.path}.wal")
    for pause in rng.random(3) * 0.02:
        run = start(*arguments)
        # The log exists only while a transaction is being written.
        while run.poll() is None and not log.exists():
            time.sleep(0.001)
        time.sleep(pause)
        run.kill()
        run.wait()
        counts = "select (select count(*) from {}), (select count(*) from {})"
        pair = ("stored_measures", "basins") if command == "analyze" else ("landscapes", "fitness")
        n_landscapes, n_rows = warehouse.sql(counts.format(*pair)).iloc[0]
        assert n_rows == n_landscapes * (2**13 - 1)
        assert command == "analyze" or n_landscapes in (0, 3)
        warehouse.sql("select 1", write=True)
    cli(*arguments)
    for table in ("fitness", "stored_basins", "stored_optima", "stored_correlations"):
        assert everything(warehouse)[table] == everything(source)[table]


def test_a_dead_worker_costs_nothing(warehouse, monkeypatch, capsys, expected):
    Path("die").write_text(str(os.getpid()))
    monkeypatch.setenv("DIE_ONCE", str(Path("die").resolve()))
    monkeypatch.setattr(dispatch, "_WORTH_PROCESSES_SECONDS", 0)
    workers.Processes(2).stop(abort=True)
    warehouse.enumerate(FRAME, Slow(), jobs=2)
    assert "A worker died" in capsys.readouterr().err
    assert scores(warehouse) == expected


def test_a_full_disk_is_explained_and_loses_nothing(warehouse, start, cli):
    warehouse.enumerate(FRAME, "nb", name="data")
    before = everything(warehouse)
    scores_frame(np.random.default_rng(0).random(2**19 - 1)).to_csv("big.csv", index=False)
    size = warehouse.path.stat().st_size
    limit = f"import resource; resource.setrlimit(resource.RLIMIT_FSIZE, ({size}, {size}))"
    arguments = ["import", "big.csv", "--dataset", "big", "--model", "m"]
    run = start(*arguments, prelude=limit)
    said = run.communicate()[1]
    assert run.returncode == 1 and "the disk is full" in said and "Traceback" not in said
    assert everything(warehouse) == before
    assert "enumerated" in cli(*arguments)


def test_two_runs_store_each_subset_once(warehouse, start, expected):
    runs = [start(*SLOW_RUN), start(*SLOW_RUN)]
    assert [(run.communicate(), run.returncode)[1] for run in runs] == [0, 0]
    assert scores(warehouse) == expected and warehouse.verify()["status"].item() == "ok"


@pytest.mark.parametrize("held_from_the_start", [False, True])
def test_a_notebook_holding_the_file_loses_nothing(
    warehouse, start, cli, expected, held_from_the_start
):
    warehouse.load(FRAME, name="data")
    if not held_from_the_start:
        run = start(*SLOW_RUN)
        wait_for(lambda: n_scored(warehouse))
    with notebook(warehouse.path) as pid:
        if held_from_the_start:
            run = start(*SLOW_RUN)
        wait_for(lambda: sum(len(f.read_text().splitlines()) for f in spool_files(warehouse)) > 3)
        run.send_signal(signal.SIGINT)
        said = run.communicate()[1]
    assert f"(PID {pid})" in said and "Traceback" not in said and run.returncode == 130
    left = warehouse.estimate("data", Slow())["subsets_left"].item()
    assert left < 127 - n_scored(warehouse) - 10
    cli(*SLOW_RUN)
    assert scores(warehouse) == expected and not spool_files(warehouse)


def test_a_lock_that_stays_names_its_holder(filled, cli, monkeypatch):
    monkeypatch.setenv("FSL_DUCK_LOCK_WAIT", "0.2")
    with notebook(filled.path) as pid:
        assert f"(PID {pid})" in cli("list", fails=True)


def test_a_connection_in_this_process_gets_its_own_error(filled):
    with duckdb.connect(filled.path), pytest.raises(FslDuckError, match="same Python process"):
        filled.analyze()
