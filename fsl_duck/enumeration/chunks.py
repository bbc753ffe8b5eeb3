"""Scoring chunks of masks on workers. A task is one chunk on one fold."""

import pickle
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, CancelledError, Future, wait
from functools import lru_cache
from typing import NamedTuple

import cloudpickle
import numpy as np

from fsl_duck.enumeration.plan import Plan, cut, timed_scores
from fsl_duck.enumeration.workers import LOST_SCHEDULER, Workers
from fsl_duck.errors import FslDuckError
from fsl_duck.progress import say
from fsl_duck.scoring.identity import environment, libraries
from fsl_duck.scoring.rounding import rounded
from fsl_duck.scoring.scorer import FoldScores, Scorer
from fsl_duck.warehouse.landscapes import Chunk

_TRIES = 3


class _Task(NamedTuple):
    masks: range
    fold: int
    tries: int = 1


class _Result(NamedTuple):
    scores: FoldScores
    seconds: float
    environment: str
    libraries: str


def score_chunks(
    scorer: Scorer,
    ranges: list[range],
    plan: Plan,
    workers: Workers,
    advance: Callable[[float], None],
) -> Iterator[Chunk | None]:
    """Yield each chunk once its folds are in, and None at least every second in between."""
    n_folds = len(scorer.splits)
    size = plan.size_for(sum(map(len, ranges)), n_folds, workers.backlog())
    tasks = (_Task(masks, fold) for masks in cut(ranges, size) for fold in range(n_folds))
    retries: deque[_Task] = deque()
    running: dict[Future[_Result], _Task] = {}
    partial: dict[range, dict[int, _Result]] = {}
    job = scorer if type(workers) is Workers else cloudpickle.dumps(scorer)
    while True:
        while len(running) < workers.backlog():
            task = retries.popleft() if retries else next(tasks, None)
            if task is None:
                break
            running[workers.submit(_run, job, task.masks, task.fold, environment())] = task
        if not running:
            return
        done, _ = wait(running, timeout=1, return_when=FIRST_COMPLETED)
        for future in [future for future in running if future in done]:
            task = running.pop(future)
            result = _result(future, task)
            if result is None:
                if not retries:
                    say("A worker died. Its chunks will be scored again.")
                retries.append(task._replace(tries=task.tries + 1))
                continue
            advance(len(task.masks) / n_folds)
            partial.setdefault(task.masks, {})[task.fold] = result
            if len(partial[task.masks]) == n_folds:
                yield _assemble(scorer, plan, task.masks, partial.pop(task.masks))
        yield None


def score_landscape(
    scorer: Scorer, plan: Plan, workers: Workers, advance: Callable[[float], None] = lambda _: None
) -> np.ndarray:
    """Return a whole landscape's fitness by mask, in memory; -inf for an infeasible mask 0."""
    fitness = np.full(1 << scorer.n_features, -np.inf)
    everything = [range(scorer.layout.first_mask, fitness.size)]
    for chunk in filter(None, score_chunks(scorer, everything, plan, workers, advance)):
        fitness[chunk.masks.start : chunk.masks.stop] = chunk.fitness
    return fitness


def _result(future: Future[_Result], task: _Task) -> _Result | None:
    """Return a task's result, or None if its worker died and it deserves another try."""
    try:
        return future.result()
    except FslDuckError:
        raise
    except CancelledError as error:
        raise FslDuckError(LOST_SCHEDULER) from error
    except Exception as error:
        if isinstance(error, BrokenExecutor) and task.tries < _TRIES:
            return None
        raise FslDuckError(
            f"Workers failed on masks {task.masks[0]} to {task.masks[-1]}: "
            f"{type(error).__name__}: {error}\nIf they ran out of memory, use fewer --jobs. Remote "
            "workers need fsl-duck and your model's module. The same command carries on from here."
        ) from error


def _assemble(scorer: Scorer, plan: Plan, masks: range, by_fold: dict[int, _Result]) -> Chunk:
    results = [by_fold[fold] for fold in range(len(by_fold))]
    return Chunk(
        masks.start,
        rounded(np.mean([r.scores.scores for r in results], axis=0).mean(-1), scorer.unit),
        plan.engine,
        int(sum(result.scores.unconverged for result in results)),
        sum(result.seconds for result in results),
        results[0].environment,
        results[0].libraries,
    )


def _run(job: Scorer | bytes, masks: range, fold: int, expected: str) -> _Result:
    # The scorer travels as bytes, so that a wrong version is caught before it is unpickled.
    if environment() != expected:
        raise FslDuckError(
            f"A worker has {environment()}, and this process has {expected}. Their scores could "
            "differ. Give the workers the same scikit-learn and platform."
        )
    scorer = _unpack(job) if isinstance(job, bytes) else job
    scores, seconds = timed_scores(scorer, fold, np.arange(masks.start, masks.stop))
    return _Result(scores, seconds, expected, libraries())


@lru_cache(maxsize=1)
def _unpack(job: bytes) -> Scorer:
    return pickle.loads(job)
