"""Scores from counts of predictions."""

from collections.abc import Callable
from functools import partial

import numpy as np

HITS, PREDICTED = 0, 1
# Hits and predictions by class (any leading shape) and test rows by class, to scores.
Metric = Callable[[np.ndarray, np.ndarray, np.ndarray], np.ndarray]


def _ratio(part: np.ndarray, whole: np.ndarray) -> np.ndarray:
    """Divide, giving 0 for 0/0 as scikit-learn's metrics do."""
    return part / np.where(whole == 0, 1, whole)


def _accuracy(hits: np.ndarray, predicted: np.ndarray, actual: np.ndarray) -> np.ndarray:
    return hits.sum(-1) / actual.sum()


def _balanced_accuracy(hits: np.ndarray, predicted: np.ndarray, actual: np.ndarray) -> np.ndarray:
    return _ratio(hits, actual).sum(-1) / np.count_nonzero(actual)


def _averaged(
    by_class: Metric,
    average: str | int,
    hits: np.ndarray,
    predicted: np.ndarray,
    actual: np.ndarray,
) -> np.ndarray:
    scores = by_class(hits, predicted, actual)
    if average == "macro":
        return scores.sum(-1) / np.count_nonzero(predicted + actual, axis=-1)
    if average == "weighted":
        return (scores * actual).sum(-1) / actual.sum()
    return scores[..., int(average)]


_BY_CLASS: dict[str, Metric] = {
    "precision": lambda hits, predicted, actual: _ratio(hits, predicted),
    "recall": lambda hits, predicted, actual: _ratio(hits, actual),
    "f1": lambda hits, predicted, actual: _ratio(2 * hits, predicted + actual),
    "jaccard": lambda hits, predicted, actual: _ratio(hits, predicted + actual - hits),
}
BINARY = tuple(_BY_CLASS)


def metric_named(scoring: object, positive: int) -> Metric | None:
    """Return the named scorer as a function of counts, where counts are enough for it."""
    if scoring in ("accuracy", "f1_micro", "precision_micro", "recall_micro"):
        return _accuracy
    if scoring == "balanced_accuracy":
        return _balanced_accuracy
    name, _, average = str(scoring).partition("_")
    if name in _BY_CLASS and average in ("", "macro", "weighted"):
        return partial(_averaged, _BY_CLASS[name], average or positive)
    return None


def score_counts(metric: Metric, counts: np.ndarray, y_test: np.ndarray) -> np.ndarray:
    actual = np.bincount(y_test, minlength=counts.shape[-1])
    return metric(counts[..., HITS, :], counts[..., PREDICTED, :], actual)
