"""Choose features from a table of any width, and measure the choice on held-out rows."""

import math
from dataclasses import dataclass
from random import Random

import numpy as np

from fsl_duck.data.encoding import encode
from fsl_duck.data.table import Table
from fsl_duck.errors import FslDuckError, unknown
from fsl_duck.scoring.cfs import CfsObjective
from fsl_duck.scoring.models import CFS
from fsl_duck.scoring.protocol import Protocol, Split
from fsl_duck.scoring.scorer import Scorer, held_out
from fsl_duck.scoring.uncertainty import Uncertainty
from fsl_duck.search.algorithms import run_search
from fsl_duck.search.grouping import Grouping, Members
from fsl_duck.search.names import METHODS
from fsl_duck.search.objective import ModelObjective, Objective
from fsl_duck.search.result import Progress, Result
from fsl_duck.search.sequential import forward
from fsl_duck.subsets.masks import features_of

DEFAULT_OUTER = Protocol("nb")


@dataclass(frozen=True)
class SelectionRequest:
    """How to choose. An `objective` of None is the CFS merit; a protocol is its model's score.

    A model is too slow to try every column, so it sees the `shortlist` most relevant ones, and
    Scatter Search starts nothing new after `budget` evaluations. Neither limits CFS.
    """

    method: str = "pgss"
    objective: Protocol | None = None
    max_features: int | None = None
    seed: int = 0
    shortlist: int = 50
    budget: int = 5000

    def __post_init__(self) -> None:
        if self.method not in METHODS:
            raise unknown("method", self.method, METHODS)
        for name in ("max_features", "shortlist", "budget"):
            if (value := getattr(self, name)) is not None and value < 1:
                raise FslDuckError(f"--{name.replace('_', '-')} is {value}. Give 1 or more.")
        if self.objective is not None:
            _check_single_columns(self.objective)
            if isinstance(self.objective.model, str) and self.objective.model == CFS:
                object.__setattr__(self, "objective", None)


@dataclass(frozen=True, eq=False)
class Choice:
    """The columns chosen on some rows. Every feature here is a position in the table.

    `merit` is the objective's value on those same rows, so it is no estimate of accuracy. With
    no column it is 0 for CFS and the score of predicting without features for a model.
    `groups` maps each predominant feature, by falling relevance, to its group's other members
    and their SU with it. A regression table has no groups and no `relevance`.
    """

    columns: list[int]
    merit: float | None
    evaluations: int
    trace: list[Progress]
    groups: dict[int, Members]
    relevance: np.ndarray | None


@dataclass(frozen=True, eq=False)
class FoldSelection:
    """A choice made on a fold's training rows, and its scores on the test rows.

    The baseline uses every column. For regression the two accuracies are the outer protocol's
    score, and there is no balanced accuracy.
    """

    choice: Choice
    accuracy: float
    balanced_accuracy: float | None
    baseline_accuracy: float


@dataclass(frozen=True, eq=False)
class Selection:
    """The choice on all rows, and how the same procedure fares on rows that it has not seen."""

    choice: Choice
    folds: list[FoldSelection]

    @property
    def accuracy(self) -> float:
        return float(np.mean([fold.accuracy for fold in self.folds]))

    @property
    def baseline_accuracy(self) -> float:
        return float(np.mean([fold.baseline_accuracy for fold in self.folds]))

    @property
    def n_selected(self) -> float:
        return float(np.mean([len(fold.choice.columns) for fold in self.folds]))


def choose(table: Table, request: SelectionRequest) -> Choice:
    """Choose columns on the rows given. Where no feature is relevant, none is chosen."""
    if table.classes is None and request.objective is not None:
        return _choose_for_regression(table, request)
    everything = Uncertainty.of(table)
    relevant = sorted(everything.ranking())
    grouping = Grouping(everything)
    groups = {leader: grouping.members(leader) for leader in grouping.predominant}
    if not relevant:
        model = request.objective
        merit = 0.0 if model is None else Scorer(table, model).empty_fitness
        return Choice([], merit, 0, [], groups, everything.relevance)

    # An irrelevant feature lowers any merit, so leaving those out costs CFS nothing.
    pool = grouping.predominant if request.method == "pgss" else everything.ranking()
    if request.objective is not None:
        fits = request.method == "sfs-forward" and len(table.names) <= request.shortlist
        pool = list(range(len(table.names))) if fits else pool[: request.shortlist]
    pool = sorted(pool)
    columns, result, evaluations = _search(table, request, pool, everything.among(pool))
    merit = result.best.fitness
    return Choice(columns, merit, evaluations, result.trace, groups, everything.relevance)


def evaluate(table: Table, request: SelectionRequest, outer: Protocol = DEFAULT_OUTER) -> Selection:
    """Choose on all rows, and again from nothing on the training rows of each outer fold."""
    _check_single_columns(outer)
    if request.objective is not None and isinstance(request.objective.folds, list):
        raise FslDuckError(
            "The objective's folds list rows of the whole table, but it is refitted inside each "
            "outer fold. Give it a number of folds or a splitter."
        )
    choice = choose(table, request)
    return Selection(choice, [_hold_out(table, request, outer, s) for s in outer.splits(table)])


def _hold_out(
    table: Table, request: SelectionRequest, outer: Protocol, split: Split
) -> FoldSelection:
    train, test = split
    scoring = None if table.classes is None else "accuracy"
    baseline = held_out(table, outer, range(len(table.names)), train, test, scoring)
    choice = choose(table.take_rows(train), request)
    accuracy = held_out(table, outer, choice.columns, train, test, scoring)
    balanced = None
    if table.classes is not None:
        balanced = held_out(table, outer, choice.columns, train, test, "balanced_accuracy")
    return FoldSelection(choice, accuracy, balanced, baseline)


def _search(
    table: Table, request: SelectionRequest, pool: list[int], uncertainty: Uncertainty | None
) -> tuple[list[int], Result, int]:
    """Search the columns in `pool`. Return the best, the search's result and its evaluations."""
    objective: Objective
    if request.objective is not None:
        objective = ModelObjective(Scorer(table.take_columns(pool), request.objective))
        budget = float(request.budget)
    else:
        assert uncertainty is not None
        objective, budget = CfsObjective(uncertainty), math.inf
    limit = request.max_features or len(pool)
    if request.method == "sfs-forward":
        # Ties go to the first column, as in Weka, so no seed changes this choice.
        result = forward(objective, limit)
    else:
        rng = Random(request.seed)
        result = run_search(request.method, objective, rng, limit, uncertainty, budget)
    return [pool[bit] for bit in features_of(result.best.mask)], result, objective.evaluations


def _choose_for_regression(table: Table, request: SelectionRequest) -> Choice:
    """Search the columns that correlate most with the target; a nominal one, by its best level."""
    from sklearn.feature_selection import r_regression

    rows = np.arange(table.n_rows)
    fold = encode(table, rows, rows[:0])
    strength = np.zeros(len(table.names))
    with np.errstate(invalid="ignore"):
        correlations = r_regression(fold.x_train, fold.y_train)
    np.maximum.at(strength, fold.column_bits, np.abs(correlations))
    pool = sorted(np.argsort(-strength, kind="stable")[: request.shortlist].tolist())
    columns, result, evaluations = _search(table, request, pool, None)
    return Choice(columns, result.best.fitness, evaluations, result.trace, {}, None)


def _check_single_columns(protocol: Protocol) -> None:
    if protocol.keep or protocol.bundles:
        raise FslDuckError("Selection chooses among single columns. Leave out --keep and --bundle.")
