"""The selector that scores every subset."""

from collections.abc import Mapping, Sequence
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import MetaEstimatorMixin
from sklearn.utils.validation import check_is_fitted

from fsl_duck.data.encoding import switched_on
from fsl_duck.enumeration.dispatch import Enumerated, score_space, start_workers
from fsl_duck.enumeration.limits import checked_space
from fsl_duck.enumeration.plan import make_plan
from fsl_duck.enumeration.results import BEST_PER_SIZE, Keep
from fsl_duck.enumeration.workers import local_jobs
from fsl_duck.errors import FslDuckError, unknown
from fsl_duck.progress import say
from fsl_duck.scoring.scorer import Scorer
from fsl_duck.selection.costs import Prices
from fsl_duck.selection.rules import Scores, pick, within_one_error
from fsl_duck.selectors.base import Selector
from fsl_duck.subsets import NONE, AllSubsets
from fsl_duck.subsets.spaces import MAX_COMPLETE

RULES = ("best", "consensus")


class ExhaustiveSelector(MetaEstimatorMixin, Selector):
    """Score every subset of the features by cross-validation, and keep the best.

    Of tied subsets the smallest wins.

    Parameters
    ----------
    estimator : any scikit-learn classifier, regressor or pipeline.
    scoring, cv : as in `cross_val_score`.
    min_features, max_features : the sizes to score, kept features not counted. By default all
        sizes, which stops at 24 features. With `max_features`, X may have any width.
    rule : `best`, or `consensus`: the subset that `fsl-duck recommend` would choose, on which
        the best subsets agree most. It tends to do better on new rows.
    one_standard_error : keep the smallest subset within one standard error of the best.
    keep : names of features that are in every subset.
    bundles : maps a name to columns that go together.
    n_jobs : processes, as in scikit-learn: None is one, -1 all cores, -2 all but one.

    Attributes
    ----------
    support_ : marks the chosen columns.
    best_score_ : the chosen subset's score. It is the best of many and so optimistic:
        cross-validate the whole pipeline for a fair one.
    best_subsets_ : a frame of the best 1,000 subsets of each size, the best first.
    features_, scores_ : `scores_[mask]` is the score of the subset with bit i set for each
        `features_[i]`, and NaN if it was not scored. Past 24 features `scores_` is None.
    """

    def __init__(
        self,
        estimator: Any,
        *,
        scoring: Any = None,
        cv: Any = None,
        min_features: int | None = None,
        max_features: int | None = None,
        rule: str = "best",
        one_standard_error: bool = False,
        keep: Sequence[str] | None = None,
        bundles: Mapping[str, Sequence[str]] | None = None,
        n_jobs: int | None = None,
    ) -> None:
        self.estimator = estimator
        self.scoring = scoring
        self.cv = cv
        self.min_features = min_features
        self.max_features = max_features
        self.rule = rule
        self.one_standard_error = one_standard_error
        self.keep = keep
        self.bundles = bundles
        self.n_jobs = n_jobs

    def fit(
        self, X: Any, y: Any, groups: Any = None, sample_weight: Any = None, **params: Any
    ) -> Self:
        """Enumerate the subsets.

        Rows that share a value in `groups` stay in one fold. `sample_weight` weighs fits and
        scores. With metadata routing, both go to whatever has asked for them.
        """
        if self.rule not in RULES:
            raise unknown("rule", str(self.rule), RULES)
        if self.one_standard_error and self.rule != "best":
            raise FslDuckError("one_standard_error is a rule of its own. Leave it or rule out.")
        table = self._table(X, y, {"groups": groups, "sample_weight": sample_weight, **params})
        scorer = Scorer(
            table, self._protocol(X, table, keep=self.keep or (), bundles=self.bundles or {})
        )
        found = self._enumerate(scorer)
        self._found = found._replace(fitness=None)
        mask, self.best_score_ = self._choice()
        columns = switched_on(scorer.layout.bits, mask)
        self.features_ = list(scorer.layout.features)
        self.scores_ = _by_mask(found)
        self.support_ = np.isin(np.arange(len(table.names)), columns)
        self._kept = list(scorer.protocol.keep)
        return self

    def _choice(self) -> tuple[int, float]:
        space, _, leaders = self._found
        if self.rule == "consensus":
            return pick(Scores.of(self._found), Prices(np.ones(space.n_features)))[:2]
        place = leaders.best()
        if self.one_standard_error:
            firsts = np.unique(leaders.sizes, return_index=True)[1]
            smaller = within_one_error(leaders.fitness[firsts].tolist(), leaders.by_fold[place])
            place = place if smaller is None else firsts[smaller]
        return space.mask(int(leaders.ranks[place])), float(leaders.fitness[place])

    def _enumerate(self, scorer: Scorer) -> Enumerated:
        least, jobs = (
            scorer.layout.first_mask,
            local_jobs(1 if self.n_jobs is None else self.n_jobs),
        )
        if self.min_features is not None:
            if self.min_features < least:
                raise FslDuckError(f"min_features is {self.min_features}. Give {least} or more.")
            least = self.min_features
        otherwise = "Or use ScatterSearchSelector, or drop some first."
        space = checked_space(
            "X", [scorer], (least, self.max_features), jobs, "max_features=", otherwise
        )
        plan = make_plan(scorer, space)
        if reason := plan.scorer.slow_reason:
            say(f"Subsets are scored by scikit-learn, without an engine. {reason}")
        with start_workers([plan], plan.core_seconds, jobs) as workers:
            return score_space(plan, workers, Keep(space.n_features <= MAX_COMPLETE, BEST_PER_SIZE))

    @property
    def best_subsets_(self) -> pd.DataFrame:
        check_is_fitted(self)
        space, _, leaders = self._found
        leaders = leaders.take(np.lexsort((leaders.ranks, leaders.sizes, -leaders.fitness)))
        names = np.array(self.features_, dtype=object)
        members = space.subsets(leaders.ranks).members
        return pd.DataFrame(
            {
                "features": [[*self._kept, *names[row[row != NONE]]] for row in members],
                "size": leaders.sizes + len(self._kept),
                "score": leaders.fitness,
                "fold_scores": list(leaders.by_fold),
            }
        )


def _by_mask(found: Enumerated) -> np.ndarray | None:
    space, fitness, _ = found
    if fitness is None:
        return None
    scores, ranks = np.full(1 << space.n_features, np.nan), space.ranks
    where = (
        slice(ranks.start, None)
        if isinstance(space, AllSubsets)
        else space.subsets(ranks).batches()[0].masks
    )
    scores[where] = fitness[ranks.start :]
    return scores
