"""Each engine beside the `cross_val_score` loop, in CPU seconds a subset on one thread."""

import time
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import count
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.naive_bayes import BernoulliNB

from benchmarks.common import EIGHT, PAPER_SETS, VARIANTS, Row, load, peak_mb, reset_peak
from benchmarks.peers import loop_seconds
from fsl_duck.enumeration.plan import make_plan
from fsl_duck.scoring.models import PAPER_MODELS
from fsl_duck.scoring.protocol import Protocol
from fsl_duck.scoring.scorer import Scorer
from fsl_duck.subsets import AllSubsets, subsets_of

GENERAL = {
    "general-bernoulli": BernoulliNB(),
    "general-extra-trees": ExtraTreesClassifier(20, random_state=0),
}
# The geometric mean over the eight, and the worst of all 14.
TARGETS = {
    "nb": (2000, 100),
    "dt": (1000, 50),
    "rf": (100, 20),
    "knn": (40, 5),
    "svc": (20, 3),
    "lr-scaled": (20, 3),
    "lr": (None, 1),
    "lda": (5000, None),
    "gb": (15, None),
    "general-bernoulli": (None, 0.95),
    "general-extra-trees": (None, 0.95),
}


def rows(
    shared: Path, names: Sequence[str], variants: Sequence[str], seconds: float
) -> Iterator[Row]:
    for variant in variants:
        model, scale = (GENERAL[variant], False) if variant in GENERAL else VARIANTS[variant]
        for name in names:
            protocol = Protocol(model, scale=scale, scoring="accuracy", shuffle=False)
            scorer = Scorer(load(shared, name), protocol)
            yield {"model": variant, "set": name, **_measure(scorer, seconds)}


def _measure(scorer: Scorer, seconds: float) -> Row:
    """Time our side, and then the loop on the same masks, for about `seconds` each."""
    reset_peak()
    ours, tasks = engine_seconds(scorer, seconds)
    memory, rng = peak_mb(), np.random.default_rng(0)
    pool = rng.permutation(np.concatenate([np.array(task.masks) for task in tasks]))
    theirs = loop_seconds(scorer, pool[:10_000].tolist(), seconds)
    return {
        "chunk": len(tasks[0].masks),
        "subsets": 2**scorer.n_features - 1,
        "ours": ours,
        "loop": theirs,
        "ratio": theirs / ours,
        "peak_mb": memory,
        **_identical(scorer, tasks, rng, seconds / 4),
    }


class Task(NamedTuple):
    fold: int
    masks: range
    scores: np.ndarray


def engine_seconds(scorer: Scorer, seconds: float) -> tuple[float, list[Task]]:
    """Return the CPU seconds a subset, from blocks of a real run drawn from all over its range."""
    rng, space = np.random.default_rng(0), AllSubsets(scorer.n_features, 1, scorer.n_features)
    # A forest's runs share no work, so one stands for the ten.
    timed = _one_run(scorer) if scorer.protocol.model == "rf" else scorer
    size, n_folds = make_plan(timed, space).block_size, len(scorer.splits)
    n_blocks, tasks, spent = -(-space.ranks.stop // size), [], 0.0
    for turn in count():
        start = int(rng.integers(n_blocks)) * size
        masks = range(max(start, 1), max(min(start + size, space.ranks.stop), 2))
        started = time.process_time()
        scores = timed.fold_scores(turn % n_folds, space.subsets(masks)).scores
        spent += time.process_time() - started
        tasks.append(Task(turn % n_folds, masks, scores[:, 0].astype(np.float64)))
        if spent > seconds and turn >= min(n_blocks - 1, 2):
            break
    n_fits = sum(len(task.masks) for task in tasks) * timed.n_runs
    return spent / n_fits * n_folds * scorer.n_runs, tasks


def _one_run(scorer: Scorer) -> Scorer:
    return Scorer(scorer.table, replace(scorer.protocol, runs=1))


def _identical(scorer: Scorer, tasks: list[Task], rng: np.random.Generator, seconds: float) -> Row:
    """Compare fits from the timed blocks with scikit-learn's."""
    plain = _one_run(scorer).without_engine("It is the reference.")
    same: list[bool] = []
    started = time.process_time()
    while not same or time.process_time() - started < seconds:
        fold, masks, scores = tasks[rng.integers(len(tasks))]
        place = rng.integers(len(masks))
        expected = plain.fold_scores(fold, subsets_of([masks[place]], scorer.n_features)).scores
        same.append(abs(expected[0, 0] - scores[place]) <= 1e-9)
    return {"checked": len(same), "identical": np.mean(same)}


def against_targets(measured: pd.DataFrame) -> Iterator[Row]:
    """Sum up the paper's sets: a row a model, and one for the whole study."""
    paper = measured[measured["set"].isin(PAPER_SETS)]
    for variant, found in paper.groupby("model", sort=False):
        ratios = found.set_index("set")["ratio"]
        yield {
            "model": variant,
            "mean_of_eight": np.exp(np.log(ratios[ratios.index.isin(EIGHT)]).mean()),
            "mean_target": TARGETS[str(variant)][0],
            "worst": ratios.min(),
            "worst_set": ratios.idxmin(),
            "worst_target": TARGETS[str(variant)][1],
            "our_core_days": (found["ours"] * found["subsets"]).sum() / 86400,
            "loop_core_days": (found["loop"] * found["subsets"]).sum() / 86400,
            "peak_mb": found["peak_mb"].max(),
        }
    study = paper[paper["model"].isin(PAPER_MODELS)]
    if len(study):
        ours, theirs = ((study[side] * study["subsets"]).sum() / 86400 for side in ("ours", "loop"))
        name = f"{len(study)} landscapes: {theirs / ours:.0f}x (target 25x for all 84)"
        yield {"model": name, "our_core_days": ours, "loop_core_days": theirs}
