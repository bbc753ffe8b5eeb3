"""scikit-learn selectors. They work in memory and need no warehouse."""

from collections.abc import Mapping, Sequence
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, MetaEstimatorMixin, is_regressor
from sklearn.feature_selection import SelectorMixin
from sklearn.utils import check_random_state
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from fsl_duck.data.encoding import switched_on
from fsl_duck.data.table import Levels, Table
from fsl_duck.enumeration.chunks import score_landscape
from fsl_duck.enumeration.plan import check_width, make_plan
from fsl_duck.enumeration.workers import start_workers
from fsl_duck.errors import FslDuckError
from fsl_duck.landscape.ranking import best_mask
from fsl_duck.scoring.protocol import DEFAULT_FOLDS, Protocol
from fsl_duck.scoring.scorer import Scorer
from fsl_duck.search.selection import SelectionRequest, choose
from fsl_duck.subsets import subsets_of


class _Selector(SelectorMixin, BaseEstimator):
    estimator: Any
    cv: Any
    support_: np.ndarray

    def _table(self, X: Any, y: Any, groups: Any) -> Table:
        """Check the input as scikit-learn does. A frame's text and category columns are nominal."""
        levels: dict[int, Levels] = {}
        if isinstance(X, pd.DataFrame):
            X = X.copy()
            for place, (_, column) in enumerate(list(X.items())):
                if not pd.api.types.is_numeric_dtype(column := column.infer_objects()):
                    codes, levels[place] = _coded(column.astype(object))
                    X.isetitem(place, np.where(codes < 0, np.nan, codes))
        regression = self.estimator is not None and is_regressor(self.estimator)
        values, y = validate_data(
            self,
            X,
            y,
            dtype=np.float64,
            order="C",
            ensure_all_finite="allow-nan",
            ensure_min_samples=2,
            y_numeric=regression,
        )
        if not regression:
            check_classification_targets(y)
        target, classes = (y.astype(float), None) if regression else _coded(y)
        if classes is not None and len(classes) < 2:
            raise FslDuckError("The target has 1 class. Selection needs two or more.")
        places = range(values.shape[1])
        names = tuple(getattr(self, "feature_names_in_", [f"x{place}" for place in places]))
        subjects = None if groups is None else _coded(np.asarray(groups))[0]
        kinds = tuple(map(levels.get, places))
        return Table(names, values, kinds, "y", target, classes, None, subjects)

    def _folds(self, table: Table) -> Any:
        """Return `cv`; by default five folds, or as many as a very small table allows."""
        most = table.n_rows // 2 if table.classes is None else np.bincount(table.y).max()
        return max(2, min(DEFAULT_FOLDS, most)) if self.cv is None else self.cv

    def _get_support_mask(self) -> np.ndarray:
        check_is_fitted(self)
        return self.support_

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.target_tags.required = True
        return tags


def _coded(labels: Any) -> tuple[np.ndarray, tuple[str, ...]]:
    codes, found = pd.factorize(labels, sort=True)
    names = (int(x) if isinstance(x, float) and x.is_integer() else x for x in found.tolist())
    return codes.astype(np.int64), tuple(map(str, names))


class ExhaustiveSelector(MetaEstimatorMixin, _Selector):
    """Score every subset of up to 24 features by cross-validation, and keep the best.

    Of tied subsets the smallest wins. With `one_standard_error`, the smallest whose score is
    within one standard error of the best. `scoring` and `cv` are as in `cross_val_score`. `keep`
    names features that are always in, and `bundles` maps a name to columns that go together.

    After `fit`, `support_` marks the chosen columns, and `scores_[mask]` is the score of the
    subset with bit i set for each `features_[i]`. `best_score_`, the chosen subset's, is the best
    of many and so optimistic: cross-validate the whole pipeline for a fair one.
    """

    def __init__(
        self,
        estimator: Any,
        *,
        scoring: Any = None,
        cv: Any = None,
        one_standard_error: bool = False,
        keep: Sequence[str] | None = None,
        bundles: Mapping[str, Sequence[str]] | None = None,
        n_jobs: int | None = None,
    ) -> None:
        self.estimator = estimator
        self.scoring = scoring
        self.cv = cv
        self.one_standard_error = one_standard_error
        self.keep = keep
        self.bundles = bundles
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: Any, groups: Any = None) -> Self:
        """Enumerate the subsets. Rows that share a value in `groups` stay in one fold."""
        table = self._table(X, y, groups)
        protocol = Protocol(
            self.estimator,
            folds=self._folds(table),
            scoring=self.scoring,
            keep=self.keep or (),
            bundles=self.bundles or {},
        )
        scorer = Scorer(table, protocol)
        check_width("X", scorer.n_features, "Use ScatterSearchSelector, or drop some first.")
        plan = make_plan(scorer)
        with start_workers(
            plan.seconds_per_subset * 2**scorer.n_features, self.n_jobs or 1
        ) as pool:
            fitness = score_landscape(scorer, plan, pool)
        mask = best_mask(fitness)
        if self.one_standard_error:
            good = (
                fitness
                >= fitness[mask]
                - pd.Series(
                    scorer.scores(subsets_of([mask], scorer.n_features)).by_fold[:, 0].tolist()
                ).sem()
            )
            size = np.bitwise_count(np.arange(fitness.size))
            mask = best_mask(np.where(good & (size == size[good].min()), fitness, -np.inf))
        self.features_ = list(scorer.layout.features)
        self.scores_ = np.where(np.isinf(fitness), np.nan, fitness)
        self.best_score_ = float(fitness[mask])
        self.support_ = np.isin(np.arange(len(table.names)), switched_on(scorer.layout.bits, mask))
        return self


class ScatterSearchSelector(_Selector):
    """Choose features from a table of any width by `pgss`, `ss` or `sfs-forward`.

    The search maximizes the CFS merit or, given an `estimator`, its cross-validated `scoring`.

    After `fit`, `support_` marks the chosen columns, `merit_` is their value on the training
    rows, and `groups_` maps each predominant column to those that it makes redundant.
    """

    def __init__(
        self,
        estimator: Any = None,
        *,
        method: str = "pgss",
        max_features: int | None = None,
        scoring: Any = None,
        cv: Any = None,
        random_state: Any = None,
    ) -> None:
        self.estimator = estimator
        self.method = method
        self.max_features = max_features
        self.scoring = scoring
        self.cv = cv
        self.random_state = random_state

    def fit(self, X: Any, y: Any, groups: Any = None) -> Self:
        """Search. Where no feature is relevant to the classes, none is chosen."""
        table = self._table(X, y, groups)
        objective = None
        if self.estimator is not None:
            objective = Protocol(self.estimator, folds=self._folds(table), scoring=self.scoring)
        seed = self.random_state
        if not isinstance(seed, int | np.integer):
            seed = check_random_state(seed).randint(2**31 - 1)
        choice = choose(
            table, SelectionRequest(self.method, objective, self.max_features, int(seed))
        )
        self.merit_ = choice.merit
        self.groups_ = {leader: sorted(members) for leader, members in choice.groups.items()}
        self.support_ = np.isin(np.arange(len(table.names)), choice.columns)
        return self
