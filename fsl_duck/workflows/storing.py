"""A landscape's way into the warehouse. Chunks wait in memory, or on disk during a lock."""

from contextlib import suppress
from pathlib import Path

import numpy as np

from fsl_duck.enumeration.results import Chunk, Keep, Leaders
from fsl_duck.progress import say
from fsl_duck.scoring.identity import environment, format1_digest
from fsl_duck.scoring.rounding import rounded
from fsl_duck.scoring.scorer import Scorer
from fsl_duck.text import plural
from fsl_duck.warehouse import bounded, landscapes, ledger
from fsl_duck.warehouse.connection import Connection, LockedError, has_content, reading, writing
from fsl_duck.warehouse.datasets import check_name, has_cells, store_dataset, store_splits
from fsl_duck.warehouse.landscapes import Landscape
from fsl_duck.warehouse.spool import Spool, read_chunks
from fsl_duck.workflows.jobs import Job
from fsl_duck.workflows.loading import BRIEF_WAIT
from fsl_duck.workflows.verifying import require_same_scores, rescore

_CENSUS_BLOCK = 2**18


class LandscapeWriter:
    """Knows which of a job's ranks are `missing`, and stores its `pending` chunks.

    Making one learns what is stored or spooled and refuses a clash of names, without writing.
    """

    def __init__(self, path: Path, job: Job) -> None:
        self.path, self.job = path, job
        self.pending: list[Chunk] = []
        self.landscape: Landscape | None = None
        self.missing = [job.space.ranks]
        self.has_rows = self._has_looked = False
        self._holder: str | None = None
        self._spool = Spool(path, job.identity.digest, job.dataset.table.digest)
        # Format 1 knew a user's own code by less, so what it stored is used only if it still holds.
        self._former = None if job.max_features else format1_digest(job.scorer, job.identity)
        self._former_files = self._former_spool()
        with suppress(LockedError):
            self._look(BRIEF_WAIT)
        self._subtract([chunk.ranks for chunk in self._spooled(self._files())])

    def _files(self) -> list[Path]:
        return self._spool.files() + self._former_files

    def _former_spool(self) -> list[Path]:
        files = Spool(self.path, self._former, "").files() if self._former else []
        return [file for file in files if self._holds(ledger.scores_of(self._spooled([file])))]

    def _former_landscape(self, db: Connection) -> Landscape | None:
        found = landscapes.find_landscape(db, self.job.dataset.name, self._former or "")
        if found is None or not self._holds(ledger.read_scores(db, found)):
            return None
        self.job = self.job._replace(identity=self.job.identity._replace(digest=found.digest))
        return found

    def _holds(self, stored: ledger.StoredScores) -> bool:
        return not stored.ranks.size or not rescore(self.job.scorer, self.job.space, stored).detail

    def _look(self, wait: float | None) -> None:
        if has_content(self.path, wait):
            self._read_ledger(wait)
        self._has_looked = True

    def _read_ledger(self, wait: float | None) -> None:
        job = self.job
        with reading(self.path, wait) as db:
            self.has_rows = check_name(db, job.dataset) and has_cells(db, job.dataset.name)
            found = landscapes.find_landscape(db, job.dataset.name, job.identity.digest)
            if (found := found or self._former_landscape(db)) is None:
                landscapes.free_label(db, job.dataset.name, job.identity, job.label)
                return
            self.landscape = found
            self.job = self.job._replace(scorer=job.scorer.with_unit(found.score_unit))
            self._subtract(ledger.stored_ranges(db, found))
            foreign = ledger.stored_ranges(db, found, unless_in=environment())
            if found.finished or not foreign:
                return
            doubtful = ledger.read_scores(db, found).within(foreign)
        require_same_scores(found, self.job.scorer, doubtful)

    def _subtract(self, done: list[range]) -> None:
        self.missing = [gap for ranks in self.missing for gap in ledger.gaps(ranks, done)]

    def _spooled(self, files: list[Path]) -> list[Chunk]:
        return [chunk for chunk in read_chunks(files) if chunk.environment == environment()]

    def try_to_flush(self) -> None:
        try:
            self.flush(wait=1.0)
            self._holder = None
        except LockedError as error:
            if error.holder != self._holder:
                say(
                    f"{self.path} is locked by {error.holder}. Scores wait beside it, "
                    "and this run or the next stores them when the lock is gone."
                )
            self._holder = error.holder

    def flush(self, wait: float | None = None) -> Landscape:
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
        self._spool.append(self.pending)
        self.pending = []

    def _store(self, wait: float | None) -> Landscape:
        if not self._has_looked:
            self._look(wait)
        dataset, scorer, space, identity, label, decisions = self.job
        keep = Keep.of(space)
        columns = {
            "score_unit": scorer.unit,
            "empty_fitness": scorer.empty_fitness,
            "max_features": self.job.max_features,
            "n_best_kept": None if keep.every_fitness else keep.per_size,
            "positive": scorer.positive,
            "decisions": list(decisions),
        }
        with writing(self.path, wait) as db:
            store_dataset(db, dataset)
            store_splits(db, dataset.name, identity.folds_digest, scorer.splits)
            landscape = landscapes.register(db, dataset.name, identity, label, **columns)
            files = self._files()
            ledger.store_chunks(db, landscape, self._spooled(files) + self.pending)
            missing = ledger.missing_ranges(db, landscape)
            if not missing:
                landscape = finish(db, landscape, scorer)
        self.landscape, self.pending, self.missing, self.has_rows = landscape, [], missing, True
        for file in files:
            file.unlink(missing_ok=True)
        return landscape


def finish(db: Connection, landscape: Landscape, scorer: Scorer | None) -> Landscape:
    """Mark a landscape whose every rank is scored as finished, and sum up a bounded one."""
    if landscape.finished:
        return landscape
    best = ledger.best_rank(db, landscape)
    # Chunks of format 1 have no fold scores.
    if scorer is not None and ledger.fold_scores_of(db, landscape, best) is None:
        alone = landscape.space.subsets(ranks := np.array([best]))
        fitness, by_fold, _ = scorer.scores(alone)
        leader = Leaders(ranks, alone.sizes, fitness, rounded(by_fold.T, scorer.unit))
        ledger.store_leaders(db, landscape, [leader])
    if landscape.max_features is not None:
        if not landscape.n_best_kept:
            _take_census(db, landscape)
        bounded.summarize(db, landscape)
    if n_unconverged := ledger.total(db, landscape, "n_unconverged"):
        say(
            f"{landscape.title}: {plural(int(n_unconverged), 'fit')} stopped at the iteration "
            "limit. Their scores are scikit-learn's; --scale usually lets them converge."
        )
    return ledger.mark_finished(db, landscape, best)


def _take_census(db: Connection, landscape: Landscape) -> None:
    from fsl_duck.enumeration.census import CensusTaker
    from fsl_duck.enumeration.tasks import cut

    space, fitness = landscape.space, ledger.read_fitness(db, landscape)
    taker = CensusTaker(space, landscape.score_unit)
    for block in cut([space.ranks], _CENSUS_BLOCK):
        taker.add(space.subsets(block), fitness[block.start : block.stop])
    bounded.add_censuses(db, landscape, [taker.census()])
