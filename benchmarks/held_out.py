"""Landscapes of training rows beside every subset's score on held-out rows.

With both, any rule of choice is judged by a look-up. They are saved, so they are made only once.
"""

from pathlib import Path
from typing import Any

import numpy as np
from sklearn.model_selection import train_test_split

from benchmarks.common import load
from fsl_duck.data.sources import read_source
from fsl_duck.data.table import Table
from fsl_duck.scoring.protocol import Protocol
from fsl_duck.scoring.scorer import Scorer
from fsl_duck.subsets import AllSubsets

TUNING = ["diabetes", "breast-cancer", "schizo", "vote", "vehicle", "pendigits", "wine", "zoo"]
TESTING = [
    "heart-statlog", "breast-w", "credit-approval", "lymph",
    "page-blocks", "vowel", "letter", "breast_cancer",
]  # fmt: skip
MODELS: dict[str, dict[str, Any]] = {
    "nb": {"model": "nb"},
    "dt": {"model": "dt", "runs": 1},
    "lr-scaled": {"model": "lr", "scale": True},
    "knn-scaled": {"model": "knn", "scale": True},
}
MOST_COLUMNS, MOST_TRAINING_ROWS, MOST_TEST_ROWS = 12, 250, 500


def draw(shared: Path, name: str, number: int) -> tuple[Table, np.ndarray, np.ndarray]:
    """Return some of a table's columns, with training and test rows, anew for each `number`."""
    table = read_source(name).table if name == "breast_cancer" else load(shared, name)
    rng = np.random.default_rng(number)
    table = table.take_columns(sorted(rng.permutation(len(table.names))[:MOST_COLUMNS]))
    n_train = min(MOST_TRAINING_ROWS, table.n_rows * 7 // 10)
    n_test = min(MOST_TEST_ROWS, table.n_rows - n_train)
    rows = np.arange(table.n_rows)
    train, test = train_test_split(
        rows, train_size=n_train, test_size=n_test, stratify=table.y, random_state=number
    )
    return table, train, test


def landscapes(shared: Path, cache: Path, name: str, model: str, number: int) -> np.ndarray:
    """Return accuracy by fold and mask: five folds of the training rows, then the test rows."""
    saved = cache / f"{name}-{model}-{number}.npy"
    if not saved.exists():
        table, train, test = draw(shared, name, number)
        folds = Protocol().splits(table.take_rows(train))
        splits = [*((train[fit], train[tried]) for fit, tried in folds), (train, test)]
        scorer = Scorer(table, Protocol(**MODELS[model], folds=splits))
        space = AllSubsets(scorer.n_features, 1, scorer.n_features)
        by_fold = scorer.scores(space.subsets(space.ranks)).by_fold
        cache.mkdir(parents=True, exist_ok=True)
        np.save(saved, np.pad(by_fold, [(0, 0), (1, 0)], constant_values=-np.inf))
    return np.load(saved)
