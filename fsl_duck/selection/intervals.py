"""How far the mean of some held-out scores may be from the score on new rows."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.special import stdtrit

from fsl_duck.data.table import Table
from fsl_duck.scoring.folds import Split

# The one-sided level at which a choice counts as better than a constant.
CLEARLY = 0.95
_NORMAL_975 = 1.959964
_SHARES = ("accuracy", "auc", "precision", "recall", "f1", "jaccard")


def corrected_error(scores: Sequence[float] | np.ndarray, splits: Sequence[Split]) -> float:
    """Return the standard error of the mean of folds that share training rows.

    The correction is Nadeau and Bengio's (2003): test rows over training rows is added to 1/k.
    """
    n_train, n_test = (sum(split[side].size for split in splits) for side in (0, 1))
    return float(np.std(scores, ddof=1)) * math.sqrt(1 / len(splits) + n_test / n_train)


def is_clear_gain(gains: np.ndarray, splits: Sequence[Split]) -> bool:
    """Say whether the gain in each fold is clearly above 0. One fold can only be above it."""
    if len(splits) < 2:
        return bool(gains[0] > 1e-12)
    return bool(
        gains.mean() > stdtrit(len(splits) - 1, CLEARLY) * corrected_error(gains, splits) + 1e-12
    )


def interval(
    scores: np.ndarray, splits: Sequence[Split], table: Table, scoring: Any
) -> tuple[float, float] | None:
    """Return a 95% interval, or None where one fold is all there is to go by.

    Folds may agree by luck, as when each scores 1. So the interval of a share is never narrower
    than Wilson's for the rows tested.
    """
    mean, name = float(scores.mean()), scoring if isinstance(scoring, str) else ""
    ends: list[float] = []
    if len(splits) > 1:
        margin = stdtrit(len(splits) - 1, 0.975) * corrected_error(scores, splits)
        ends += [mean - margin, mean + margin]
    lowest, highest = -math.inf, math.inf
    if any(word in name for word in _SHARES):
        lowest, highest = 0.0, 1.0
        ends += _wilson(mean, _n_trials(table, splits, name))
    elif name.startswith("neg_"):
        highest = 0.0
    elif name:
        highest = math.inf if "likelihood" in name or name == "mutual_info_score" else 1.0
    return (float(max(min(ends), lowest)), float(min(max(ends), highest))) if ends else None


def _n_trials(table: Table, splits: Sequence[Split], scoring: str) -> float:
    """Count the independent rows tested. A score that weighs classes alike rests on the rarest."""
    tested = np.unique(np.concatenate([test for _, test in splits]))
    units = tested if table.groups is None else table.groups[tested]
    if scoring == "accuracy":
        return np.unique(units).size
    counts = [np.unique(units[table.y[tested] == y]).size for y in np.unique(table.y[tested])]
    return min(len(counts) ** 2 / sum(1 / count for count in counts), np.unique(units).size)


def _wilson(share: float, n: float) -> list[float]:
    pull = _NORMAL_975**2 / n
    margin = math.sqrt(pull * (max(share * (1 - share), 0) + pull / 4))
    return [(share + pull / 2 + sign * margin) / (1 + pull) for sign in (-1, 1)]
