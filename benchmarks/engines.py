"""Each engine beside the `cross_val_score` loop, in CPU seconds a subset on one thread."""

import time
import warnings
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.model_selection import StratifiedKFold, cross_val_score
from threadpoolctl import threadpool_limits

from benchmarks.agreement import fold_of, sklearn_scores
from benchmarks.common import EIGHT, PAPER_SETS, VARIANTS, Row, load, peak_mb, reset_peak, timed
from fsl_duck.enumeration.plan import cut, make_plan
from fsl_duck.scoring.protocol import Protocol
from fsl_duck.scoring.scorer import Scorer

SECONDS_A_SIDE = 1.5
GENERAL = {
    "general-lda": LinearDiscriminantAnalysis(),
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
    "general-lda": (1.5, 0.95),
    "general-extra-trees": (None, 0.95),
}


def rows(shared: Path, names: Sequence[str], variants: Sequence[str]) -> Iterator[Row]:
    for variant in variants:
        model, scale = (GENERAL[variant], False) if variant in GENERAL else VARIANTS[variant]
        for name in names:
            scorer = Scorer(load(shared, name), Protocol(model, scale=scale))
            yield {"model": variant, "set": name, **_measure(scorer)}


def _measure(scorer: Scorer) -> Row:
    """Time tasks of a real run, drawn from the whole mask range, then the loop on their masks."""
    rng = np.random.default_rng(0)
    size = make_plan(scorer).chunk_size
    chunks = list(cut([range(1, 2**scorer.n_features)], size))
    # A forest's runs share no work, so one stands for the ten.
    runs = 1 if scorer.protocol.model == "rf" else scorer.n_runs
    n_folds = len(scorer.splits)
    reset_peak()
    tasks, spent = [], 0.0
    for turn in count():
        masks = np.array(chunks[rng.integers(len(chunks))])
        started = time.process_time()
        scores = scorer.fold_scores(turn % n_folds, masks, runs).scores
        spent += time.process_time() - started
        tasks.append((turn % n_folds, masks, scores))
        if spent > SECONDS_A_SIDE and turn >= min(len(chunks) - 1, 2):
            break
    memory = peak_mb()
    pool = np.concatenate([masks for _, masks, _ in tasks])
    ours = spent / pool.size * n_folds * scorer.n_runs / runs
    theirs = _loop_seconds(scorer, rng.permutation(pool)) * scorer.n_runs
    return {
        "chunk": size,
        "subsets": 2**scorer.n_features - 1,
        "ours": ours,
        "loop": theirs,
        "ratio": theirs / ours,
        "peak_mb": memory,
        **_identical(scorer, tasks, rng),
    }


def _loop_seconds(scorer: Scorer, masks: np.ndarray) -> float:
    """Time one seed of the loop. Filling, encoding and scaling are done for it beforehand."""
    table, everything = scorer.table, np.arange(scorer.table.n_rows)
    whole = fold_of(scorer, (everything, everything[:0]))
    model: Any = clone(scorer.recipe.estimator).set_params(
        **dict.fromkeys(scorer.recipe.seed_params, 0)
    )
    times: list[float] = []
    with threadpool_limits(1), warnings.catch_warnings(action="ignore"):
        for mask in masks:
            x = whole.x_train[:, whole.columns(int(mask))]
            times.append(timed(partial(cross_val_score, model, x, table.y, cv=StratifiedKFold(5))))
            # Dear subsets get longer, so that the mean seldom rests on two or three of them.
            if sum(times) > SECONDS_A_SIDE * (1 if len(times) >= 8 else 4):
                break
    return float(np.mean(times))


def _identical(scorer: Scorer, tasks: list[Any], rng: np.random.Generator) -> Row:
    """Compare fits from the timed chunks with scikit-learn, for a fraction of a second."""
    same: list[bool] = []
    started = time.process_time()
    while not same or time.process_time() - started < SECONDS_A_SIDE / 4:
        number, masks, scores = tasks[rng.integers(len(tasks))]
        place = rng.integers(masks.size)
        fold = fold_of(scorer, scorer.splits[number])
        expected = sklearn_scores(scorer.recipe.estimator, fold, masks[place : place + 1], 1)
        same.append(expected[0, 0] == scores[place, 0])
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
    study = paper[paper["model"].isin([v for v, (_, scale) in VARIANTS.items() if not scale])]
    if len(study):
        ours, theirs = ((study[side] * study["subsets"]).sum() / 86400 for side in ("ours", "loop"))
        name = f"{len(study)} landscapes: {theirs / ours:.0f}x (target 100x for all 84)"
        yield {"model": name, "our_core_days": ours, "loop_core_days": theirs}
