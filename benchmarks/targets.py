"""Whole enumerations beside their peers: wall time, start-up and storage included.

Each job takes the narrowest of its widths that should keep the workers busy for the seconds asked.
A peer is timed on one core on random subsets of that job, and credited with all of our cores.
"""

import logging
import tempfile
import time
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from benchmarks.common import PROGRAM, Row, command_seconds, generated, table_of, timed
from benchmarks.peers import PEERS
from fsl_duck import ExhaustiveSelector, Warehouse
from fsl_duck.enumeration.plan import make_plan
from fsl_duck.scoring.protocol import Protocol
from fsl_duck.scoring.scorer import Scorer
from fsl_duck.scoring.scores import CRITERIA
from fsl_duck.subsets import Space, space_of
from fsl_duck.subsets.spaces import MAX_COMPLETE

DOORS = ("cli", "warehouse", "selector")
SIZES = ("small", "large")


class Job(NamedTuple):
    """`targets` has the ratio to reach for each peer, or None. `rows` is small, then large."""

    model: str
    scoring: str
    n_classes: int
    widths: Sequence[int]
    targets: Mapping[str, int | None]
    rows: tuple[int, int] = (569, 10_000)
    max_features: int | None = None
    scale: bool = False


_BEST_KEPT, _ANY = range(25, 31), range(4, MAX_COMPLETE + 1)
_PANELS, _GENES = range(10, 201, 5), range(100, 2001, 50)
_GRAM = {"loop": 100_000, "R": 500}
JOBS = {
    "lr-r2": Job("lr", "r2", 0, _BEST_KEPT, _GRAM | {"mlxtend": None}, (442, 50_000)),
    "lr-aic": Job("lr", "aic", 0, range(25, 33), _GRAM, (442, 50_000)),
    "ridge-mse": Job("ridge", "neg_mean_squared_error", 0, _BEST_KEPT, _GRAM, (442, 50_000)),
    "lr-stored": Job("lr", "r2", 0, [MAX_COMPLETE], {"loop": 10_000}, (442, 50_000)),
    "lr-mae": Job("lr", "neg_mean_absolute_error", 0, _ANY, {"loop": None}, (442, 10_000)),
    "panels-auc": Job("lr", "roc_auc", 2, _PANELS, {"mlxtend": 150}, max_features=4, scale=True),
    "panels-aic": Job("lr", "aic", 2, _PANELS, {"R": 50}, max_features=4),
    "triples-accuracy": Job("nb", "accuracy", 2, _GENES, {"loop": 100_000}, (62, 500), 3),
    "triples-auc": Job("nb", "roc_auc", 2, _GENES, {"loop": 20_000}, (62, 500), 3),
    "lda-accuracy": Job("lda", "accuracy", 2, range(4, 31), {"loop": 5000}),
    "lda-auc": Job("lda", "roc_auc", 2, range(4, 31), {"loop": 2000}),
    "gb-classes": Job("gb", "accuracy", 2, _ANY, {"loop": 15}, (300, 5000)),
    "gb-numbers": Job("gb", "r2", 0, _ANY, {"loop": 15}, (300, 5000)),
    "knn-numbers": Job("knn", "r2", 0, _ANY, {"loop": 40}, (442, 5000)),
}


def rows(
    names: Sequence[str], sizes: Sequence[str], doors: Sequence[str], seconds: float, jobs: int
) -> Iterator[Row]:
    logging.getLogger("fsl_duck").setLevel(logging.WARNING)
    for name in names:
        for size in sizes:
            job = JOBS[name]
            frame, scorer, space = _sized(job, job.rows[SIZES.index(size)], seconds * jobs)
            ranks = np.random.default_rng(0).integers(space.ranks.start, space.ranks.stop, 2000)
            drawn = space.subsets(pd.unique(ranks))
            masks = [drawn.mask(place) for place in range(len(drawn))]
            theirs = {peer: PEERS[peer](scorer, masks, min(seconds / 8, 5)) for peer in job.targets}
            for door in doors:
                # Only the built-in lr has criteria, and a selector takes a user's estimator.
                if door == "selector" and job.scoring in CRITERIA:
                    continue
                ours = _seconds(door, job, frame, scorer, jobs)
                for peer, each in theirs.items():
                    yield {
                        "job": name,
                        "table": f"{len(frame):,} x {space.n_features:,}",
                        "subsets": space.n_subsets,
                        "through": door,
                        "engine": scorer.engine_name,
                        "seconds": ours,
                        "peer": peer,
                        "ratio": each * space.n_subsets / jobs / ours,
                        "target": job.targets[peer],
                    }


def _sized(job: Job, n_rows: int, core_seconds: float) -> tuple[pd.DataFrame, Scorer, Space]:
    """Choose the width by our own estimate, which also compiles the engine."""
    protocol = Protocol(job.model, scoring=job.scoring, scale=job.scale, shuffle=False)
    spaces = [space_of(width, 1, job.max_features or width) for width in job.widths]
    space = spaces[len(spaces) // 3]
    for last_try in (False, False, True):
        frame = generated(n_rows, space.n_features, job.n_classes)
        scorer = Scorer(table_of(frame, job.n_classes), protocol)
        enough = core_seconds / make_plan(scorer, space).seconds_per_subset
        better = next((each for each in spaces if each.n_subsets >= enough), spaces[-1])
        if last_try or better is space:
            break
        space = better
    return frame, scorer, space


def _seconds(door: str, job: Job, frame: pd.DataFrame, scorer: Scorer, jobs: int) -> float:
    width = scorer.n_features
    most = job.max_features or (width if width > MAX_COMPLETE else None)
    if door == "selector":
        assert scorer.learner is not None
        model: Any = scorer.learner.estimator
        model = make_pipeline(StandardScaler(), model) if job.scale else model
        selector = ExhaustiveSelector(model, scoring=job.scoring, max_features=most, n_jobs=jobs)
        return timed(partial(selector.fit, frame.iloc[:, :-1], frame["label"]), time.perf_counter)
    task = "classification" if job.n_classes else "regression"
    options: dict[str, Any] = {"task": task, "scoring": job.scoring, "jobs": jobs}
    options |= {"max_features": most} if most else {}
    with tempfile.TemporaryDirectory() as folder:
        data, db = Path(folder) / "table.csv", Path(folder) / "table.duckdb"
        frame.to_csv(data, index=False)
        if door == "warehouse":
            work = partial(Warehouse(db).enumerate, data, job.model, scale=job.scale, **options)
            return timed(work, time.perf_counter)
        words = [f"--{name.replace('_', '-')}={value}" for name, value in options.items()]
        words += ["--scale"] * job.scale
        return command_seconds(PROGRAM, "enumerate", data, "--model", job.model, "--db", db, *words)
