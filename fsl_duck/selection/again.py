"""Choosing again on each outer fold's training rows, for every model, on all workers."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import BrokenExecutor, Future
from functools import partial
from typing import NamedTuple

import numpy as np

from fsl_duck.data.encoding import switched_on
from fsl_duck.data.table import Table
from fsl_duck.enumeration.dispatch import score_space, start_workers
from fsl_duck.enumeration.plan import Plan
from fsl_duck.enumeration.results import BEST_PER_SIZE, MAX_STORED, Keep
from fsl_duck.enumeration.workers import Workers
from fsl_duck.errors import FslDuckError
from fsl_duck.options import WorkerOptions
from fsl_duck.progress import progress_bar, say
from fsl_duck.scoring.protocol import Split
from fsl_duck.scoring.scorer import Scorer
from fsl_duck.selection.beam import beam_search, beam_width
from fsl_duck.selection.costs import Budget
from fsl_duck.selection.nested import OuterFold, outer_folds
from fsl_duck.selection.rules import Scores, pick
from fsl_duck.subsets import space_of
from fsl_duck.text import duration

# A longer enumeration is spread over the workers, and a shorter one is a single task.
_LONGEST_TASK_SECONDS = 5.0
_WORTH_SAYING_SECONDS = 10.0


class Candidate(NamedTuple):
    """A landscape to choose from. One that is not `enumerated` again is searched."""

    plan: Plan
    max_features: int | None
    enumerated: bool = True


class Chosen(NamedTuple):
    """What one model chose on some rows, as names of columns.

    `best` is the fittest subset whatever it costs, and None where the landscape was searched.
    """

    columns: list[str]
    smaller: list[str]
    merit: float
    among: tuple[str, ...]
    best: list[str] | None
    best_fitness: float | None


class _Work(NamedTuple):
    table: Table
    splits: Sequence[Split]
    columns: Sequence[Sequence[int] | None]
    candidates: Sequence[Candidate]
    budget: Budget


def choose_again(
    table: Table,
    splits: Sequence[Split],
    candidates: Sequence[Candidate],
    budget: Budget,
    workers: WorkerOptions,
    narrow: Callable[[Table], Table] | None = None,
) -> list[list[OuterFold[Chosen]]]:
    """Return each candidate's outer folds. `narrow` repeats a selection that came before."""
    columns: list[Sequence[int] | None] = [None] * len(splits)
    if narrow is not None:
        folds = outer_folds(table, splits, lambda rows: narrow(rows).names)
        columns = [list(map(table.position, fold.choice)) for fold in folds]
    work = _Work(table, splits, columns, candidates, budget)
    seconds = [_core_seconds(each, len(splits)) for each in candidates]
    total = sum(seconds) * len(splits)
    found: dict[tuple[int, int], Chosen] = {}
    with progress_bar("Choosing again in each fold", total) as advance:
        for (place, fold), chosen in _attempts(work, seconds, workers):
            found[place, fold] = chosen
            advance(seconds[place])
    return [
        [OuterFold(table, split, found[place, fold]) for fold, split in enumerate(splits)]
        for place in range(len(candidates))
    ]


def _core_seconds(candidate: Candidate, n_folds: int) -> float:
    plan = candidate.plan
    if candidate.enumerated:
        return plan.core_seconds
    width = beam_width(plan.space, plan.space.n_subsets / n_folds)
    evaluations = width * plan.space.n_features * plan.space.max_features
    return min(plan.core_seconds, evaluations * plan.seconds_per_subset)


def _attempts(
    work: _Work, seconds: list[float], options: WorkerOptions
) -> Iterator[tuple[tuple[int, int], Chosen]]:
    """Yield what each candidate chose in each fold, the dearest first."""
    n_folds, plans = len(work.splits), [each.plan for each in work.candidates]
    places = sorted(range(len(seconds)), key=lambda place: -seconds[place])
    long = [
        p for p in places if work.candidates[p].enumerated and seconds[p] > _LONGEST_TASK_SECONDS
    ]
    if long:
        total = n_folds * sum(seconds[place] for place in long)
        with start_workers(plans, total, options.jobs, options.scheduler) as workers:
            if (wait := total / max(1, workers.count())) > _WORTH_SAYING_SECONDS:
                say(f"Enumerating again in each of {n_folds} folds, about {duration(wait)}.")
            for place, fold in ((place, fold) for place in long for fold in range(n_folds)):
                yield (place, fold), _attempt(work, place, fold, workers)
    tasks = [(place, fold) for place in places if place not in long for fold in range(n_folds)]
    total = sum(seconds[place] for place, _ in tasks)
    with start_workers(plans, total, options.jobs) as workers:
        shared = workers.share(work)
        running: dict[tuple[int, int], Future[Chosen]] = {}
        for task in tasks:
            running[task] = workers.submit(_attempt, shared, *task)
            yield from _results(running, [key for key in running if running[key].done()])
        yield from _results(running, list(running))


def _results(
    running: dict[tuple[int, int], Future[Chosen]], keys: list[tuple[int, int]]
) -> Iterator[tuple[tuple[int, int], Chosen]]:
    for key in keys:
        try:
            yield key, running.pop(key).result()
        except BrokenExecutor as error:
            raise FslDuckError(
                "A worker died. If it ran out of memory, run this again with fewer --jobs."
            ) from error


def _attempt(work: _Work, place: int, fold: int, workers: Workers | None = None) -> Chosen:
    columns = work.columns[fold]
    table = work.table if columns is None else work.table.take_columns(columns)
    choose = partial(_choose, work, work.candidates[place], workers or Workers())
    return outer_folds(table, [work.splits[fold]], choose)[0].choice


def _choose(work: _Work, candidate: Candidate, workers: Workers, rows: Table) -> Chosen:
    first = candidate.plan.scorer
    if not rows.names:
        return Chosen([], [], -np.inf, (), [], None)
    scorer = Scorer(rows, first.protocol.inner())
    layout, protocol = scorer.layout, scorer.protocol
    space = space_of(scorer.n_features, layout.first_mask, candidate.max_features)
    plan = candidate.plan.for_another(scorer, space, first.unit)
    prices = work.budget.prices(
        layout.features, list(dict.fromkeys(protocol.keep)), protocol.bundles
    )

    def names(mask: int) -> list[str]:
        return [rows.names[column] for column in switched_on(layout.bits, mask)]

    best, best_fitness = None, None
    if candidate.enumerated:
        # With costs, the subsets that matter may be far from the best of their size.
        every_fitness = work.budget.costs is not None and space.n_subsets <= MAX_STORED
        found = score_space(plan, workers, Keep(every_fitness, BEST_PER_SIZE))
        scores, best, best_fitness = Scores.of(found), names(found.best_mask), found.best_fitness
    else:
        width = beam_width(space, space.n_subsets / len(work.splits))
        scores = beam_search(plan.scorer, space, prices, width)
    picked = pick(scores, prices)
    chosen = names(picked.mask), names(picked.smaller), picked.merit
    return Chosen(*chosen, rows.names, best, best_fitness)
