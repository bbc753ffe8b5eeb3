"""The selector that searches a table of any width."""

from typing import Any, Self

import numpy as np
from sklearn.utils import check_random_state

from fsl_duck.selection.wide import SelectionRequest, choose
from fsl_duck.selectors.base import Selector


class ScatterSearchSelector(Selector):
    """Choose features from a table of any width.

    Parameters
    ----------
    estimator : the model whose cross-validated score is maximized. None maximizes the CFS merit.
    method : `pgss`, `ss` or `sfs-forward`. By default the first for CFS and the last for a model.
    max_features : never choose more.
    scoring, cv : as in `cross_val_score`.
    shortlist : the most columns that a model tries. By default, what the budget affords.
    budget : evaluations of a model, after which nothing new is started. By default 5,000.
    random_state : seeds the search's draws.

    Attributes
    ----------
    support_ : marks the chosen columns.
    merit_ : their value on the training rows.
    groups_ : maps each predominant column to those that it makes redundant.
    n_candidates_ : how many columns were left to the search.
    """

    def __init__(
        self,
        estimator: Any = None,
        *,
        method: str | None = None,
        max_features: int | None = None,
        scoring: Any = None,
        cv: Any = None,
        shortlist: int | None = None,
        budget: int | None = None,
        random_state: Any = None,
    ) -> None:
        self.estimator = estimator
        self.method = method
        self.max_features = max_features
        self.scoring = scoring
        self.cv = cv
        self.shortlist = shortlist
        self.budget = budget
        self.random_state = random_state

    def fit(self, X: Any, y: Any, groups: Any = None, **params: Any) -> Self:
        """Search. Where CFS finds no feature relevant to the classes, none is chosen.

        Rows that share a value in `groups` stay in one fold. With an estimator, `sample_weight`
        weighs fits and scores. With metadata routing, both go to whatever has asked for them.
        """
        table = self._table(X, y, {"groups": groups, **params})
        objective = None if self.estimator is None else self._protocol(X, table)
        seed = self.random_state
        if not isinstance(seed, int | np.integer):
            seed = check_random_state(seed).randint(2**31 - 1)
        limits = self.max_features, int(seed), self.shortlist, self.budget
        choice = choose(table, SelectionRequest(self.method, objective, *limits))
        self.merit_, self.n_candidates_ = choice.merit, choice.n_candidates
        self.groups_ = {leader: sorted(members) for leader, members in choice.groups.items()}
        self.support_ = np.isin(np.arange(len(table.names)), choice.columns)
        return self
