"""Scores that follow from how often each class was predicted, and how often rightly."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from fsl_duck.metrics.grading import Error, Grader, Truth, Twins, as_blocks, error_by_block, ratio

HITS, PREDICTED = 0, 1


class Counts(NamedTuple):
    """Weights by (..., class). `present` marks the classes of any row, weighted or not."""

    hits: np.ndarray
    predicted: np.ndarray
    actual: np.ndarray
    present: Callable[[], np.ndarray]
    positive: int


def count_labels(
    labels: np.ndarray, y: np.ndarray, n_classes: int, weights: np.ndarray | None = None
) -> np.ndarray:
    """Turn labels of shape (..., test rows) into counts of shape (..., 2, classes)."""
    rows = labels.reshape(-1, y.size)
    outcome = (rows != y) + 2 * np.arange(len(rows))[:, None]
    cells = (outcome * n_classes + rows).ravel()
    spread = None if weights is None else np.tile(weights, len(rows))
    counts = np.bincount(cells, spread, len(rows) * 2 * n_classes)
    # The second row holds the misses so far; predictions are hits plus misses.
    return counts.reshape(*labels.shape[:-1], 2, n_classes).cumsum(-2)


def _total(by_class: np.ndarray) -> np.ndarray:
    # A sum along a short last axis is several times slower.
    return np.einsum("...c->...", by_class)


def _accuracy(counts: Counts) -> np.ndarray:
    return _total(counts.hits) / counts.actual.sum()


def _balanced_accuracy(counts: Counts) -> np.ndarray:
    return _total(ratio(counts.hits, counts.actual)) / np.count_nonzero(counts.actual)


def _matthews(counts: Counts) -> np.ndarray:
    predicted, actual = counts.predicted.astype(np.float64), counts.actual
    total = _total(predicted)
    covariance = _total(counts.hits) * total - predicted @ actual
    spreads = (total**2 - _total(predicted**2)) * (actual.sum() ** 2 - actual @ actual)
    return ratio(covariance, np.sqrt(spreads))


def _likelihood_ratio(of_positives: bool, counts: Counts) -> np.ndarray:
    """Compare how often the positive rows and the others get one of the two predictions."""
    yes, no = counts.positive, 1 - counts.positive
    rates = ratio(counts.hits, counts.actual)
    if of_positives:
        return ratio(rates[..., yes], 1 - rates[..., no], otherwise=1.0)
    return -ratio(1 - rates[..., yes], rates[..., no], otherwise=1.0)


_BY_CLASS: dict[str, Callable[..., np.ndarray]] = {
    "precision": lambda hits, predicted, actual: ratio(hits, predicted),
    "recall": lambda hits, predicted, actual: ratio(hits, actual),
    "f1": lambda hits, predicted, actual: ratio(2 * hits, predicted + actual),
    "jaccard": lambda hits, predicted, actual: ratio(hits, predicted + actual - hits),
}


def _averaged(by_class: Callable[..., np.ndarray], average: str, counts: Counts) -> np.ndarray:
    tallies = counts.hits, counts.predicted, counts.actual
    if average == "_micro":
        return by_class(*map(_total, tallies))
    if average == "_macro":
        return _total(by_class(*tallies)) / np.count_nonzero(counts.present(), axis=-1)
    if average == "_weighted":
        return _total(by_class(*tallies) * counts.actual) / counts.actual.sum()
    return by_class(*(tally[..., counts.positive] for tally in tallies))


LIKELIHOOD_RATIOS: dict[str, Callable[[Counts], np.ndarray]] = {
    "positive_likelihood_ratio": partial(_likelihood_ratio, True),
    "neg_negative_likelihood_ratio": partial(_likelihood_ratio, False),
}
FORMULAS: dict[str, Callable[[Counts], np.ndarray]] = {
    "accuracy": _accuracy,
    "balanced_accuracy": _balanced_accuracy,
    "matthews_corrcoef": _matthews,
    **LIKELIHOOD_RATIOS,
    **{
        name + average: partial(_averaged, by_class, average)
        for name, by_class in _BY_CLASS.items()
        for average in ("", "_micro", "_macro", "_weighted")
    },
}
BINARY = (*_BY_CLASS, *LIKELIHOOD_RATIOS)


class LabelGrader(Grader):
    """A grader that looks only at the predicted classes."""

    def labels(self, labels: np.ndarray) -> np.ndarray:
        known = labels.min(axis=-1) >= 0
        scores = self._of_labels(labels if known.all() else labels.clip(0))
        return self._proven(np.where(known, scores, np.nan))

    def logits(
        self, values: np.ndarray, error: Error = 0.0, twins: Twins | None = None
    ) -> np.ndarray:
        from fsl_duck.metrics.winners import pick_winners

        blocks, n_rows = as_blocks(values), values.shape[-1]
        labels, seen = np.empty((len(blocks), n_rows), np.int64), self.truth.seen.astype(np.int64)
        pick_winners(blocks, error_by_block(error, values), seen, labels, np.empty((2, n_rows)))
        return self.labels(labels.reshape(*values.shape[:-2], n_rows))

    def _of_labels(self, labels: np.ndarray) -> np.ndarray:
        raise NotImplementedError


class CountGrader(LabelGrader):
    def __init__(self, name: str, positive: int, truth: Truth) -> None:
        super().__init__(name, positive, truth)
        self._actual = truth.class_weights
        # Of two classes, the score of every possible outcome, once many subsets have asked.
        self._table: np.ndarray | None = None
        several = np.count_nonzero(self._actual) > 1
        if name in BINARY:
            self.defined &= truth.n_classes == 2
        # With one true class, scikit-learn's weighted MCC is a ratio of rounding errors.
        if name in LIKELIHOOD_RATIOS or (name == "matthews_corrcoef" and truth.weights is not None):
            self.defined &= bool(several)

    def counts(self, counts: np.ndarray) -> np.ndarray:
        if self.truth.weights is not None:
            return np.full(counts.shape[:-2], np.nan)
        return self._proven(self._score(counts, lambda: counts[..., PREDICTED, :] + self._actual))

    @property
    def stride(self) -> int:
        """One more than the most false alarms: rows of the first class given the second."""
        return round(self._actual[0]) + 1

    def outcomes(self, outcomes: np.ndarray) -> np.ndarray:
        """Score two unweighted classes from hits * `stride` + false alarms. -1 defers."""
        n_outcomes = self.stride * (self.truth.y.size - self.stride + 2)
        if self._table is None and outcomes.size * 4 > n_outcomes:
            self._table = self._of_outcomes(np.append(np.arange(n_outcomes), -1))
        return self._of_outcomes(outcomes) if self._table is None else self._table.take(outcomes)

    def _of_outcomes(self, outcomes: np.ndarray) -> np.ndarray:
        hits, false_alarms = np.divmod(outcomes.clip(0), self.stride)
        alarms = hits + false_alarms
        cells = [self.stride - 1 - false_alarms, hits, self.truth.y.size - alarms, alarms]
        scores = self.counts(np.stack(cells, axis=-1).reshape(*hits.shape, 2, 2))
        return np.where(outcomes < 0, np.nan, scores)

    def logits(
        self, values: np.ndarray, error: Error = 0.0, twins: Twins | None = None
    ) -> np.ndarray:
        from fsl_duck.metrics.winners import count_signs

        y, weights, n_classes, _ = self.truth
        if n_classes != 2 or weights is not None or values.shape[-2] != 1:
            return super().logits(values, error)
        blocks = as_blocks(values)
        found, worths = np.empty(len(blocks), np.int64), np.where(y, self.stride, 1)
        count_signs(blocks, error_by_block(error, values), worths, found)
        return self.outcomes(found).reshape(values.shape[:-2])

    def _of_labels(self, labels: np.ndarray) -> np.ndarray:
        y, weights, n_classes, _ = self.truth
        counts = count_labels(labels, y, n_classes, weights)

        def present() -> np.ndarray:
            plain = counts if weights is None else count_labels(labels, y, n_classes)
            return plain[..., PREDICTED, :] + np.bincount(y, minlength=n_classes)

        return self._score(counts, present)

    def _score(self, counts: np.ndarray, present: Callable[[], np.ndarray]) -> np.ndarray:
        if not self.defined:
            return np.full(counts.shape[:-2], np.nan)
        hits, predicted = counts[..., HITS, :], counts[..., PREDICTED, :]
        return FORMULAS[self.name](Counts(hits, predicted, self._actual, present, self.positive))
