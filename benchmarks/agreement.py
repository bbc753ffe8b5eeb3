"""How many of the engines' scores equal scikit-learn's to 1e-9, on random subsets.

Each model meets every score that its engine serves, on the sets in turn. A subset is compared
on one fold, with one seed. For regression, a set's last numeric column becomes its target.
"""

import time
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import cycle, product
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.common import VARIANTS, Row, load
from fsl_duck.data.table import Table
from fsl_duck.errors import FslDuckError
from fsl_duck.metrics import NAMES, Need, metric_named
from fsl_duck.scoring.protocol import Protocol
from fsl_duck.scoring.scorer import Scorer
from fsl_duck.subsets import subsets_of

_BLOCK = 4
_FOR_NUMBERS = (Need.PREDICTIONS, Need.LIKELIHOOD)


def _as_regression(table: Table) -> Table | None:
    if not table.is_numeric.any():
        return None
    place = np.flatnonzero(table.is_numeric)[-1]
    y = table.values[:, place]
    others = table.take_columns([each for each in range(len(table.names)) if each != place])
    found = replace(others, target=table.names[place], y=y, classes=None)
    found = found.take_rows(np.flatnonzero(~np.isnan(y)))
    return found if np.unique(found.y).size > 2 else None


def _compare(scorer: Scorer, seconds: float, rng: np.random.Generator) -> np.ndarray:
    """Return the differences from scikit-learn, for at least a block of consecutive masks."""
    plain, differences = scorer.without_engine("It is the reference."), []
    folds, started = cycle(rng.permutation(len(scorer.splits)).tolist()), None
    while started is None or time.process_time() - started < seconds:
        first = rng.integers(1, 2**scorer.n_features - _BLOCK)
        block = next(folds), subsets_of(first + np.arange(_BLOCK), scorer.n_features)
        ours = scorer.fold_scores(*block).scores
        # The first call may compile.
        started = started or time.process_time()
        theirs = plain.fold_scores(*block).scores
        differences.append(np.abs(ours - theirs) / np.maximum(1, np.abs(theirs)))
    return np.concatenate(differences, axis=None)


def rows(
    shared: Path, names: Sequence[str], variants: Sequence[str], seconds: float
) -> Iterator[Row]:
    """Yield a row for each model and task, after about `seconds` of fits for each."""
    tables = {"classes": [load(shared, name) for name in names]}
    tables["numbers"] = [each for table in tables["classes"] if (each := _as_regression(table))]
    needs = {name: metric.need for name in NAMES if (metric := metric_named(name))}
    scorings = {
        "classes": [name for name in needs if needs[name] is not Need.PREDICTIONS],
        "numbers": [name for name in needs if needs[name] in _FOR_NUMBERS],
    }
    for variant, task in product(variants, tables):
        (model, scale), rng = VARIANTS[variant], np.random.default_rng(1)
        found, turns = {}, cycle(tables[task])
        for scoring in scorings[task]:
            options: dict[str, Any] = {
                "scoring": scoring,
                "scale": scale,
                "runs": 1,
                "shuffle": False,
            }
            # Many scores are undefined on some sets, such as those with more than two classes.
            for _, table in zip(tables[task], turns, strict=False):
                positive = table.classes[1] if table.classes and len(table.classes) == 2 else None
                try:
                    scorer = Scorer(table, Protocol(model, positive=positive, **options))
                    if not scorer.slow_reason:
                        found[scoring] = _compare(scorer, seconds / len(scorings[task]), rng)
                        break
                except FslDuckError:
                    continue
        if found:
            differences = np.concatenate(list(found.values()))
            yield {
                "model": variant,
                "task": task,
                "scores": len(found),
                "fits": differences.size,
                "differing": int((differences > 1e-9).sum()),
                "largest": differences.max(),
                "where": ", ".join(name for name, each in found.items() if each.max() > 1e-9),
            }
