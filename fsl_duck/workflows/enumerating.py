"""Filling a landscape in the warehouse, committing as it goes."""

import math
import time
from functools import cached_property
from pathlib import Path
from typing import Any

from fsl_duck.enumeration.dispatch import score_chunks, start_workers
from fsl_duck.enumeration.plan import Plan, make_plan
from fsl_duck.enumeration.results import BEST_PER_SIZE, Keep
from fsl_duck.enumeration.workers import Workers, local_jobs
from fsl_duck.options import WorkerOptions
from fsl_duck.progress import progress_bar, say
from fsl_duck.text import duration, plural
from fsl_duck.warehouse.landscapes import Landscape
from fsl_duck.workflows.jobs import Job
from fsl_duck.workflows.storing import LandscapeWriter

FLUSH_SECONDS = 10.0
# Workers go on while this many scores are stored, so little is left to store when they end.
_FLUSH_SCORES = 2**22
_LONG_RUN_SECONDS = 10.0
_BYTES_PER_SUBSET, _BYTES_PER_FOLD_SCORE = 4.3, 5.0


class Enumeration:
    """One job, from what is stored of it to a finished landscape."""

    def __init__(self, path: Path, job: Job, workers: WorkerOptions) -> None:
        self.cores, self.scheduler = local_jobs(workers.jobs), workers.scheduler
        self._writer = LandscapeWriter(path, job)

    @property
    def job(self) -> Job:
        return self._writer.job

    @property
    def landscape(self) -> Landscape | None:
        return self._writer.landscape

    @property
    def label(self) -> str:
        return self.landscape.model if self.landscape else self.job.label or self.job.identity.label

    @property
    def title(self) -> str:
        return f"{self.job.dataset.name} / {self.label}"

    @property
    def is_finished(self) -> bool:
        return self.landscape is not None and self.landscape.finished

    @property
    def n_missing(self) -> int:
        return sum(map(len, self._writer.missing))

    @cached_property
    def plan(self) -> Plan:
        plan = make_plan(self.job.scorer, self.job.space)
        if reason := plan.scorer.slow_reason:
            say(f"{self.title} is scored by scikit-learn, without an engine. {reason}")
        return plan

    @property
    def core_seconds(self) -> float:
        return self.n_missing * self.plan.seconds_per_subset if self.n_missing else 0.0

    @property
    def _megabytes(self) -> float:
        space, keep = self.job.space, Keep.of(self.job.space)
        n_leaders = sum(min(keep.per_size, space.count(size)) for size in space.sizes)
        n_stored = space.n_subsets if keep.every_fitness else n_leaders
        fold_bytes = n_leaders * len(self.job.scorer.splits) * _BYTES_PER_FOLD_SCORE
        return (n_stored * _BYTES_PER_SUBSET + fold_bytes) * self.n_missing / space.n_subsets / 1e6

    def estimate(self, timed: bool = True) -> dict[str, Any]:
        """Say what is left to do. Unless `timed`, the time is given only if it is known already."""
        seconds = self.core_seconds / self.cores if timed or "plan" in vars(self) else None
        return {
            "dataset": self.job.dataset.name,
            "model": self.label,
            "subsets_left": self.n_missing,
            "engine": self.plan.scorer.engine_name if "plan" in vars(self) else None,
            "jobs": self.cores,
            "estimated_seconds": seconds and round(seconds, 1),
            "estimated_time": None if seconds is None else duration(seconds),
            "estimated_mb": round(self._megabytes, 3),
        }

    def run(self, deadline: float = math.inf) -> Landscape:
        """Score what is missing, or as much as there is time for before `deadline`."""
        if self.landscape is not None and self.is_finished and self._writer.has_rows:
            say(f"{self.title} is already stored.")
            return self.landscape
        while True:
            if self.n_missing:
                seconds = self.core_seconds
                with start_workers([self.plan], seconds, self.cores, self.scheduler) as workers:
                    self._announce(workers)
                    self._score(workers, deadline)
            # The ledger has the last word: another run may have taken or lost spooled chunks.
            landscape = self._writer.flush()
            if landscape.finished or time.monotonic() >= deadline:
                return landscape

    def _announce(self, workers: Workers) -> None:
        seconds = self.core_seconds / workers.count()
        line = f"{self.title}: scoring {plural(self.n_missing, 'subset')}"
        if not Keep.of(self.job.space).every_fitness:
            line += f" and keeping the best {BEST_PER_SIZE:,} of each size"
        if seconds <= _LONG_RUN_SECONDS:
            return say(f"{line}.")
        cores = plural(workers.count(), "core")
        say(f"{line}, about {duration(seconds)} on {cores} and {self._megabytes:.2g} MB.")
        # Others can then see the run in `list` before its first chunk is in.
        return self._writer.try_to_flush()

    def _score(self, workers: Workers, deadline: float) -> None:
        writer, flushed = self._writer, time.monotonic()
        plan = self.plan.for_another(self.job.scorer, self.job.space, self.job.scorer.unit)
        try:
            with progress_bar(self.title, self.n_missing) as advance:
                for chunk in score_chunks(plan, writer.missing, workers, Keep.of(plan.space)):
                    if chunk is not None:
                        writer.pending.append(chunk)
                        advance(len(chunk.ranks))
                        continue
                    if time.monotonic() >= deadline:
                        return workers.stop(abort=True)
                    n_scores = sum(len(c.ranks) for c in writer.pending if c.fitness is not None)
                    is_due = time.monotonic() - flushed > FLUSH_SECONDS or n_scores >= _FLUSH_SCORES
                    if writer.pending and is_due:
                        writer.try_to_flush()
                        flushed = time.monotonic()
        except BaseException:
            if writer.pending:
                writer.try_to_flush()
            raise
