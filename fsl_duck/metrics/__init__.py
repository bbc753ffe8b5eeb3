"""scikit-learn's scorers for many subsets at once, each written once for all engines.

A `Metric` says what it needs of a model. Its `Grader`, prepared once a fold, reduces blocks of
subsets by test rows to scores, and gives NaN where a score might not be scikit-learn's.
"""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from fsl_duck.metrics import counts, criteria, partitions, probabilities, ranking, regression
from fsl_duck.metrics.counts import BINARY, HITS, PREDICTED, count_labels
from fsl_duck.metrics.grading import Error, Grader, Need, Truth, Twins

__all__ = [
    "BINARY",
    "HITS",
    "PREDICTED",
    "Error",
    "Grader",
    "Metric",
    "Need",
    "Twins",
    "count_labels",
    "metric_named",
]

_KINDS: list[tuple[Iterable[str], Need, type[Grader]]] = [
    (counts.FORMULAS, Need.COUNTS, counts.CountGrader),
    (partitions.FORMULAS, Need.LABELS, partitions.PartitionGrader),
    (ranking.ON_DECISIONS, Need.DECISIONS, ranking.RankingGrader),
    (ranking.ON_PROBABILITIES, Need.PROBABILITIES, ranking.RankingGrader),
    (probabilities.LOG_LOSSES, Need.PROBABILITIES, probabilities.LossGrader),
    (probabilities.BRIER_SCORES, Need.PROBABILITIES, probabilities.LossGrader),
    (regression.NAMES, Need.PREDICTIONS, regression.RegressionGrader),
    (criteria.NAMES, Need.LIKELIHOOD, criteria.CriterionGrader),
]
_FAMILIES = {name: (need, grader) for names, need, grader in _KINDS for name in names}
NAMES = tuple(_FAMILIES)
_UNWEIGHTED = (*partitions.FORMULAS, *counts.LIKELIHOOD_RATIOS, *regression.UNWEIGHTED)


class Metric(NamedTuple):
    """A scorer by its name. `positive` is the class that scikit-learn's `pos_label` would name."""

    name: str
    need: Need
    positive: int

    @property
    def takes_weights(self) -> bool:
        return self.name not in _UNWEIGHTED

    def grader(
        self,
        y_train: np.ndarray,
        y_test: np.ndarray,
        n_classes: int,
        weights: np.ndarray | None = None,
    ) -> Grader:
        """Prepare for one fold. Labels are below `n_classes`, which is 0 for regression."""
        seen = np.unique(y_train) if n_classes else np.arange(0)
        kind = _FAMILIES[self.name][1]
        grader = kind(self.name, self.positive, Truth(y_test, weights, n_classes, seen))
        grader.defined &= self.takes_weights or weights is None
        return grader


def metric_named(scoring: object, positive: int = 1) -> Metric | None:
    """Return the metric of a scorer's name, or None for any other scorer."""
    if not isinstance(scoring, str) or scoring not in _FAMILIES:
        return None
    return Metric(scoring, _FAMILIES[scoring][0], positive)
