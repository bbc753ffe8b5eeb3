"""Gaussian naive Bayes: log-likelihoods add over features.

A screen adds them in whatever order is fastest, with a bound on the rounding: `walk` on a narrow
table, and `odds` on a wide one. What no screen settles, `exact` works out as scikit-learn does.
"""

from functools import cached_property
from typing import Any

import numpy as np

from fsl_duck.data.encoding import Fold
from fsl_duck.engines.base import CLASSES, CLASSES_AND_VALUES, Engine, blocks, is_between, outdated
from fsl_duck.engines.columns import ColumnIndex
from fsl_duck.engines.nb.exact import ExactModel, probabilities, rounds_like_scikit_learn
from fsl_duck.engines.nb.moments import moments_of
from fsl_duck.engines.nb.odds import OddsScreen
from fsl_duck.engines.nb.walk import WalkScreen
from fsl_duck.metrics import Metric, Need
from fsl_duck.metrics.ranking import ON_PROBABILITIES, RankingGrader
from fsl_duck.subsets import MASK_BITS, Subsets, subsets_of

# Within this limit no term overflows.
LARGEST_VALUE = 1e50
# Fewer subsets than this do not repay the setting up of a walk.
SHORTEST_WALK = 32
_LOOSEST_SUM = 1e-5


class NaiveBayes(Engine):
    name = "nb"
    needs = CLASSES_AND_VALUES
    chunk = 8192

    def __init__(self, estimator: Any, fold: Fold, metric: Metric, seeds: np.ndarray) -> None:
        super().__init__(estimator, fold, metric, seeds)
        self.only_changes("var_smoothing")
        smoothing = estimator.var_smoothing
        self.require(is_between(smoothing, 0, LARGEST_VALUE), "var_smoothing", "0 to 1e50")
        self.require_values_within(LARGEST_VALUE)
        if not rounds_like_scikit_learn():
            raise outdated(self.model, "scikit-learn or NumPy")
        self.smoothing, self.index = float(smoothing), ColumnIndex(fold.column_bits)
        self.moments = moments_of(fold.x_train, fold.y_train)
        self._has_odds = fold.n_classes == self.grader.truth.seen.size == 2 and (
            metric.need is Need.COUNTS or isinstance(self.grader, RankingGrader)
        )

    def score(self, subsets: Subsets) -> np.ndarray:
        with np.errstate(all="ignore"):
            scores = self._screened(subsets)
            if (left := np.flatnonzero(np.isnan(scores))).size:
                scores[left] = self._exactly(subsets, left)
        return scores

    def _screened(self, subsets: Subsets) -> np.ndarray:
        """Return the scores that a screen settles, and NaN for the others."""
        need, n_rows = self.metric.need, self.fold.y_test.size
        if subsets.n_features <= MASK_BITS:
            if need is Need.COUNTS and len(subsets) >= SHORTEST_WALK:
                counts, doubtful = self._walk.counts(subsets.batches()[0].masks)
                return np.where(doubtful, np.nan, self.grader.counts(counts))
        elif self._has_odds and subsets.members.shape[1] > 1:
            members, scores = (
                np.require(subsets.members, np.int32, ["C", "W"]),
                np.empty(len(subsets)),
            )
            for block in blocks(len(members), 4 if need is Need.COUNTS else n_rows):
                scores[block] = self._odds.scores(members[block])
            return scores
        return np.full(len(subsets), np.nan)

    def _exactly(self, subsets: Subsets, places: np.ndarray) -> np.ndarray:
        members, scores = members_at(subsets, places), np.empty(places.size)
        widths, n_seen = self.index.widths(members), self.grader.truth.seen.size
        for alone in np.unique(widths == 1):
            model = self._alone if alone else self._together
            chosen = np.flatnonzero((widths == 1) == alone)
            for block in blocks(chosen.size, n_seen * max(model.n_rows, widths.max())):
                at = chosen[block]
                scores[at] = self._graded(model.joint(*self.index.of(members[at], widths[at])))
        return scores

    def _graded(self, joint: np.ndarray) -> np.ndarray:
        if self.metric.need in CLASSES:
            if np.isfinite(joint.sum()) and joint.shape[1] > 1:
                return self.grader.logits(joint)
            # A variance of 0 gives NaN, and the first NaN wins.
            return self.grader.labels(self.grader.truth.seen[joint.argmax(axis=1)])
        chances = probabilities(joint, self.grader.outputs)
        if self.metric.name in ON_PROBABILITIES and chances.shape[1] > 1:
            # Huge log-likelihoods round so coarsely that scikit-learn may refuse the probabilities.
            chances[~(np.abs(chances.sum(axis=1) - 1).max(axis=1) < _LOOSEST_SUM)] = np.nan
        return self.grader.probabilities(chances)

    @cached_property
    def _walk(self) -> WalkScreen:
        return WalkScreen(self.fold, self.moments, self.smoothing)

    @cached_property
    def _odds(self) -> OddsScreen:
        return OddsScreen(self.fold, self.moments, self.smoothing, self.grader)

    @cached_property
    def _together(self) -> ExactModel:
        return ExactModel(self.moments, self.fold.x_test, self.smoothing)

    @cached_property
    def _alone(self) -> ExactModel:
        moments = moments_of(self.fold.x_train, self.fold.y_train, alone=True)
        return ExactModel(moments, self.fold.x_test, self.smoothing)


def members_at(subsets: Subsets, places: np.ndarray) -> np.ndarray:
    """Return some rows of `members`, without making those of all the masks for the sake of few."""
    if subsets.n_features <= MASK_BITS and 4 * places.size < len(subsets):
        return subsets_of(subsets.batches()[0].masks[places], subsets.n_features).members
    return subsets.members[places]


ENGINE = NaiveBayes
