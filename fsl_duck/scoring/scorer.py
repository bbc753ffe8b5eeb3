"""Cross-validated fitness of subsets: an engine where one proves it, scikit-learn elsewhere."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager
from dataclasses import replace
from functools import cache, cached_property
from typing import Any, NamedTuple

import numpy as np
from threadpoolctl import ThreadpoolController

from fsl_duck.data.encoding import ALWAYS
from fsl_duck.data.table import Table
from fsl_duck.engines import Engine, engine_for
from fsl_duck.errors import FslDuckError
from fsl_duck.scoring.description import describe
from fsl_duck.scoring.fitting import Fitter, Recipe
from fsl_duck.scoring.metrics import rounded, score_counts, unit_of
from fsl_duck.scoring.models import CFS
from fsl_duck.scoring.protocol import Protocol, Split

MASK_BITS = 62


class FoldScores(NamedTuple):
    """Scores by subset and run, and how many of the fits stopped before converging."""

    scores: np.ndarray
    unconverged: int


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
        self.use_engine = protocol.engine == "auto"
        self._prepare()

    def _prepare(self) -> None:
        self.recipe = Recipe(self.table, self.protocol)
        self.splits = self.protocol.splits(self.table)
        self.n_runs = self.recipe.seeds.size
        self.scoring = self.recipe.scoring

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

    def engine(self, fitter: Fitter | None = None) -> Engine | None:
        """Return the engine that serves a fold, by default the first."""
        fitter = fitter or Fitter(self.table, self.recipe, self.splits[0], self.layout.bits)
        # Engines know classes by position, so parameters that name labels are not for them.
        names_labels = isinstance(getattr(self.recipe.estimator, "class_weight", None), dict)
        state = getattr(self.recipe.estimator, "random_state", None)
        has_generator = isinstance(state, np.random.RandomState)
        if not self.use_engine or fitter.metric is None or names_labels or has_generator:
            return None
        if np.isnan(fitter.fold.x_train).any() or np.isnan(fitter.fold.x_test).any():
            return None
        return engine_for(self.recipe.estimator, fitter.fold)

    def fold_scores(self, fold: int, masks: np.ndarray, runs: int | None = None) -> FoldScores:
        """Score masks on one fold, in every run or in the first few."""
        fitter = Fitter(self.table, self.recipe, self.splits[fold], self.layout.bits)
        return self._score(fitter, masks, self.recipe.seeds[:runs])

    def _score(self, fitter: Fitter, masks: np.ndarray, seeds: np.ndarray) -> FoldScores:
        scores = np.empty((masks.size, seeds.size))
        pending, unconverged = np.arange(masks.size), 0
        engine = self.engine(fitter)
        with _one_thread(self.recipe):
            if engine is not None and fitter.metric is not None:
                fixed = getattr(self.recipe.estimator, "random_state", None)
                states = seeds if fixed is None else np.array([fixed], dtype=np.int64)
                tallies = engine.tally(self.recipe.estimator, fitter.fold, masks, states)
                scores[:] = score_counts(fitter.metric, tallies.counts, fitter.fold.y_test)
                pending, unconverged = np.flatnonzero(~tallies.proven), tallies.unconverged
            for index in pending:
                scores[index] = [fitter.score(int(masks[index]), seed) for seed in seeds]
        return FoldScores(scores, unconverged + fitter.unconverged)

    def combine(self, folds: Sequence[FoldScores]) -> np.ndarray:
        """Average over folds, then over runs, and round."""
        scores = np.stack([fold.scores for fold in folds], axis=-1)
        return rounded(scores.mean(axis=-1).mean(axis=-1), self.unit)

    def fitness(self, masks: np.ndarray) -> np.ndarray:
        return self.combine([self.fold_scores(fold, masks) for fold in range(len(self.splits))])

    def by_fold(self, mask: int) -> list[float]:
        """Return one subset's score on each fold, averaged over runs."""
        folds = range(len(self.splits))
        return [float(self.fold_scores(fold, np.array([mask])).scores.mean()) for fold in folds]

    def fitness_of(self, subsets: Sequence[Sequence[int]]) -> np.ndarray:
        """Return the fitness of subsets given as feature positions, however wide the table."""
        distinct = list(dict.fromkeys(map(frozenset, subsets)))
        found: dict[frozenset[int], float] = {}
        for batch in _narrow_batches(distinct):
            found.update(zip(batch, self._fitness_of_narrow(batch), strict=True))
        return np.array([found[frozenset(subset)] for subset in subsets], dtype=float)

    def _fitness_of_narrow(self, batch: list[frozenset[int]]) -> np.ndarray:
        """Pin what the subsets share, and give bits to the features in which they differ."""
        shared, used = frozenset.intersection(*batch), frozenset.union(*batch)
        bit_of = {feature: bit for bit, feature in enumerate(sorted(used - shared))}
        columns = np.flatnonzero(np.isin(self.layout.bits, [ALWAYS, *used]))
        bits = np.array([bit_of.get(f, ALWAYS) for f in self.layout.bits[columns]], dtype=np.int64)
        masks = np.array([sum(1 << bit_of[f] for f in subset - shared) for subset in batch])
        narrow = self.table.take_columns(columns.tolist())
        fitters = (Fitter(narrow, self.recipe, split, bits) for split in self.splits)
        return self.combine([self._score(fitter, masks, self.recipe.seeds) for fitter in fitters])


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

    def engine(self, fitter: Fitter | None = None) -> None:
        return None

    def fold_scores(self, fold: int, masks: np.ndarray, runs: int | None = None) -> FoldScores:
        from fsl_duck.scoring.cfs import cfs_landscape

        return FoldScores(cfs_landscape(self.table, masks)[:, None], 0)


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


def _narrow_batches(subsets: list[frozenset[int]]) -> Iterator[list[frozenset[int]]]:
    """Cut a list into runs whose subsets differ in few enough features to fit a mask."""
    batch: list[frozenset[int]] = []
    varying: frozenset[int] = frozenset()
    for subset in subsets:
        widened = varying | (subset ^ batch[0]) if batch else varying
        if len(widened) > MASK_BITS:
            yield batch
            batch, widened = [], frozenset()
        batch.append(subset)
        varying = widened
    if batch:
        yield batch
