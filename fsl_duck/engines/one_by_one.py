"""What the engines that fit one subset at a time have in common."""

from collections.abc import Callable
from typing import Any

import numpy as np

from fsl_duck.data.encoding import Fold
from fsl_duck.engines import Tallies, count_predictions
from fsl_duck.engines.lattice import selects

_BATCH_CELLS = 2**17


def is_between(value: Any, low: float, high: float) -> bool:
    """Say whether a parameter is a plain number in a closed range."""
    return isinstance(value, int | float) and low <= value <= high


def is_ordinary(fold: Fold) -> bool:
    """Say whether a fold has finite cells, two classes to tell apart and a row to predict."""
    finite = np.isfinite(fold.x_train).all() and np.isfinite(fold.x_test).all()
    return bool(finite and fold.y_test.size and (fold.y_train != fold.y_train[:1]).any())


def tally_each(
    predict: Callable[[np.ndarray, np.ndarray], bool], fold: Fold, masks: np.ndarray, n_runs: int
) -> Tallies:
    """Tally a model that no seed affects.

    `predict(columns, winners)` writes each test row's index among the training classes, or returns
    False to defer the subset.
    """
    classes = np.unique(fold.y_train)
    counts = np.zeros((masks.size, n_runs, 2, fold.n_classes), dtype=np.int32)
    proven = np.zeros(masks.size, dtype=bool)
    batch = max(1, _BATCH_CELLS // max(fold.x_test.shape))
    for start in range(0, masks.size, batch):
        chosen = selects(masks[start : start + batch, None], fold.column_bits)
        winners = np.zeros((len(chosen), fold.y_test.size), dtype=np.int64)
        with np.errstate(all="ignore"):
            for index, switches in enumerate(chosen):
                proven[start + index] = predict(switches.nonzero()[0], winners[index])
        counts[start : start + batch] = count_predictions(fold, classes[winners])[:, None]
    return Tallies(counts, proven)
