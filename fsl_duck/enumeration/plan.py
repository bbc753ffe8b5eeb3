"""Before a run: check the engine against scikit-learn, time it, and size the chunks."""

import time
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np
from numba.core import event

from fsl_duck.errors import FslDuckError
from fsl_duck.progress import announce_compiling, say
from fsl_duck.scoring.protocol import MAX_FEATURES
from fsl_duck.scoring.scorer import FoldScores, Scorer
from fsl_duck.subsets import subsets_of

LARGEST_CHUNK = 1 << 16
# A task is one chunk on one fold. Short tasks keep the bar moving and lose little to a kill.
_TASK_SECONDS = 1.0
_LONGEST_TASK_SECONDS = 60.0
# A probe lasts this share of the run, within bounds: a short one misjudges the shared work.
_PROBE_SHARE, _PROBE_SECONDS = 0.005, (0.1, 1.5)
_CHECK_SECONDS = 0.2
_CHECKED_FITS = 4


class Plan(NamedTuple):
    """`seconds_per_subset` is on one core, for all folds and runs."""

    engine: str
    chunk_size: int
    seconds_per_subset: float

    def size_for(self, n_subsets: int, n_folds: int, n_tasks: int) -> int:
        """Return the chunk size, smaller if that is needed to make `n_tasks` worthwhile tasks."""
        size = self.chunk_size
        while size > 1 and n_subsets / size * n_folds < n_tasks:
            if size * self.seconds_per_subset / n_folds < _TASK_SECONDS / 2:
                break
            size //= 2
        return size


def check_width(name: str, n_features: int, remedy: str) -> None:
    if n_features > MAX_FEATURES:
        raise FslDuckError(
            f"{name} has {n_features:,} features; enumeration stops at {MAX_FEATURES}. {remedy}"
        )


def make_plan(scorer: Scorer) -> Plan:
    """Plan a run. If the engine disagrees with the installed scikit-learn, turn it off."""
    name = scorer.engine_name
    with announce_compiling(f"the {name} engine"):
        if name != "sklearn" and not _agrees_with_sklearn(scorer):
            say(
                f"The {name} engine disagrees with the installed scikit-learn, so every subset "
                "is scored by scikit-learn itself. That is slower."
            )
            return make_plan(scorer.without_engine("It disagrees."))
        scorer.fold_scores(0, subsets_of([1], scorer.n_features))
        size, seconds = _probe(scorer, scorer.chunk)
    return Plan(name, size, seconds / size * len(scorer.splits))


def _agrees_with_sklearn(scorer: Scorer) -> bool:
    plain = scorer.without_engine("It is checked.")
    rng = np.random.default_rng(0)
    spent = 0.0
    for turn, mask in enumerate(rng.integers(1, 1 << scorer.n_features, _CHECKED_FITS)):
        fit = (turn % len(scorer.splits), subsets_of([mask], scorer.n_features))
        started = time.perf_counter()
        expected = plain.fold_scores(*fit).scores
        spent += time.perf_counter() - started
        if not np.allclose(scorer.fold_scores(*fit).scores, expected, rtol=0, atol=1e-12):
            return False
        if spent > _CHECK_SECONDS:
            break
    return True


def _probe(scorer: Scorer, wanted: int) -> tuple[int, float]:
    """Return a chunk size and its seconds on one fold, from timing ever larger chunks."""
    largest = min(LARGEST_CHUNK, 1 << scorer.n_features)
    size, seconds = 1, _time_chunk(scorer, 1)
    growth = 2.0
    while size * 4 <= largest:
        whole_run = seconds / size * len(scorer.splits) * (1 << scorer.n_features)
        if seconds >= np.clip(whole_run * _PROBE_SHARE, *_PROBE_SECONDS):
            break
        size, before = size * 4, seconds
        seconds = _time_chunk(scorer, size)
        # An engine that shares work takes less than twice as long for twice the subsets.
        growth = float(np.clip(np.sqrt(seconds / before), 1.8, 2.0)) if wanted > size else 2.0
    while size < largest:
        limit = _LONGEST_TASK_SECONDS if size < wanted else _TASK_SECONDS
        if seconds * growth > limit:
            break
        size, seconds = size * 2, seconds * growth
    return size, seconds


def _time_chunk(scorer: Scorer, size: int) -> float:
    # Every other high bit is set, so the subsets are of the landscape's typical size.
    start = 0x5555555555555555 % (1 << scorer.n_features) // size * size
    masks = np.arange(max(start, scorer.layout.first_mask), start + size)
    return timed_scores(scorer, 0, masks)[1]


def timed_scores(scorer: Scorer, fold: int, masks: np.ndarray) -> tuple[FoldScores, float]:
    """Score masks on a fold. The seconds leave out compiling and loading kernels, paid once."""
    preparing: list[float] = []
    started = time.perf_counter()
    with event.install_timer("numba:compiler_lock", preparing.append):
        scores = scorer.fold_scores(fold, subsets_of(masks, scorer.n_features))
    return scores, time.perf_counter() - started - sum(preparing)


def cut(ranges: Iterable[range], size: int) -> Iterator[range]:
    """Cut ranges of masks at multiples of `size`, so that a chunk's subsets share high bits."""
    for masks in ranges:
        for start in range(masks.start // size * size, masks.stop, size):
            yield range(max(start, masks.start), min(start + size, masks.stop))
