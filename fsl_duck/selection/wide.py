"""Choosing features from a table of any width, by a search."""

from dataclasses import dataclass
from random import Random

import numpy as np

from fsl_duck.data.encoding import encode
from fsl_duck.data.table import Table
from fsl_duck.errors import FslDuckError, unknown
from fsl_duck.scoring.models import is_cfs
from fsl_duck.scoring.protocol import Protocol
from fsl_duck.scoring.scorer import Scorer
from fsl_duck.scoring.uncertainty import Uncertainty
from fsl_duck.search.algorithms import run_search
from fsl_duck.search.grouping import Grouping, Members
from fsl_duck.search.merit import CfsObjective
from fsl_duck.search.names import METHODS
from fsl_duck.search.objective import ModelObjective, Objective
from fsl_duck.search.result import Progress, Result
from fsl_duck.search.scatter import GroupScatterSearch
from fsl_duck.search.sequential import forward
from fsl_duck.subsets.masks import features_of

DEFAULT_BUDGET = 5000
# Without a limit on the size, the budget must pay for this many steps of forward selection.
_EXPECTED_STEPS = 10
_FIRST_RULES_SHORTLIST = 50


@dataclass(frozen=True)
class SelectionRequest:
    """How to choose.

    method: one of METHODS. By default pgss for CFS, and sfs-forward for a model.
    objective: None is the CFS merit; a protocol is its model's cross-validated score.
    shortlist: the most columns that a model tries. By default, as many as the budget affords.
    budget: the evaluations of a model after which Scatter Search starts nothing new.
    """

    method: str | None = None
    objective: Protocol | None = None
    max_features: int | None = None
    seed: int = 0
    shortlist: int | None = None
    budget: int | None = None

    def __post_init__(self) -> None:
        if self.objective is not None and is_cfs(self.objective.model):
            object.__setattr__(self, "objective", None)
        if self.method is None:
            by_filter = self.objective is None or self.objective.rules == 1
            object.__setattr__(self, "method", "pgss" if by_filter else "sfs-forward")
        if self.method not in METHODS:
            raise unknown("method", str(self.method), METHODS)
        for name in ("max_features", "shortlist", "budget"):
            if (value := getattr(self, name)) is not None and value < 1:
                raise FslDuckError(f"--{name.replace('_', '-')} is {value}. Give 1 or more.")
        if self.objective is None and (self.shortlist or self.budget):
            raise FslDuckError(
                "--shortlist and --budget limit a model's search, and CFS needs no limit. "
                "Name a model with --objective, or leave them out."
            )

    @property
    def n_affordable(self) -> int:
        if self.shortlist:
            return self.shortlist
        if self.objective is not None and self.objective.rules == 1:
            return _FIRST_RULES_SHORTLIST
        steps = min(self.max_features or _EXPECTED_STEPS, _EXPECTED_STEPS)
        return max((self.budget or DEFAULT_BUDGET) // steps, self.max_features or 1)


@dataclass(frozen=True, eq=False)
class Choice:
    """The columns chosen on some rows. Every feature here is a position in the table.

    `merit` is the objective's value on those same rows, so it is no estimate of a score. With
    no column it is 0 for CFS and the score of predicting without features for a model.
    `n_candidates` columns were left to the search. `groups` maps each predominant feature, by
    falling relevance, to its group's other members and their SU with it. A regression table has
    no groups and no `relevance`.
    """

    columns: list[int]
    merit: float | None
    evaluations: int
    trace: list[Progress]
    n_candidates: int
    groups: dict[int, Members]
    relevance: np.ndarray | None


def choose(table: Table, request: SelectionRequest) -> Choice:
    """Choose columns on the rows given. Where CFS finds no feature relevant, it chooses none."""
    model = request.objective
    uncertainty = None if model is not None and table.classes is None else Uncertainty.of(table)
    grouping = uncertainty and Grouping(uncertainty)
    groups = {lead: grouping.members(lead) for lead in grouping.predominant} if grouping else {}
    relevance = uncertainty.relevance if uncertainty else None
    pool = sorted(_candidates(table, request, uncertainty, list(groups)))
    if not pool:
        merit = 0.0 if model is None else Scorer(table, model).empty_fitness
        return Choice([], merit, 0, [], 0, groups, relevance)

    guide = uncertainty and uncertainty.among(pool)
    objective: Objective
    if model is not None:
        objective = ModelObjective(Scorer(table.take_columns(pool), model))
    else:
        assert guide is not None
        objective = CfsObjective(guide)
    (mask, merit), trace = _search(objective, request, guide)
    columns = [pool[bit] for bit in features_of(mask)]
    return Choice(columns, merit, objective.evaluations, trace, len(pool), groups, relevance)


def _candidates(
    table: Table, request: SelectionRequest, uncertainty: Uncertainty | None, leaders: list[int]
) -> list[int]:
    """Return the columns to search. A filter narrows a model's only as far as it must."""
    # An irrelevant feature lowers any merit, so leaving those out costs CFS nothing.
    relevant = [] if uncertainty is None else uncertainty.ranking()
    preferred = leaders if request.method == "pgss" else relevant
    if request.objective is None:
        return preferred
    n_columns, most = len(table.names), request.n_affordable
    if request.objective.rules == 1 and uncertainty is not None:
        takes_all = relevant and request.method == "sfs-forward" and n_columns <= most
        return list(range(n_columns)) if takes_all else preferred[:most]
    if n_columns <= most:
        return list(range(n_columns))
    return list(dict.fromkeys([*preferred, *relevant, *_by_association(table)]))[:most]


def _by_association(table: Table) -> list[int]:
    """Rank columns by their F statistic with the target; a nominal one, by its best level."""
    from sklearn.feature_selection import f_classif, f_regression

    rows = np.arange(table.n_rows)
    fold = encode(table, rows, rows[:0])
    varies = np.ptp(fold.x_train, axis=0) > 0
    strength = np.zeros(len(table.names))
    if varies.any():
        test = f_regression if table.classes is None else f_classif
        with np.errstate(all="ignore"):
            statistics, _ = test(fold.x_train[:, varies], fold.y_train)
        np.fmax.at(strength, fold.column_bits[varies], statistics)
    return np.argsort(-strength, kind="stable").tolist()


def _search(objective: Objective, request: SelectionRequest, guide: Uncertainty | None) -> Result:
    model, limit = request.objective, request.max_features or objective.n_features
    if request.method == "sfs-forward":
        # Ties go to the first column, as in Weka, so no seed changes this choice.
        return forward(objective, limit)
    rng, budget = (
        Random(request.seed),
        np.inf if model is None else request.budget or DEFAULT_BUDGET,
    )
    if model is not None and model.rules > 1:
        if request.method == "pgss" and guide is not None:
            everything = range(objective.n_features)
            return GroupScatterSearch(objective, Grouping(guide), limit, rng, everything).run(
                budget
            )
        guide = None
    return run_search(str(request.method), objective, rng, limit, guide, budget)
