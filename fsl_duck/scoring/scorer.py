"""Cross-validated fitness of subsets: an engine where one proves it, scikit-learn elsewhere."""

import copy
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np

from fsl_duck.data.encoding import ALWAYS
from fsl_duck.data.table import Table
from fsl_duck.errors import FslDuckError
from fsl_duck.scoring.building import KD_TREE_COLUMNS, has_wide_integer_knn, make_learner
from fsl_duck.scoring.cfs import MeritFold
from fsl_duck.scoring.fitting import Fitter
from fsl_duck.scoring.folds import Split, keeps_rows_apart
from fsl_duck.scoring.learner import Learner
from fsl_duck.scoring.models import is_cfs
from fsl_duck.scoring.protocol import Protocol
from fsl_duck.scoring.rounding import rounded, unit_of
from fsl_duck.scoring.scores import CRITERIA, check_folds
from fsl_duck.scoring.serving import ModelFold
from fsl_duck.scoring.uncertainty import Uncertainty
from fsl_duck.subsets import Subsets, subsets_of
from fsl_duck.subsets.spaces import MAX_COMPLETE

# Folds stay prepared while they fit in this. With its engine, a fold takes a few times its cells.
_PREPARED_BYTES, _BYTES_A_CELL, _LEAST_BYTES_A_FOLD = 800 * 2**20, 40, 4 * 2**20


class FoldScores(NamedTuple):
    """Scores by subset and run, and how many of the fits stopped before converging."""

    scores: np.ndarray
    unconverged: int


class Scored(NamedTuple):
    """Each subset's fitness, and `by_fold[fold, subset]`: its score averaged over runs."""

    fitness: np.ndarray
    by_fold: np.ndarray
    unconverged: int


class Scorer:
    """The fitness function of one table under one protocol.

    It can be sent to a worker, and serves one thread at a time. The CFS merit, `aic` and `bic`
    have one fold, of all rows; the merit has no `learner`.
    """

    def __init__(self, table: Table, protocol: Protocol) -> None:
        self.table, self.protocol = table, protocol
        self.layout = protocol.layout(table)
        self.n_features = len(self.layout.features)
        self.is_filter = is_cfs(protocol.model)
        if self.is_filter:
            _check_filter(table, protocol)
        self.learner = None if self.is_filter else make_learner(table, protocol)
        self.scoring: Any = self.learner.scoring if self.learner else "cfs_merit"
        self.n_runs = self.learner.seeds.size if self.learner else 1
        rows = np.arange(table.n_rows)
        uses_all_rows = self.is_filter or self.scoring in CRITERIA
        self.splits = [(rows, rows)] if uses_all_rows else protocol.splits(table)
        check_folds(table, self.scoring, self.splits)
        self._slow_reason: str | None = None
        if protocol.engine == "sklearn":
            self._slow_reason = "--engine sklearn was given. Leave it out to use an engine."
        self._folds: dict[int, ModelFold | MeritFold] = {}

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_folds": {}}

    def with_unit(self, unit: float) -> Self:
        """Return a scorer that rounds as a stored landscape does."""
        other = copy.copy(self)
        other.unit = unit
        return other

    def without_engine(self, reason: str) -> Self:
        """Return a scorer that leaves every subset to scikit-learn."""
        other = copy.copy(self)
        other._slow_reason = reason
        return other

    @property
    def positive(self) -> str | None:
        """The label of the positive class, where there are two and one is known to be."""
        position = self.learner.positive if self.learner else None
        return None if position is None else (self.table.classes or ())[position]

    @cached_property
    def holds_rows_out(self) -> bool:
        """Whether the scores come from rows that the model was not fitted on."""
        return keeps_rows_apart(self.splits)

    @cached_property
    def unit(self) -> float:
        """The power of ten to 1e-9 of which fitness is rounded."""
        scoring = self.scoring
        has_unit = callable(scoring) or scoring.startswith("neg_") or scoring in CRITERIA
        if self.learner is None or not has_unit:
            return 1.0
        # One feature sets the scale even when all of them together fit perfectly.
        is_narrow = self.n_features <= MAX_COMPLETE and scoring not in CRITERIA
        tried = [
            np.flatnonzero(self.layout.bits < n) for n in (1, self.n_features)[: 1 + is_narrow]
        ]
        sizes = [_score_columns(self.table, self.learner, each, self.splits[0]) for each in tried]
        return unit_of(np.array(sizes))

    @cached_property
    def empty_fitness(self) -> float | None:
        """The score of predicting without features, or None where the scorer cannot judge that."""
        if self.learner is None:
            return 0.0
        try:
            scores = [_score_columns(self.table, self.learner, [], split) for split in self.splits]
        except FslDuckError:
            return None
        return float(rounded(np.asarray(np.mean(scores)), self.unit))

    @property
    def engine_name(self) -> str:
        return self._fold(0).engine_name

    @property
    def slow_reason(self) -> str | None:
        """Why no engine serves and what would bring one back, in one line; None if one does."""
        return self._fold(0).slow_reason

    def slow_part(self, max_features: int) -> str | None:
        """Say which of the subsets up to a size the engine must leave to scikit-learn, and why."""
        is_ruled_out = self.learner is not None and has_wide_integer_knn(self.learner)
        if not is_ruled_out or max_features <= KD_TREE_COLUMNS or self.slow_reason:
            return None
        return (
            f"Subsets of over {KD_TREE_COLUMNS} columns are scored by scikit-learn, whose kNN "
            "breaks the ties of integers otherwise. With astype(float) the engine serves them."
        )

    @property
    def chunk(self) -> int:
        """How many subsets the engine likes to get at once."""
        return self._fold(0).chunk

    def _fold(self, number: int) -> ModelFold | MeritFold:
        if number in self._folds:
            return self._folds[number]
        # Folds are visited in turn, so dropping the oldest would drop each just before its use.
        if len(self._folds) > self._n_kept_folds:
            self._folds.popitem()
        if self.learner is None:
            self._folds[number] = MeritFold(Uncertainty.of(self.table))
        else:
            fitter = Fitter(self.table, self.learner, self.splits[number], self.layout.bits)
            self._folds[number] = ModelFold(fitter, self._slow_reason)
        return self._folds[number]

    @cached_property
    def _n_kept_folds(self) -> int:
        width = sum(len(levels) if levels else 1 for levels in self.table.levels)
        size = max(self.table.n_rows * width * _BYTES_A_CELL, _LEAST_BYTES_A_FOLD)
        return _PREPARED_BYTES // size

    def fold_scores(self, fold: int, subsets: Subsets) -> FoldScores:
        """Score subsets on one fold, in every run."""
        prepared = self._fold(fold)
        was_fast = prepared.slow_reason is None
        scores = FoldScores(*prepared.scores(subsets))
        if was_fast and prepared.slow_reason:
            # An engine that has failed would fail on the other folds too.
            self._slow_reason, self._folds = prepared.slow_reason, {}
        return scores

    def scores(self, subsets: Subsets) -> Scored:
        """Score subsets on every fold. Fitness is the mean over folds, then runs, rounded."""
        by_fold = np.empty((len(self.splits), len(subsets)))
        total, unconverged = np.zeros((len(subsets), self.n_runs)), 0
        for fold in range(len(self.splits)):
            scores, more = self.fold_scores(fold, subsets)
            total += scores
            by_fold[fold] = _mean_of_runs(scores)
            unconverged += more
        total /= len(self.splits)
        return Scored(rounded(_mean_of_runs(total), self.unit), by_fold, unconverged)

    def fitness(self, masks: Sequence[int] | np.ndarray) -> np.ndarray:
        """Return the fitness of distinct masks, however wide the table."""
        return self.scores(subsets_of(masks, self.n_features)).fitness


def _mean_of_runs(scores: np.ndarray) -> np.ndarray:
    return scores[:, 0] if scores.shape[1] == 1 else scores.mean(axis=1)


def _check_filter(table: Table, given: Protocol) -> None:
    if given.keep or given.bundles or given.params or given.scoring or table.weights is not None:
        raise FslDuckError(
            "cfs is a filter on single columns. Leave out --keep, --bundle, --param, --scoring "
            "and --weights, or choose a model."
        )


def held_out(
    table: Table,
    protocol: Protocol,
    columns: Sequence[int],
    train: np.ndarray,
    test: np.ndarray,
    scoring: Any = None,
) -> float:
    """Fit on the training rows with these columns, and score the test rows, over all runs."""
    learner = make_learner(table, replace(protocol, scoring=scoring or protocol.scoring))
    return _score_columns(table, learner, columns, (train, test), learner.seeds)


def _score_columns(
    table: Table,
    learner: Learner,
    columns: Sequence[int] | np.ndarray,
    split: Split,
    seeds: Sequence[int] | np.ndarray = (0,),
) -> float:
    """Return scikit-learn's mean score with some of a table's columns."""
    fitter = Fitter(
        table.take_columns(list(columns)), learner, split, np.full(len(columns), ALWAYS)
    )
    return float(fitter.scores([0], seeds)[0].mean())
