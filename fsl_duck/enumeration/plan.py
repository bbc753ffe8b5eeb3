"""Before a run: check the engine against scikit-learn, time it, and size the work."""

import math
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numba.core import event

from fsl_duck.errors import FslDuckError
from fsl_duck.progress import announce_compiling, say
from fsl_duck.scoring.scorer import Scorer
from fsl_duck.subsets import AllSubsets, Space

# A block is what an engine gets in one call, and a task is one or more blocks on all folds.
LARGEST_BLOCK = 1 << 17
LARGEST_TASK = 1 << 24
_FITS_IN_A_BLOCK = 1 << 24
# Short tasks keep the bar moving and lose little to a kill.
_TASK_SECONDS = 1.0
_LONGEST_TASK_SECONDS = 120.0
# A probe lasts this share of the run, within bounds: a short one misjudges the shared work.
_PROBE_SHARE, _PROBE_SECONDS = 0.005, (0.05, 1.5)
_CHECK_SECONDS = 0.2
_CHECKED_FITS = 4
# Of a table with more than twice these rows, a part is tried first.
_TRIAL_ROWS = 2000
_LONGEST_TRIAL_FIT_SECONDS = 0.5
# Listing a subset, averaging its folds and keeping it.
_BOOKKEEPING_SECONDS = 2e-8
_DISAGREES = (
    "The {} engine disagrees with the installed scikit-learn. Please report that; "
    "another version of scikit-learn may bring it back."
)


class Plan(NamedTuple):
    """A scorer whose engine has been checked. `seconds_per_subset` is on one core, all folds."""

    scorer: Scorer
    space: Space
    block_size: int
    seconds_per_subset: float

    @property
    def core_seconds(self) -> float:
        return self.seconds_per_subset * self.space.n_subsets

    def for_another(self, scorer: Scorer, space: Space, unit: float) -> "Plan":
        """Return the plan for the same model on other rows, labels or folds."""
        if self.scorer.slow_reason:
            scorer = scorer.without_engine(self.scorer.slow_reason)
        return self._replace(scorer=scorer.with_unit(unit), space=space)

    def task_size(self, n_subsets: int, n_tasks: int) -> int:
        """Return the ranks in a task: fewer than usual if that makes `n_tasks` worthwhile ones."""
        size = self.block_size
        while size < LARGEST_TASK and 2 * size * self.seconds_per_subset <= _TASK_SECONDS:
            size *= 2
        while size > 1 and n_subsets / size < n_tasks:
            if size * self.seconds_per_subset < _TASK_SECONDS / 2:
                break
            size //= 2
        return min(size, LARGEST_TASK)


def make_plan(scorer: Scorer, space: Space) -> Plan:
    """Plan a run. If the engine disagrees with the installed scikit-learn, turn it off."""
    with announce_compiling("an engine"):
        trials = _trials(scorer)
        first = next(trials)
        if not first.slow_reason and not _agrees_with_sklearn(first, space):
            return make_plan(scorer.without_engine(_DISAGREES.format(first.engine_name)), space)
        trial, stretch = _affordable(scorer, first, trials, space)
        size, seconds = _probe(trial, space, stretch * len(scorer.splits))
    if line := scorer.slow_part(space.max_features):
        say(line)
    return Plan(scorer, space, size, seconds / size + _BOOKKEEPING_SECONDS)


def _trials(scorer: Scorer) -> Iterator[Scorer]:
    """Yield scorers of ever more of a tall table's rows, and last the scorer itself."""
    table, n_rows = scorer.table, _TRIAL_ROWS
    while 2 * n_rows < table.n_rows:
        rows = np.sort(np.random.default_rng(0).choice(table.n_rows, n_rows, replace=False))
        # A part may have too few rows of some class, or too few groups, to be scored.
        with suppress(FslDuckError):
            part = Scorer(table.take_rows(rows), scorer.protocol.inner())
            part = part.without_engine(scorer.slow_reason) if scorer.slow_reason else part
            part.fold_scores(0, AllSubsets(part.n_features, 1, 1).subsets(range(1, 2)))
            yield part
        n_rows *= 2
    yield scorer


def _affordable(
    scorer: Scorer, trial: Scorer, larger: Iterator[Scorer], space: Space
) -> tuple[Scorer, float]:
    """Return a scorer that is quick enough to time, and how much longer the whole table takes."""
    _time_block(trial, space, 1)
    before = None
    while trial is not scorer:
        rows, seconds = trial.table.n_rows, _time_block(trial, space, 1)
        if before is not None:
            power = np.clip(math.log(seconds / before[1], rows / before[0]), 1, 2.2)
            stretch = float((scorer.table.n_rows / rows) ** power)
            if seconds * stretch < _LONGEST_TRIAL_FIT_SECONDS:
                break
            if seconds > _LONGEST_TRIAL_FIT_SECONDS / 2:
                return trial, stretch
        trial, before = next(larger), (rows, seconds)
    if before is not None:
        # The first call prepares the fold, which is paid once.
        _time_block(scorer, space, 1)
    return scorer, 1.0


def _agrees_with_sklearn(scorer: Scorer, space: Space) -> bool:
    if scorer.n_runs > 1:
        scorer = Scorer(scorer.table, replace(scorer.protocol, runs=1))
    plain = scorer.without_engine("The engine is being checked.")
    ranks = np.random.default_rng(0).integers(space.ranks.start, space.ranks.stop, _CHECKED_FITS)
    spent = 0.0
    for turn, rank in enumerate(ranks.tolist()):
        fit = turn % len(scorer.splits), space.subsets(range(rank, rank + 1))
        started = time.perf_counter()
        expected = plain.fold_scores(*fit).scores
        spent += time.perf_counter() - started
        if not np.allclose(scorer.fold_scores(*fit).scores, expected, rtol=1e-9, atol=1e-9):
            return False
        if spent > _CHECK_SECONDS:
            break
    return True


def _probe(scorer: Scorer, space: Space, times: float) -> tuple[int, float]:
    """Return a block size and its seconds: `times` those of one fold, timed on growing blocks."""
    wanted = scorer.chunk
    largest = min(
        max(LARGEST_BLOCK, wanted),
        1 << (space.ranks.stop - 1).bit_length(),
        _FITS_IN_A_BLOCK // (len(scorer.splits) * scorer.n_runs),
    )
    size, seconds = 1, _time_block(scorer, space, 1)
    growth = 2.0
    while size * 4 <= largest:
        whole_run = seconds / size * times * space.n_subsets
        if seconds >= np.clip(whole_run * _PROBE_SHARE, *_PROBE_SECONDS):
            break
        size, before = size * 4, seconds
        seconds = _time_block(scorer, space, size)
        # An engine that shares work takes less than twice as long for twice the subsets.
        growth = float(np.clip(np.sqrt(seconds / before), 1.8, 2.0)) if wanted > size else 2.0
    seconds *= times
    while size * 2 <= largest:
        limit = _LONGEST_TASK_SECONDS if size < wanted else _TASK_SECONDS
        if seconds * growth > limit:
            break
        size, seconds = size * 2, seconds * growth
    return size, seconds


def _time_block(scorer: Scorer, space: Space, size: int) -> float:
    """Return the seconds that `size` subsets of the space's typical size take on one fold."""
    first, stop = space.ranks.start, space.ranks.stop
    # A third of the way through all subsets, every other high feature is in.
    typical = stop // 3 if isinstance(space, AllSubsets) else stop * 2 // 3
    start = typical // size * size
    ranks = range(max(start, first), min(max(start, first) + size, stop))
    with stopwatch() as seconds:
        scorer.fold_scores(0, space.subsets(ranks))
        return seconds() * size / len(ranks)


@contextmanager
def stopwatch() -> Iterator[Callable[[], float]]:
    """Yield a clock that leaves out compiling and loading kernels, which is paid once."""
    timer = event.TimingListener()
    started = time.perf_counter()
    with event.install_listener("numba:compiler_lock", timer):
        yield lambda: max(
            time.perf_counter() - started - (timer.duration if timer.done else 0), 1e-7
        )
