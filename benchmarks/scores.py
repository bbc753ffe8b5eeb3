"""What a ranking or probability score, a pipeline or a wide table adds to an engine's CPU time."""

import time
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from benchmarks.common import VARIANTS, Row, generated, table_of
from benchmarks.engines import engine_seconds
from fsl_duck.data.table import Table
from fsl_duck.enumeration.plan import make_plan
from fsl_duck.errors import FslDuckError
from fsl_duck.scoring.protocol import Protocol
from fsl_duck.scoring.scorer import Scorer
from fsl_duck.subsets import space_of

_OF_VALUES = {
    2: ("roc_auc", "average_precision", "neg_log_loss", "neg_brier_score"),
    3: ("roc_auc_ovr", "roc_auc_ovo", "neg_log_loss"),
}


def _seconds(table: Table, model: Any, seconds: float, **options: Any) -> float:
    """Return the seconds a subset, or NaN if the model or its engine lacks that score."""
    try:
        scorer = Scorer(table, Protocol(model, shuffle=False, **options))
        return np.nan if scorer.slow_reason else engine_seconds(scorer, seconds)[0]
    except FslDuckError:
        return np.nan


def rows(variants: Sequence[str], seconds: float) -> Iterator[Row]:
    """Yield each score's time over accuracy's. The target is 3, and 10 for nb."""
    for variant in variants:
        model, scale = VARIANTS[variant]
        for n_classes, names in _OF_VALUES.items():
            table = table_of(generated(569, 16, n_classes), n_classes)
            plain = _seconds(table, model, seconds, scoring="accuracy", scale=scale)
            row: Row = {"model": variant, "classes": n_classes, "accuracy_us": plain * 1e6}
            for name in sorted({*_OF_VALUES[2], *_OF_VALUES[3]}):
                spent = name in names and _seconds(table, model, seconds, scoring=name, scale=scale)
                row[name] = spent / plain if spent else None
            yield row


def pipeline_rows(variants: Sequence[str], seconds: float) -> Iterator[Row]:
    """Yield the time of a user's pipeline over that of its model, which gets scaled columns too."""
    table = table_of(generated(569, 16, 2), 2)
    for model in dict.fromkeys(VARIANTS[variant][0] for variant in variants):
        learner = Scorer(table, Protocol(model)).learner
        assert learner is not None
        pipeline = make_pipeline(SimpleImputer(), StandardScaler(), learner.estimator)
        bare = _seconds(table, model, seconds, scale=True, runs=1)
        yield {
            "model": model,
            "ratio": _seconds(table, pipeline, seconds, runs=1) / bare,
            "target": 1.2,
        }


def width_rows(variants: Sequence[str], seconds: float) -> Iterator[Row]:
    """Yield the time of a subset of 3 from 2,000 over that of one from 20, in a run's blocks."""
    for variant in variants:
        narrow, wide = (_triple_seconds(variant, width, seconds) for width in (20, 2000))
        yield {"model": variant, "narrow_us": narrow * 1e6, "ratio": wide / narrow, "target": 2}


def _triple_seconds(variant: str, width: int, seconds: float) -> float:
    model, scale = VARIANTS[variant]
    scorer = Scorer(table_of(generated(100, width, 2), 2), Protocol(model, scale=scale, runs=1))
    space = space_of(width, 3, 3)
    ranks = space.ranks[-make_plan(scorer, space).block_size :]
    started, n_subsets = time.process_time(), 0
    while time.process_time() - started < seconds:
        n_subsets += len(scorer.scores(space.subsets(ranks)).fitness)
    return (time.process_time() - started) / n_subsets
