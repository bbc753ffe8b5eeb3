"""How many of the engines' scores equal scikit-learn's, on 200 random subsets of every set.

A subset is compared on all its folds and runs. For rf, and on the two largest sets, it is
compared on one fit. scikit-learn's side takes over an hour, and is cached in the temp folder.
"""

import tempfile
import warnings
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from joblib import Memory
from sklearn.base import clone
from threadpoolctl import threadpool_limits

from benchmarks.common import LARGEST, VARIANTS, Row, load
from fsl_duck.data.encoding import Fold
from fsl_duck.scoring.fitting import Fitter
from fsl_duck.scoring.identity import environment
from fsl_duck.scoring.protocol import Protocol, Split
from fsl_duck.scoring.scorer import Scorer

N_SUBSETS = 200
_MEMORY = Memory(Path(tempfile.gettempdir()) / "fsl-duck-benchmarks", verbose=0)


def fold_of(scorer: Scorer, split: Split) -> Fold:
    """Return the filled, encoded and scaled rows that the scorer's model sees."""
    return Fitter(scorer.table, scorer.recipe, split, scorer.layout.bits).fold


def sklearn_scores(estimator: Any, fold: Fold, masks: np.ndarray, runs: int) -> np.ndarray:
    """Return the accuracy of plain fits, by mask and seed."""
    scores = np.empty((masks.size, runs))
    with threadpool_limits(1), warnings.catch_warnings(action="ignore"):
        for place, seed in np.ndindex(scores.shape):
            model, columns = clone(estimator), fold.columns(int(masks[place]))
            if model.get_params().get("random_state", 0) is None:
                model.set_params(random_state=seed)
            model.fit(fold.x_train.take(columns, axis=1), fold.y_train)
            scores[place, seed] = model.score(fold.x_test.take(columns, axis=1), fold.y_test)
    return scores


@_MEMORY.cache
def _reference(estimator: Any, fold: Fold, masks: np.ndarray, runs: int, where: str) -> np.ndarray:
    return sklearn_scores(estimator, fold, masks, runs)


def comparisons(
    shared: Path, name: str, variant: str
) -> Iterator[tuple[Scorer, int, np.ndarray, np.ndarray]]:
    """Yield, for each fold, the masks to compare and scikit-learn's scores for them."""
    model, scale = VARIANTS[variant]
    table = load(shared, name)
    scorer = Scorer(table, Protocol(model, scale=scale))
    masks = 1 + np.random.default_rng(1).choice(2**scorer.n_features - 1, N_SUBSETS, replace=False)
    one_fit = model == "rf" or name in LARGEST
    for number, split in enumerate(scorer.splits):
        chosen = masks[number :: len(scorer.splits)] if one_fit else masks
        fold, runs = fold_of(scorer, split), 1 if one_fit else scorer.n_runs
        yield (
            scorer,
            number,
            chosen,
            _reference(scorer.recipe.estimator, fold, chosen, runs, environment()),
        )


def rows(shared: Path, names: Sequence[str], variants: Sequence[str]) -> Iterator[Row]:
    for variant in variants:
        for name in names:
            wrong, n_fits = set(), 0
            for scorer, fold, masks, expected in comparisons(shared, name, variant):
                found = scorer.fold_scores(fold, masks, runs=expected.shape[1]).scores
                wrong |= set(masks[(found != expected).any(axis=1)])
                n_fits += expected.size
            yield {
                "model": variant,
                "set": name,
                "fits": n_fits,
                "identical": 1 - len(wrong) / N_SUBSETS,
            }
