"""Cross-validated fitness of subsets: an engine where one proves it, scikit-learn elsewhere."""

import copy
from collections.abc import Iterable, Sequence
from contextlib import AbstractContextManager
from dataclasses import replace
from functools import cache, cached_property
from typing import Any, NamedTuple, Self

import numpy as np
from threadpoolctl import ThreadpoolController

from fsl_duck.data.encoding import ALWAYS
from fsl_duck.data.table import Table
from fsl_duck.engines import Engine, Uncovered, prepare
from fsl_duck.errors import FslDuckError
from fsl_duck.scoring.description import describe
from fsl_duck.scoring.fitting import Fitter, Recipe
from fsl_duck.scoring.folds import keeps_rows_apart
from fsl_duck.scoring.models import CFS
from fsl_duck.scoring.protocol import Protocol, Split
from fsl_duck.scoring.rounding import rounded, unit_of
from fsl_duck.scoring.scores import positive_of
from fsl_duck.subsets import Subsets, subsets_of


class FoldScores(NamedTuple):
    """Scores by subset and run, and how many of the fits stopped before converging."""

    scores: np.ndarray
    unconverged: int


class Scored(NamedTuple):
    """Each subset's fitness, and `by_fold[fold, subset]`: its score averaged over runs."""

    fitness: np.ndarray
    by_fold: np.ndarray
    unconverged: int


class _PreparedFold(NamedTuple):
    fitter: Fitter
    engine: Engine | None
    refusal: str | None


@cache
def _thread_pools(estimator_name: str) -> ThreadpoolController:
    """Find the loaded thread pools once a kind of estimator: each may bring its own library."""
    return ThreadpoolController()


def _one_thread(recipe: Recipe) -> AbstractContextManager[Any]:
    # scikit-learn's kNN resolves distance ties differently on two threads.
    return _thread_pools(repr(type(recipe.estimator))).limit(limits=1)


class Scorer:
    """The fitness function of one table under one protocol. It can be sent to a worker."""

    def __init__(self, table: Table, protocol: Protocol) -> None:
        self.table, self.protocol = table, protocol
        self.layout = protocol.layout(table)
        self.n_features = len(self.layout.features)
        self._refusal = None if protocol.engine == "auto" else "--engine sklearn was given."
        self._folds: dict[int, _PreparedFold] = {}
        self._prepare()

    def _prepare(self) -> None:
        self.recipe = Recipe(self.table, self.protocol)
        self.splits = self.protocol.splits(self.table)
        self.n_runs = self.recipe.seeds.size
        self.scoring = self.recipe.scoring

    @property
    def positive(self) -> str | None:
        position = positive_of(self.table, self.protocol)
        return None if position is None else (self.table.classes or ())[position]

    @property
    def holds_rows_out(self) -> bool:
        return keeps_rows_apart(self.splits)

    def settings(self) -> dict[str, Any]:
        """Describe what decides a fit, besides the table, the features and the folds."""
        return {
            "estimator": describe(self.recipe.estimator),
            "runs": self.n_runs,
            "scale": self.recipe.scale,
            "fill": bool(self.recipe.fill and np.isnan(self.table.values).any()),
            "scoring": describe(self.scoring),
        }

    @cached_property
    def unit(self) -> float:
        """The power of ten to 1e-9 of which fitness is rounded."""
        if not callable(self.scoring) and not self.scoring.startswith("neg_"):
            return 1.0
        # One feature sets the scale even when all of them together fit perfectly.
        alone = self.table.take_columns(np.flatnonzero(self.layout.bits <= 0).tolist())
        sizes = [_score_table(table, self.recipe, self.splits[0]) for table in (alone, self.table)]
        return unit_of(np.array(sizes))

    @cached_property
    def empty_fitness(self) -> float | None:
        """The score of predicting without features, or None where the scorer cannot judge that."""
        nothing = self.table.take_columns([])
        try:
            scores = [_score_table(nothing, self.recipe, split) for split in self.splits]
        except FslDuckError:
            return None
        return float(rounded(np.asarray(np.mean(scores)), self.unit))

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
        other._refusal = reason
        return other

    @property
    def engine_name(self) -> str:
        engine = self._fold(0).engine
        return "sklearn" if engine is None else engine.name

    @property
    def slow_reason(self) -> str | None:
        """Why no engine serves and what would bring one back, in one line; None if one does."""
        return self._fold(0).refusal

    @property
    def chunk(self) -> int:
        """How many subsets the engine likes to get at once."""
        engine = self._fold(0).engine
        return 1 if engine is None else engine.chunk

    def _fold(self, number: int) -> _PreparedFold:
        if number not in self._folds:
            fitter = Fitter(self.table, self.recipe, self.splits[number], self.layout.bits)
            try:
                self._folds[number] = _PreparedFold(fitter, self._engine(fitter), None)
            except Uncovered as refusal:
                self._folds[number] = _PreparedFold(fitter, None, str(refusal))
        return self._folds[number]

    def _engine(self, fitter: Fitter) -> Engine:
        estimator = self.recipe.estimator
        state = getattr(estimator, "random_state", None)
        if self._refusal:
            raise Uncovered(self._refusal)
        # Engines know classes by position, so parameters that name labels are not for them.
        if isinstance(getattr(estimator, "class_weight", None), dict):
            raise Uncovered("No engine takes a class_weight that names labels.")
        if isinstance(state, np.random.RandomState):
            raise Uncovered("random_state is a generator. Give a number.")
        seeds = self.recipe.seeds if state is None else np.array([state], dtype=np.int64)
        with _one_thread(self.recipe):
            return prepare(estimator, fitter.fold, fitter.metric, seeds)

    def fold_scores(self, fold: int, subsets: Subsets) -> FoldScores:
        """Score subsets on one fold, in every run."""
        fitter, engine, _ = self._fold(fold)
        before = fitter.unconverged
        with _one_thread(self.recipe):
            if engine is None:
                scores, unconverged = np.empty((len(subsets), self.n_runs)), 0
                proven = np.zeros(len(subsets), bool)
            else:
                scores, proven, unconverged = engine.evaluate(subsets)
            for place in np.flatnonzero(~proven):
                mask = subsets.mask(place)
                scores[place] = [fitter.score(mask, seed) for seed in self.recipe.seeds]
        return FoldScores(scores, unconverged + fitter.unconverged - before)

    def scores(self, subsets: Subsets) -> Scored:
        """Score subsets on every fold. Fitness is the mean over folds, then runs, rounded."""
        folds = [self.fold_scores(fold, subsets) for fold in range(len(self.splits))]
        scores = np.stack([fold.scores for fold in folds])
        fitness = rounded(scores.mean(axis=0).mean(axis=-1), self.unit)
        return Scored(fitness, scores.mean(axis=-1), sum(fold.unconverged for fold in folds))

    def fitness(self, masks: Sequence[int] | np.ndarray) -> np.ndarray:
        """Return the fitness of distinct masks, however wide the table."""
        return self.scores(subsets_of(masks, self.n_features)).fitness


class MeritScorer(Scorer):
    """The CFS merit on all rows, as a landscape of one fold and one run."""

    unit = 1.0
    empty_fitness = 0.0

    def _prepare(self) -> None:
        given = self.protocol
        if given.keep or given.bundles or given.params or given.scoring:
            raise FslDuckError(
                "cfs is a filter on single columns. Leave out --keep, --bundle, --param and "
                "--scoring, or choose a model."
            )
        rows = np.arange(self.table.n_rows)
        self.splits, self.n_runs, self.scoring = [(rows, rows)], 1, "cfs_merit"

    def settings(self) -> dict[str, Any]:
        return {"estimator": CFS, "scoring": self.scoring}

    engine_name = CFS
    slow_reason = None
    chunk = 1

    def fold_scores(self, fold: int, subsets: Subsets) -> FoldScores:
        from fsl_duck.scoring.cfs import cfs_landscape

        (batch,) = subsets.batches()
        return FoldScores(cfs_landscape(self.table, batch.masks)[:, None], 0)


def make_scorer(table: Table, protocol: Protocol) -> Scorer:
    is_merit = isinstance(protocol.model, str) and protocol.model == CFS
    return (MeritScorer if is_merit else Scorer)(table, protocol)


def held_out(
    table: Table,
    protocol: Protocol,
    columns: Sequence[int],
    train: np.ndarray,
    test: np.ndarray,
    scoring: Any = None,
) -> float:
    """Fit on the training rows with these columns, and score the test rows, over all runs."""
    recipe = Recipe(table, replace(protocol, scoring=scoring or protocol.scoring))
    return _score_table(table.take_columns(columns), recipe, (train, test), recipe.seeds)


def _score_table(table: Table, recipe: Recipe, split: Split, seeds: Iterable[int] = (0,)) -> float:
    """Return scikit-learn's mean score with all of a table's columns."""
    fitter = Fitter(table, recipe, split, np.full(len(table.names), ALWAYS))
    with _one_thread(recipe):
        return float(np.mean([fitter.score(0, seed) for seed in seeds]))
