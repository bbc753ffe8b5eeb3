"""Handing ranges of ranks to workers, and gathering their chunks."""

import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, CancelledError, Future, wait
from contextlib import contextmanager
from typing import NamedTuple

import numpy as np

from fsl_duck.enumeration.cluster import LOST_SCHEDULER, Cluster
from fsl_duck.enumeration.leaderboard import Leaderboard
from fsl_duck.enumeration.plan import Plan
from fsl_duck.enumeration.results import Chunk, Keep, Leaders
from fsl_duck.enumeration.tasks import Work, cut, score_range
from fsl_duck.enumeration.workers import Processes, Threads, Workers, local_jobs
from fsl_duck.errors import FslDuckError
from fsl_duck.progress import say
from fsl_duck.subsets import Space

# Below this much work, starting processes that import scikit-learn costs more than it saves.
_WORTH_PROCESSES_SECONDS = 4.0
# Engines use threads for this much. More repays processes, which never wait for the interpreter.
_THREAD_SECONDS = (0.3, 12.0)
_TRIES = 3


class Enumerated(NamedTuple):
    """A space scored in memory. `fitness` is by rank, -inf at a 0 that it lacks; if it is kept."""

    space: Space
    fitness: np.ndarray | None
    leaders: Leaders

    @property
    def best_mask(self) -> int:
        return self.space.mask(int(self.leaders.ranks[self.leaders.best()]))

    @property
    def best_fitness(self) -> float:
        return float(self.leaders.fitness.max())


class _Task(NamedTuple):
    ranks: range
    tries: int = 1


@contextmanager
def start_workers(
    plans: Sequence[Plan], seconds: float, jobs: int | None = None, scheduler: str | None = None
) -> Iterator[Workers]:
    """Yield the workers that suit this many core-seconds of work on these plans."""
    count, (least, most) = local_jobs(jobs), _THREAD_SECONDS
    worth = _WORTH_PROCESSES_SECONDS / (4 if Processes.are_running(count) else 1)
    if scheduler is not None:
        workers: Workers = Cluster(scheduler)
    elif count > 1 and least < seconds <= most and not any(p.scorer.slow_reason for p in plans):
        workers = Threads(count)
    elif count > 1 and seconds > worth:
        workers = Processes(count)
    else:
        workers = Workers()
    try:
        yield workers
    except BaseException:
        workers.stop(abort=True)
        raise
    workers.stop(abort=False)


def score_chunks(
    plan: Plan, ranges: list[range], workers: Workers, keep: Keep, board: Leaderboard | None = None
) -> Iterator[Chunk | None]:
    """Yield chunks as they come in, and None at least every second in between."""
    board = board or Leaderboard(plan.space, keep.per_size)
    size = plan.task_size(sum(map(len, ranges)), workers.backlog())
    fresh = map(_Task, cut(ranges, size))
    following = next(fresh, None)
    retries: deque[_Task] = deque()
    running: dict[Future[Chunk], _Task] = {}
    # The unit takes fits of its own, which are made here once rather than on every worker.
    work = workers.share(Work(plan._replace(scorer=plan.scorer.with_unit(plan.scorer.unit)), keep))
    while following or retries or running:
        while len(running) < workers.backlog() and (following or retries):
            if retries or following is None:
                task = retries.popleft()
            else:
                task, following = following, next(fresh, None)
            running[workers.submit(score_range, work, task.ranks, board.floors)] = task
        if not running:
            time.sleep(0.2)
        done, _ = wait(running, timeout=1, return_when=FIRST_COMPLETED)
        for future in [future for future in running if future in done]:
            task = running.pop(future)
            if (chunk := _result(future, task)) is None:
                if not retries:
                    say("A worker died. Its chunks will be scored again.")
                retries.append(task._replace(tries=task.tries + 1))
                continue
            if chunk.leaders is not None:
                board.add(chunk.leaders)
            yield chunk
        yield None


def score_space(
    plan: Plan,
    workers: Workers,
    keep: Keep | None = None,
    advance: Callable[[float], None] = lambda _: None,
) -> Enumerated:
    """Score a whole space in memory. By default that keeps what a warehouse would."""
    space, keep = plan.space, keep or Keep.of(plan.space)
    fitness = np.full(space.ranks.stop, -np.inf) if keep.every_fitness else None
    board = Leaderboard(space, keep.per_size)
    for chunk in filter(None, score_chunks(plan, [space.ranks], workers, keep, board)):
        advance(len(chunk.ranks))
        if fitness is not None:
            fitness[chunk.ranks.start : chunk.ranks.stop] = chunk.fitness
    return Enumerated(space, fitness, board.leaders())


def _result(future: Future[Chunk], task: _Task) -> Chunk | None:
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
            f"Workers failed on the subsets {task.ranks[0]} to {task.ranks[-1]}: "
            f"{type(error).__name__}: {error}\nIf they ran out of memory, use fewer --jobs. Remote "
            "workers need fsl-duck and your model's module. The same command carries on from here."
        ) from error
