"""Fair figures beside a landscape's best score, which is the best of many noisy ones."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from fsl_duck.data.encoding import switched_on
from fsl_duck.data.table import Table
from fsl_duck.enumeration.chunks import score_landscape
from fsl_duck.enumeration.plan import make_plan
from fsl_duck.enumeration.workers import local_jobs, start_workers
from fsl_duck.landscape.ranking import best_mask
from fsl_duck.progress import progress_bar, say
from fsl_duck.scoring.protocol import DEFAULT_FOLDS, Protocol
from fsl_duck.scoring.scorer import Scorer, held_out
from fsl_duck.text import duration, plural
from fsl_duck.warehouse import landscapes
from fsl_duck.warehouse.connection import reading, writing
from fsl_duck.warehouse.datasets import find_dataset, read_dataset
from fsl_duck.warehouse.landscapes import Landscape
from fsl_duck.workflows.requests import Request
from fsl_duck.workflows.selecting import select_again

Row = dict[str, Any]
# Given a table and a protocol: the landscape's fitness by mask, and the scorer that made it.
Enumerate = Callable[[Table, Protocol], tuple[np.ndarray, Scorer]]


class Assessment:
    """The further landscapes that judge a finished one. Each is enumerated in memory."""

    def __init__(
        self, path: Path, request: Request, landscape: Landscape, permutations: int, reshuffles: int
    ) -> None:
        self.path, self.landscape, self.scorer = path, landscape, request.scorer
        self.protocol = request.scorer.protocol
        if reshuffles and not isinstance(self.protocol.folds, int):
            say(f"{landscape.title} has its own folds, so they are not reshuffled.")
            reshuffles = 0
        wanted = {
            "stored_nested_folds": (len(self.scorer.splits), self._nested_fold),
            "stored_permutations": (permutations, self._permutation),
            "stored_reshuffles": (reshuffles, self._reshuffle),
        }
        with reading(path) as db:
            self.pending = {
                table: (count, step)
                for table, (count, step) in wanted.items()
                if count > landscapes.count_rows(db, table, landscape)
            }
            query = "select sum(seconds) from chunks where landscape_id = ?"
            self.n_landscapes = sum(count for count, _ in self.pending.values())
            self.core_seconds = self.n_landscapes * db.value(query, landscape.landscape_id)
            # The stored row knows of a selection even if the same columns now come from a file.
            stored = find_dataset(db, landscape.dataset) or {}
            self.selected_by = stored.get("selected_by")
            origin = stored.get("selected_from")
            self.source = read_dataset(db, origin).table if origin else self.scorer.table

    def run(self, jobs: int | None, scheduler: str | None) -> None:
        if not self.pending:
            return
        if (seconds := self.core_seconds / local_jobs(jobs)) > 10:
            more = plural(self.n_landscapes, "more landscape")
            say(f"{self.landscape.title}: assessing it takes {more}, about {duration(seconds)}.")
        with self._enumerator(jobs, scheduler) as enumerate_in_memory:
            for table, (count, step) in self.pending.items():
                rows = pd.DataFrame([step(number, enumerate_in_memory) for number in range(count)])
                with writing(self.path) as db:
                    landscapes.replace_results(db, self.landscape, {table: rows})

    @contextmanager
    def _enumerator(self, jobs: int | None, scheduler: str | None) -> Iterator[Enumerate]:
        plan = make_plan(self.scorer)
        total = self.n_landscapes * self.landscape.n_subsets
        with (
            start_workers(self.core_seconds, jobs, scheduler) as workers,
            progress_bar(f"Assessing {self.landscape.title}", total) as advance,
        ):

            def enumerate_in_memory(table: Table, protocol: Protocol) -> tuple[np.ndarray, Scorer]:
                scorer = Scorer(table, protocol).with_unit(self.scorer.unit)
                return score_landscape(scorer, plan, workers, advance), scorer

            yield enumerate_in_memory

    def _best_on(
        self, table: Table, protocol: Protocol, enumerate_in_memory: Enumerate
    ) -> tuple[float | None, list[str], Table]:
        """Do all the choosing again. Return the best fitness, its columns, and the candidates."""
        if self.selected_by:
            table = select_again(table, self.selected_by)
        if not table.names:
            return Scorer(self.scorer.table, protocol).empty_fitness, [], table
        fitness, scorer = enumerate_in_memory(table, protocol)
        columns = switched_on(scorer.layout.bits, best_mask(fitness))
        return float(fitness.max()), [table.names[column] for column in columns], table

    def _nested_fold(self, fold: int, enumerate_in_memory: Enumerate) -> Row:
        train, test = self.scorer.splits[fold]
        # Folds that list rows of the whole table cannot split a part of it.
        lists_rows = isinstance(self.protocol.folds, list) or hasattr(
            self.protocol.folds, "test_fold"
        )
        inner = replace(self.protocol, folds=DEFAULT_FOLDS) if lists_rows else self.protocol
        fitness, names, candidates = self._best_on(
            self.source.take_rows(train), inner, enumerate_in_memory
        )

        def score(chosen: Any) -> float:
            columns = [self.source.position(name) for name in chosen]
            return held_out(self.source, self.protocol, columns, train, test)

        return {
            "fold": fold,
            "features": names,
            "inner_fitness": fitness,
            "held_out_score": score(names),
            "all_features_score": score(candidates.names),
        }

    def _permutation(self, number: int, enumerate_in_memory: Enumerate) -> Row:
        shuffled = replace(self.source, y=shuffled_labels(self.source, number))
        fitness, _, _ = self._best_on(shuffled, self.protocol, enumerate_in_memory)
        return {"permutation": number, "best_fitness": fitness}

    def _reshuffle(self, number: int, enumerate_in_memory: Enumerate) -> Row:
        seed = ((self.protocol.seed or 0) + 1 + number) % 2**32
        fitness, scorer = enumerate_in_memory(self.scorer.table, replace(self.protocol, seed=seed))
        winner = self.landscape.best_mask or 0
        rival = winner if fitness[winner] == fitness.max() else best_mask(fitness)
        return {
            "reshuffle": number,
            "features": self.landscape.kept + scorer.layout.names(rival),
            "best_fitness": fitness.max(),
            "winner_fitness": fitness[winner],
            "winner_rank": 1 + np.count_nonzero(fitness > fitness[winner]),
            "overlap": (winner & rival).bit_count() / (winner | rival).bit_count()
            if winner != rival
            else 1.0,
        }


def shuffled_labels(table: Table, seed: int) -> np.ndarray:
    """Shuffle labels over rows; with groups, over subjects if each has one label, else within."""
    rng = np.random.default_rng(seed)
    if table.groups is None:
        return rng.permutation(table.y)
    _, first_rows, subject = np.unique(table.groups, return_index=True, return_inverse=True)
    if (table.y == table.y[first_rows][subject]).all():
        return rng.permutation(table.y[first_rows])[subject]
    labels = np.empty_like(table.y)
    shuffled_within = np.lexsort((rng.random(table.n_rows), subject))
    labels[np.argsort(subject, kind="stable")] = table.y[shuffled_within]
    return labels
