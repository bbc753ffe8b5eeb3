"""Filling a landscape in the warehouse, committing as it goes."""

import math
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

from fsl_duck.enumeration.chunks import score_chunks
from fsl_duck.enumeration.plan import Plan, make_plan
from fsl_duck.enumeration.workers import local_jobs, start_workers
from fsl_duck.landscape.ranking import best_mask
from fsl_duck.progress import progress_bar, say
from fsl_duck.scoring.identity import environment
from fsl_duck.scoring.models import is_built_in
from fsl_duck.scoring.scorer import Scorer
from fsl_duck.subsets import subsets_of
from fsl_duck.text import duration, plural
from fsl_duck.warehouse import landscapes
from fsl_duck.warehouse.connection import LockedError, has_content, reading, writing
from fsl_duck.warehouse.datasets import check_name, has_cells, store_dataset, store_splits
from fsl_duck.warehouse.landscapes import Chunk, Landscape
from fsl_duck.warehouse.spool import Spool, read_chunks
from fsl_duck.workflows.loading import BRIEF_WAIT
from fsl_duck.workflows.requests import Request
from fsl_duck.workflows.verifying import require_same_scores

FLUSH_SECONDS = 10.0
_LONG_RUN_SECONDS = 10.0
_BYTES_PER_SUBSET = 4.3


class Enumeration:
    """One request's way into the warehouse. Chunks wait in memory, or on disk during a lock."""

    def __init__(self, path: Path, request: Request, jobs: int | None = None) -> None:
        self.path, self.request, self.jobs = path, request, local_jobs(jobs)
        self.spool = Spool(path, request.identity.digest)
        self.pending: list[Chunk] = []
        self.landscape: Landscape | None = None
        self.missing = [range(request.scorer.layout.first_mask, 1 << request.scorer.n_features)]
        self._plan: Plan | None = None
        self._holder: str | None = None
        self._has_rows = self._checked = False
        self._look()

    @property
    def title(self) -> str:
        return self.landscape.title if self.landscape else self.request.title

    @property
    def is_finished(self) -> bool:
        return self.landscape is not None and self.landscape.finished

    @property
    def n_missing(self) -> int:
        return sum(map(len, self.missing))

    @property
    def plan(self) -> Plan:
        self._plan = self._plan or make_plan(self.request.scorer)
        return self._plan

    @property
    def core_seconds(self) -> float:
        return self.n_missing * self.plan.seconds_per_subset if self.missing else 0.0

    @property
    def _megabytes(self) -> float:
        return self.n_missing * _BYTES_PER_SUBSET / 1e6

    def _look(self) -> None:
        """Learn what is stored or spooled, and refuse a clash of names, without writing."""
        with suppress(LockedError):
            self._read_ledger(BRIEF_WAIT)
        self._subtract([chunk.masks for chunk in read_chunks(self.spool.files())])

    def _read_ledger(self, wait: float | None) -> None:
        if has_content(self.path, wait):
            self._check_stored(wait)
        self._checked = True

    def _check_stored(self, wait: float | None) -> None:
        dataset, scorer, identity, label = self.request
        with reading(self.path, wait) as db:
            self._has_rows = check_name(db, dataset) and has_cells(db, dataset.name)
            self.landscape = landscapes.find_landscape(db, dataset.name, identity.digest)
            if self.landscape is None:
                landscapes.free_label(db, dataset.name, identity, label)
                return
            scorer.unit = self.landscape.score_unit
            stored = landscapes.stored_ranges(db, self.landscape.landscape_id)
            self._subtract(stored)
            # A user's own code can change under the same name, so its scores are always checked.
            is_ours = is_built_in(scorer.protocol.model) and isinstance(scorer.scoring, str)
            foreign = landscapes.foreign_masks(db, self.landscape, environment())
            doubtful = stored if not is_ours else [] if self.is_finished else foreign
            if not doubtful:
                return
            fitness = landscapes.read_fitness(db, self.landscape)
        require_same_scores(self.landscape, scorer, fitness, doubtful)

    def _subtract(self, done: list[range]) -> None:
        self.missing = [gap for masks in self.missing for gap in landscapes.gaps(masks, done)]

    def estimate(self, timed: bool = True) -> dict[str, Any]:
        """Say what is left to do. Unless `timed`, the time is given only if it is known already."""
        seconds = self.core_seconds / self.jobs if timed or self._plan else None
        return {
            "dataset": self.request.dataset.name,
            "model": self.title.removeprefix(f"{self.request.dataset.name} / "),
            "subsets_left": self.n_missing,
            "engine": self._plan and self._plan.engine,
            "jobs": self.jobs,
            "estimated_seconds": seconds and round(seconds, 1),
            "estimated_time": None if seconds is None else duration(seconds),
            "estimated_mb": round(self._megabytes, 3),
        }

    def run(self, scheduler: str | None = None, deadline: float = math.inf) -> Landscape:
        """Score what is missing, or as much as there is time for before `deadline`."""
        if self.landscape is not None and self.is_finished and self._has_rows:
            say(f"{self.title} is already stored.")
            return self.landscape
        while True:
            if self.missing:
                self._score(scheduler, deadline)
            landscape = self._flush(wait=None)
            # The ledger has the last word: another run may have taken or lost spooled chunks.
            if not self.missing:
                self.landscape = finish(self.path, landscape, self.request.scorer)
                return self.landscape
            if time.monotonic() >= deadline:
                return landscape

    def _score(self, scheduler: str | None, deadline: float) -> None:
        with start_workers(self.core_seconds, self.jobs, scheduler) as workers:
            seconds = self.core_seconds / workers.count()
            is_long = seconds > _LONG_RUN_SECONDS
            cores = plural(workers.count(), "core")
            cost = f", about {duration(seconds)} on {cores} and {self._megabytes:.2g} MB"
            say(f"{self.title}: scoring {plural(self.n_missing, 'subset')}{cost * is_long}.")
            if is_long:
                # Others can then see the run in `list` before its first chunk is in.
                self._try_to_flush()
            flushed = time.monotonic()
            try:
                with progress_bar(self.title, self.n_missing) as advance:
                    scorer = self.request.scorer
                    for chunk in score_chunks(scorer, self.missing, self.plan, workers, advance):
                        self.pending += [chunk] if chunk else []
                        if time.monotonic() >= deadline:
                            workers.stop(abort=True)
                            return
                        if self.pending and time.monotonic() - flushed > FLUSH_SECONDS:
                            self._try_to_flush()
                            flushed = time.monotonic()
            except BaseException:
                if self.pending:
                    self._try_to_flush()
                raise

    def _try_to_flush(self) -> None:
        try:
            self._flush(wait=1.0)
            self._holder = None
        except LockedError as error:
            if error.holder != self._holder:
                say(
                    f"{self.path} is locked by {error.holder}. Scores wait beside it, "
                    "and this run or the next stores them when the lock is gone."
                )
            self._holder = error.holder

    def _flush(self, wait: float | None) -> Landscape:
        """Store the waiting chunks. Whatever stops that, they are left on disk."""
        try:
            if wait is None:
                # A long wait may end in a kill, so nothing stays in memory alone during it.
                with suppress(LockedError):
                    return self._store(wait=0.0)
                self._spool_pending()
            return self._store(wait)
        except BaseException:
            with suppress(OSError):
                self._spool_pending()
            raise

    def _spool_pending(self) -> None:
        self.spool.append(self.pending)
        self.pending = []

    def _store(self, wait: float | None) -> Landscape:
        dataset, scorer, identity, label = self.request
        if not self._checked:
            self._read_ledger(wait)
        columns = {"score_unit": scorer.unit, "empty_fitness": scorer.empty_fitness}
        with writing(self.path, wait) as db:
            store_dataset(db, dataset)
            store_splits(db, dataset.name, identity.folds_digest, scorer.splits)
            landscape = landscapes.register(db, dataset.name, identity, label, **columns)
            files = self.spool.files()
            spooled = [chunk for chunk in read_chunks(files) if chunk.environment == environment()]
            landscapes.store_chunks(db, landscape, spooled + self.pending)
            stored = landscapes.stored_ranges(db, landscape.landscape_id)
        self.landscape, self.pending = landscape, []
        self.missing = landscapes.gaps(landscape.masks, stored)
        for file in files:
            file.unlink(missing_ok=True)
        return landscape


def finish(path: Path, landscape: Landscape, scorer: Scorer | None) -> Landscape:
    """Mark a landscape whose every mask is stored as finished, with its best subset's folds."""
    if landscape.finished:
        return landscape
    with reading(path) as db:
        best = best_mask(landscapes.read_fitness(db, landscape._replace(finished=True)))
        query = "select sum(n_unconverged) from chunks where landscape_id = ?"
        n_unconverged = db.value(query, landscape.landscape_id)
    fold_scores = (
        None
        if scorer is None
        else scorer.scores(subsets_of([best], scorer.n_features)).by_fold[:, 0].tolist()
    )
    with writing(path) as db:
        landscapes.mark_finished(db, landscape, best, fold_scores)
    if n_unconverged:
        say(
            f"{landscape.title}: {plural(n_unconverged, 'fit')} stopped at the iteration limit. "
            "Their scores are scikit-learn's; --scale usually lets them converge, and is faster."
        )
    return landscape._replace(finished=True, best_mask=best, best_fold_scores=fold_scores)
