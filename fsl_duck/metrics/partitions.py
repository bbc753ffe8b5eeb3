"""Scores that compare the true and the predicted classes as two partitions of the test rows."""

from collections.abc import Callable

import numpy as np

from fsl_duck.metrics.counts import LabelGrader
from fsl_duck.metrics.grading import ratio

# Closer to zero than this, a denominator's rounding would decide the score.
_LEAST_DENOMINATOR = 1e-4


class Confusion:
    """Confusion matrices by (..., true class, predicted class), and what is read from them."""

    def __init__(self, labels: np.ndarray, y: np.ndarray, n_classes: int) -> None:
        rows = labels.reshape(-1, y.size)
        cells = (np.arange(len(rows))[:, None] * n_classes + y) * n_classes + rows
        self.n_rows = y.size
        self.cells = np.bincount(cells.ravel(), minlength=len(rows) * n_classes**2).reshape(
            *labels.shape[:-1], n_classes**2
        )
        self.actual = np.bincount(y, minlength=n_classes)
        self.predicted = self.cells.reshape(*labels.shape[:-1], n_classes, n_classes).sum(axis=-2)

    def pairs(self) -> list[np.ndarray]:
        """Count the pairs of rows together in both partitions, the true, the predicted, and all."""
        groups = self.cells, self.actual, self.predicted, np.array([self.n_rows])
        return [(sizes * (sizes - 1.0)).sum(axis=-1) for sizes in groups]

    def entropies(self) -> list[np.ndarray]:
        """Return the mutual information, and the true and the predicted partition's entropy."""
        shares = np.arange(self.n_rows + 1) / self.n_rows
        terms = -shares * np.log(shares, where=shares > 0, out=np.zeros_like(shares))
        joint, actual, predicted = (
            terms[sizes].sum(axis=-1) for sizes in (self.cells, self.actual, self.predicted)
        )
        return [(actual + predicted - joint).clip(0), actual, predicted]

    def chance_information(self) -> np.ndarray:
        """Return the mutual information expected of random partitions with these class sizes."""
        from scipy.special import gammaln

        n = self.n_rows
        log_factorials = gammaln(np.arange(n + 1) + 1)

        def log_choose(whole: int, part: np.ndarray | int) -> np.ndarray:
            return log_factorials[whole] - log_factorials[part] - log_factorials[whole - part]

        by_size = np.zeros(n + 1)
        for size in np.unique(self.predicted[self.predicted > 0]):
            for actual in self.actual[self.actual > 0]:
                both = np.arange(max(1, actual + size - n), min(actual, size) + 1)
                ways = log_choose(actual, both) + log_choose(n - actual, size - both)
                chances = np.exp(ways - log_choose(n, size))
                by_size[size] += chances @ (both / n * np.log(n * both / (actual * size)))
        return by_size[self.predicted].sum(axis=-1)


def _rand(confusion: Confusion) -> np.ndarray:
    both, actual, predicted, every = confusion.pairs()
    return ratio(every + 2 * both - actual - predicted, every, otherwise=1.0)


def _adjusted_rand(confusion: Confusion) -> np.ndarray:
    both, actual, predicted, every = confusion.pairs()
    room = actual * (every - predicted) + predicted * (every - actual)
    return ratio(2 * (both * every - actual * predicted), room, otherwise=1.0)


def _fowlkes_mallows(confusion: Confusion) -> np.ndarray:
    both, actual, predicted, _ = confusion.pairs()
    return ratio(both, np.sqrt(actual * predicted))


def _information_over(true_share: float) -> Callable[[Confusion], np.ndarray]:
    """Divide the mutual information by a mix of the true and the predicted entropy."""

    def score(confusion: Confusion) -> np.ndarray:
        shared, actual, predicted = confusion.entropies()
        return ratio(shared, true_share * actual + (1 - true_share) * predicted, otherwise=1.0)

    return score


def _adjusted_information(confusion: Confusion) -> np.ndarray:
    (shared, actual, predicted), chance = confusion.entropies(), confusion.chance_information()
    room = (actual + predicted) / 2 - chance
    scores = np.where(room > _LEAST_DENOMINATOR, ratio(shared - chance, room), np.nan)
    return np.where(actual * predicted == 0, actual == predicted, scores)


FORMULAS: dict[str, Callable[[Confusion], np.ndarray]] = {
    "rand_score": _rand,
    "adjusted_rand_score": _adjusted_rand,
    "fowlkes_mallows_score": _fowlkes_mallows,
    "mutual_info_score": lambda confusion: confusion.entropies()[0],
    "homogeneity_score": _information_over(1.0),
    "completeness_score": _information_over(0.0),
    "v_measure_score": _information_over(0.5),
    "normalized_mutual_info_score": _information_over(0.5),
    "adjusted_mutual_info_score": _adjusted_information,
}


class PartitionGrader(LabelGrader):
    def _of_labels(self, labels: np.ndarray) -> np.ndarray:
        return FORMULAS[self.name](Confusion(labels, self.truth.y, self.truth.n_classes))
