"""Writes the fixture of the installed format: `python tests/formats/make.py`.

Run it once, when a format is released. It uses only what users do, so with an older release on
PYTHONPATH it makes that release's file.
"""

import os
import subprocess
import sys
import tarfile
import tempfile
from contextlib import suppress
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.dummy import DummyClassifier
from sklearn.metrics import f1_score, make_scorer
from sklearn.model_selection import PredefinedSplit

from fsl_duck import FslDuckError, Warehouse

NAME = "old.duckdb"
LABELS = ["Recovered-Y", "Relapsed-X"]
FOLDS = [71234, 81234, 91234]
SUBJECT = "patient-Q"
OWN = """
    create table notes (id integer primary key, note varchar);
    insert into notes values (1, 'mine');
    create index by_mask on stored_runs (final_mask);
    create macro percent(x) as 100 * x;
    create view my_bests as select dataset, model, percent(best_fitness) as best
        from landscape_summary;
    create schema lab;
    create table lab.visits as select 7 as n;
"""
HOLD = "import duckdb, sys; held = duckdb.connect(sys.argv[1], read_only=True); print(); input()"


class BySubject:
    """A splitter that holds the subjects' ids."""

    def __init__(self, n_rows):
        self.subjects = [f"{SUBJECT}{row % 6}" for row in range(n_rows)]

    def get_n_splits(self, X=None, y=None, groups=None):
        return 2

    def split(self, X, y=None, groups=None):
        is_early = np.array(self.subjects) < f"{SUBJECT}3"
        yield np.flatnonzero(is_early), np.flatnonzero(~is_early)
        yield np.flatnonzero(~is_early), np.flatnonzero(is_early)


def frame(n_columns, seed):
    rng = np.random.default_rng(seed)
    values = rng.normal(size=(48, n_columns)).round(2)
    is_relapsed = values[:, :3].sum(axis=1) + rng.normal(size=48) > 0
    table = pd.DataFrame(values, columns=[f"f{column}" for column in range(n_columns)])
    return table.assign(label=np.array(LABELS)[is_relapsed.astype(int)])


def fill(warehouse):
    """Use every feature once, and leave two landscapes unfinished."""
    warehouse.run(frame(6, 0), ["nb", "knn"], name="small")
    warehouse.assess("small", "nb", permutations=2, reshuffles=2)
    warehouse.run(frame(4, 1), "nb", name="kept", keep=["f1"])
    warehouse.run(
        frame(3, 2).assign(label=np.sin(range(48))), "knn", task="regression", name="dose"
    )
    warehouse.select(frame(26, 3), ["pgss", "ss"], name="wide")
    warehouse.sample("wide", "cfs", budget=1500)
    warehouse.enumerate(frame(5, 4), ["nb", "knn"], name="halted")
    halted = "landscape_id in (select landscape_id from landscapes where dataset = 'halted')"
    warehouse.sql(
        f"""
        delete from fitness where mask > 20 and {halted};
        delete from chunks where first_mask > 20 and {halted};
        update chunks set last_mask = least(last_mask, 20) where {halted};
        update landscapes set finished = false, best_mask = null, best_fold_scores = null
        where {halted};
        """,
        write=True,
    )


def fill_with_secrets(warehouse):
    """Make requests that quote labels, folds and subjects."""
    weighted = {"params": {"class_weight": {LABELS[1]: 2}}}
    warehouse.load(frame(3, 5), name="private")
    warehouse.enumerate("private", "nb", folds=PredefinedSplit(FOLDS * 16), label="predefined")
    warehouse.enumerate("private", "nb", folds=BySubject(48), label="subjects")
    warehouse.enumerate("private", "nb", scoring=make_scorer(f1_score, pos_label=LABELS[1]))
    warehouse.enumerate("private", "dt", runs=1, **weighted)
    warehouse.enumerate("private", DummyClassifier(strategy="constant", constant=LABELS[1]))
    warehouse.select(
        frame(4, 6), "sfs-forward", objective="dt", name="parent", runs=1, folds=2, **weighted
    )
    warehouse.enumerate("parent", "nb", from_selection=True, method="sfs-forward")


def leave_a_spool(warehouse):
    """Score the rest of a landscape while another process holds the file."""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-uc", HOLD, warehouse.path], **pipes) as holder:
        holder.stdout.readline()
        with suppress(FslDuckError):
            warehouse.enumerate("halted", "nb")
        holder.communicate(b"\n")


if __name__ == "__main__":
    os.environ["FSL_DUCK_LOCK_WAIT"] = "0"
    with tempfile.TemporaryDirectory() as folder:
        draft = Warehouse(Path(folder) / "draft.duckdb")
        fill(draft)
        fill_with_secrets(draft)
        draft.export(Path(folder) / NAME)
        made = Warehouse(Path(folder) / NAME)
        made.sql(OWN, write=True)
        leave_a_spool(made)
        version = made.sql("from warehouse_info")["format_version"].item()
        with tarfile.open(Path(__file__).with_name(f"version-{version}.tar.xz"), "w:xz") as archive:
            for path in sorted(Path(folder).glob(f"{NAME}*")):
                archive.add(path, path.name)
