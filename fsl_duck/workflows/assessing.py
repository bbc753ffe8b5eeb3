"""Fair figures beside a landscape's best score, which is the best of many noisy ones."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from fsl_duck.data.encoding import switched_on
from fsl_duck.data.table import Table
from fsl_duck.enumeration.dispatch import Enumerated, score_space, start_workers
from fsl_duck.enumeration.results import Keep
from fsl_duck.progress import progress_bar, say
from fsl_duck.scoring.protocol import Protocol
from fsl_duck.scoring.scorer import Scorer
from fsl_duck.selection.nested import outer_folds
from fsl_duck.subsets import space_of
from fsl_duck.text import duration, plural
from fsl_duck.warehouse import landscapes, ledger
from fsl_duck.warehouse.connection import reading, writing
from fsl_duck.warehouse.datasets import find_dataset, read_dataset
from fsl_duck.warehouse.landscapes import Landscape
from fsl_duck.workflows.enumerating import Enumeration
from fsl_duck.workflows.shortlisting import select_again

Rows = list[dict[str, Any]]
Enumerate = Callable[[Scorer, Keep | None], Enumerated]
_ONLY_THE_BEST = Keep(every_fitness=False, per_size=1, census=False)


class _Best(NamedTuple):
    """The best subset on some rows, and the columns that it was chosen from."""

    fitness: float | None
    names: list[str]
    candidates: tuple[str, ...]


class Assessment:
    """The further landscapes that judge a finished one. Each is enumerated in memory."""

    def __init__(
        self,
        path: Path,
        enumeration: Enumeration,
        landscape: Landscape,
        permutations: int,
        reshuffles: int,
    ) -> None:
        self.path, self.enumeration, self.landscape = path, enumeration, landscape
        self.scorer = enumeration.job.scorer
        self.protocol = self.scorer.protocol
        holds_out = self.scorer.holds_rows_out
        if reshuffles and not (holds_out and self.protocol.reshuffled(self.scorer.table, 0)):
            say(f"The folds of {landscape.title} are fixed, so they are not reshuffled.")
            reshuffles = 0
        wanted = {
            "stored_nested_folds": (len(self.scorer.splits) * holds_out, self._nested_folds),
            "stored_permutations": (permutations, self._permutations),
            "stored_reshuffles": (reshuffles, self._reshuffles),
        }
        with reading(path) as db:
            self.pending = {
                table: (count, step)
                for table, (count, step) in wanted.items()
                if count > landscapes.count_rows(db, table, landscape)
            }
            self.n_landscapes = sum(count for count, _ in self.pending.values())
            self.core_seconds = self.n_landscapes * ledger.total(db, landscape, "seconds")
            self.winner = landscape.space.mask(ledger.best_rank(db, landscape)) if reshuffles else 0
            # The stored row knows of a selection even if the same columns now come from a file.
            stored = find_dataset(db, landscape.dataset) or {}
            self.selected_by = stored.get("selected_by")
            origin = stored.get("selected_from")
            self.source = read_dataset(db, origin).table if origin else self.scorer.table

    def run(self) -> None:
        if not self.pending:
            return
        if (seconds := self.core_seconds / self.enumeration.cores) > 10:
            more = plural(self.n_landscapes, "more landscape")
            say(f"{self.landscape.title}: assessing it takes {more}, about {duration(seconds)}.")
        with self._enumerator() as enumerate_in_memory:
            for table, (count, step) in self.pending.items():
                rows = pd.DataFrame(step(count, enumerate_in_memory))
                with writing(self.path) as db:
                    landscapes.replace_results(db, self.landscape, {table: rows})

    @contextmanager
    def _enumerator(self) -> Iterator[Enumerate]:
        first, landscape = self.enumeration, self.landscape
        plan, total = first.plan, self.n_landscapes * landscape.n_subsets
        with (
            start_workers([plan], self.core_seconds, first.cores, first.scheduler) as workers,
            progress_bar(f"Assessing {landscape.title}", total) as advance,
        ):

            def enumerate_in_memory(scorer: Scorer, keep: Keep | None) -> Enumerated:
                space = space_of(
                    scorer.n_features, scorer.layout.first_mask, landscape.max_features
                )
                again = plan.for_another(scorer, space, landscape.score_unit)
                return score_space(again, workers, keep, advance)

            yield enumerate_in_memory

    def _best_on(self, table: Table, protocol: Protocol, enumerate_in_memory: Enumerate) -> _Best:
        """Do all the choosing again."""
        if self.selected_by:
            table = select_again(table, self.selected_by)
        if not table.names:
            return _Best(Scorer(self.scorer.table, protocol).empty_fitness, [], ())
        found = enumerate_in_memory(scorer := Scorer(table, protocol), _ONLY_THE_BEST)
        columns = switched_on(scorer.layout.bits, found.best_mask)
        return _Best(found.best_fitness, [table.names[column] for column in columns], table.names)

    def _nested_folds(self, count: int, enumerate_in_memory: Enumerate) -> Rows:
        inner = self.protocol.inner()
        folds = outer_folds(
            self.source,
            self.scorer.splits,
            lambda rows: self._best_on(rows, inner, enumerate_in_memory),
        )
        place = {name: column for column, name in enumerate(self.source.names)}.__getitem__
        return [
            {
                "fold": number,
                "features": fold.choice.names,
                "inner_fitness": fold.choice.fitness,
                "held_out_score": fold.score(self.protocol, map(place, fold.choice.names)),
                "all_features_score": fold.score(self.protocol, map(place, fold.choice.candidates)),
            }
            for number, fold in enumerate(folds)
        ]

    def _permutations(self, count: int, enumerate_in_memory: Enumerate) -> Rows:
        tables = (replace(self.source, y=shuffled_labels(self.source, i)) for i in range(count))
        bests = (self._best_on(table, self.protocol, enumerate_in_memory) for table in tables)
        return [{"permutation": i, "best_fitness": best.fitness} for i, best in enumerate(bests)]

    def _reshuffles(self, count: int, enumerate_in_memory: Enumerate) -> Rows:
        return [self._reshuffle(number, enumerate_in_memory) for number in range(count)]

    def _reshuffle(self, number: int, enumerate_in_memory: Enumerate) -> dict[str, Any]:
        table, winner = self.scorer.table, self.winner
        scorer = Scorer(table, self.protocol.reshuffled(table, number) or self.protocol)
        found = enumerate_in_memory(scorer, None)
        (fitness,) = scorer.with_unit(self.landscape.score_unit).fitness([winner])
        rival = winner if fitness == found.best_fitness else found.best_mask
        others = found.leaders.fitness if found.fitness is None else found.fitness
        return {
            "reshuffle": number,
            "features": self.landscape.kept + scorer.layout.names(rival),
            "best_fitness": found.best_fitness,
            "winner_fitness": fitness,
            "winner_rank": 1 + np.count_nonzero(others > fitness),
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
