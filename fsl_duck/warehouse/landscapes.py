"""Landscapes in the warehouse: finding them, and the ledger of their scored masks."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from fsl_duck.errors import FslDuckError, unknown
from fsl_duck.scoring.identity import Identity
from fsl_duck.scoring.protocol import MAX_FEATURES
from fsl_duck.warehouse.connection import Connection
from fsl_duck.warehouse.datasets import require_dataset


class Landscape(NamedTuple):
    """A row of the table `landscapes`."""

    landscape_id: int
    dataset: str
    model: str
    digest: str
    feature_names: list[str]
    kept: list[str]
    n_features: int
    n_subsets: int
    scoring: str
    score_unit: float
    protocol: str
    layout_digest: str
    folds_digest: str | None
    empty_fitness: float | None
    best_mask: int | None
    best_fold_scores: list[float] | None
    finished: bool

    @property
    def title(self) -> str:
        return f"{self.dataset} / {self.model}"

    @property
    def masks(self) -> range:
        return range(0 if self.kept else 1, 1 << self.n_features)


class Chunk(NamedTuple):
    """The fitness of consecutive masks, and how it was made."""

    first_mask: int
    fitness: np.ndarray
    engine: str
    n_unconverged: int
    seconds: float
    environment: str
    libraries: str

    @property
    def masks(self) -> range:
        return range(self.first_mask, self.first_mask + len(self.fitness))


def all_landscapes(db: Connection) -> list[Landscape]:
    query = f"select {', '.join(Landscape._fields)} from landscapes order by landscape_id"
    found = [Landscape(*row) for row in db.rows(query)]
    for landscape in found:
        if not 0 < landscape.n_features == len(landscape.feature_names) <= MAX_FEATURES:
            raise damaged(landscape, "its number of features is wrong")
    return found


def select_landscapes(
    db: Connection, datasets: Sequence[str] = (), models: Sequence[str] = ()
) -> list[Landscape]:
    """Return the landscapes of these datasets and models; no name means all."""
    for name in datasets:
        require_dataset(db, name)
    found = [each for each in all_landscapes(db) if not datasets or each.dataset in datasets]
    labels = dict.fromkeys(each.model for each in found)
    for label in models:
        if label not in labels:
            raise unknown("model", label, labels)
    return [each for each in found if not models or each.model in models]


def finished_landscapes(
    db: Connection, datasets: Sequence[str] = (), models: Sequence[str] = ()
) -> list[Landscape]:
    """Like `select_landscapes`, but only the finished ones, of which there must be one."""
    found = select_landscapes(db, datasets, models)
    if not any(each.finished for each in found):
        state = f"{found[0].title} is unfinished" if found else "There is no landscape yet"
        command = f"{found[0].dataset} --model {found[0].model}" if found else "DATA"
        raise FslDuckError(f"{state}. Run: fsl-duck enumerate {command}")
    return [each for each in found if each.finished]


def find_landscape(db: Connection, dataset: str, digest: str) -> Landscape | None:
    matches = (e for e in all_landscapes(db) if (e.dataset, e.digest) == (dataset, digest))
    return next(matches, None)


def free_label(db: Connection, dataset: str, identity: Identity, label: str | None) -> str:
    """Return the model label for a new landscape: the one asked for, or one that tells it apart."""
    taken = db.column("select model from landscapes where dataset = ?", dataset)
    if label in taken:
        raise FslDuckError(
            f"{dataset} / {label} is already another landscape: its model, protocol or scores "
            "differ. Give this one another label."
        )
    if label is not None:
        return label
    return f"{identity.label}-{identity.digest[:6]}" if identity.label in taken else identity.label


def register(
    db: Connection, dataset: str, identity: Identity, label: str | None, **columns: Any
) -> Landscape:
    """Return the landscape of this identity, adding it if it is new."""
    if (found := find_landscape(db, dataset, identity.digest)) is not None:
        return found
    n_features = len(identity.feature_names)
    db.insert_row(
        "landscapes",
        landscape_id=db.next_id("landscapes", "landscape_id"),
        dataset=dataset,
        model=free_label(db, dataset, identity, label),
        n_features=n_features,
        n_subsets=2**n_features - (not identity.kept),
        finished=False,
        **{name: value for name, value in identity._asdict().items() if name != "label"},
        **columns,
    )
    return all_landscapes(db)[-1]


def gaps(wanted: range, done: Iterable[range]) -> list[range]:
    """Return the parts of a range that the others leave uncovered."""
    missing, start = [], wanted.start
    for covered in sorted(done, key=lambda masks: masks.start):
        missing.append(range(start, min(covered.start, wanted.stop)))
        start = max(start, covered.stop)
    return [masks for masks in (*missing, range(start, wanted.stop)) if masks]


def stored_ranges(db: Connection, landscape_id: int) -> list[range]:
    query = "select first_mask, last_mask + 1 from chunks where landscape_id = ?"
    return [range(*ends) for ends in db.rows(query, landscape_id)]


def store_chunks(db: Connection, landscape: Landscape, chunks: Iterable[Chunk]) -> None:
    """Insert the masks that the ledger lacks, and record them in it, in the open transaction."""
    missing = gaps(landscape.masks, stored_ranges(db, landscape.landscape_id))
    ledger, rows = [], []
    for chunk in sorted(chunks, key=lambda chunk: chunk.first_mask):
        if not np.isfinite(chunk.fitness).all():
            raise FslDuckError(f"A score of {landscape.title} is not a finite number.")
        overlaps = (
            range(max(gap.start, chunk.masks.start), min(gap.stop, chunk.masks.stop))
            for gap in missing
        )
        for masks in filter(None, list(overlaps)):
            missing = [rest for gap in missing for rest in gaps(gap, [masks])]
            scores = chunk.fitness[masks.start - chunk.first_mask : masks.stop - chunk.first_mask]
            rows.append((np.arange(masks.start, masks.stop, dtype=np.int32), scores))
            share = len(masks) / len(chunk.fitness)
            entry = chunk._asdict() | {
                "first_mask": masks[0],
                "last_mask": masks[-1],
                "n_unconverged": round(chunk.n_unconverged * share),
                "seconds": chunk.seconds * share,
            }
            ledger.append({name: value for name, value in entry.items() if name != "fitness"})
    if rows:
        mask, fitness = map(np.concatenate, zip(*rows, strict=True))
        key = {"landscape_id": landscape.landscape_id}
        db.insert("fitness", pd.DataFrame({"mask": mask, "fitness": fitness}), **key)
        db.insert("chunks", pd.DataFrame(ledger), **key)


def read_fitness(db: Connection, landscape: Landscape) -> np.ndarray:
    """Return fitness by mask, -inf where there is none, after checking it against the ledger."""
    query = "select mask, fitness from fitness where landscape_id = ?"
    masks, scores = db.arrays(query, landscape.landscape_id)
    fitness = np.full(1 << landscape.n_features, -np.inf)
    if masks.size and not (landscape.masks.start <= masks.min() <= masks.max() < fitness.size):
        raise damaged(landscape, "a mask is out of range")
    if not np.isfinite(scores).all():
        raise damaged(landscape, "a score is not a finite number")
    fitness[masks] = scores
    scored = np.isfinite(fitness)
    if duplicates := masks.size - np.count_nonzero(scored):
        raise damaged(landscape, f"{duplicates:,} of its rows are duplicates")
    if landscape.finished and masks.size < len(landscape.masks):
        raise damaged(
            landscape, f"{len(landscape.masks) - masks.size:,} of its subsets are missing"
        )
    ledger = stored_ranges(db, landscape.landscape_id)
    if sum(map(len, ledger)) != masks.size or not all(
        scored[r.start : r.stop].all() for r in ledger
    ):
        raise damaged(landscape, "its scores and its ledger of chunks differ")
    return fitness


def damaged(landscape: Landscape, fault: str) -> FslDuckError:
    return FslDuckError(
        f"{landscape.title} is damaged: {fault}. Get a good copy of the warehouse, "
        "or remove this landscape and enumerate it again."
    )


def mark_finished(
    db: Connection, landscape: Landscape, best_mask: int | None, fold_scores: list[float] | None
) -> None:
    query = """
        update landscapes set finished = true, best_mask = ?, best_fold_scores = ?
        where landscape_id = ?
    """
    db.rows(query, best_mask, fold_scores, landscape.landscape_id)


def replace_results(
    db: Connection, landscape: Landscape, tables: dict[str, pd.DataFrame], **key: Any
) -> None:
    """Store what was derived from a landscape, in place of earlier rows with the same key."""
    # Ids can be reused after a removal, so find the landscape again by what it is.
    current = find_landscape(db, landscape.dataset, landscape.digest)
    if current is None:
        raise FslDuckError(f"{landscape.title} was removed while it was in use.")
    key = {"landscape_id": current.landscape_id, **key}
    condition = " and ".join(f"{name} = ?" for name in key)
    for table, rows in tables.items():
        db.rows(f"delete from {table} where {condition}", *key.values())
        db.insert(table, rows, **key)


def foreign_masks(db: Connection, landscape: Landscape, here: str) -> list[range]:
    """Return the ranges that another scikit-learn version or platform scored."""
    query = """
        select first_mask, last_mask + 1 from chunks
        where landscape_id = ? and environment <> ? and engine <> 'import'
    """
    return [range(*ends) for ends in db.rows(query, landscape.landscape_id, here)]


def count_rows(db: Connection, table: str, landscape: Landscape) -> int:
    """Count a landscape's rows in a table."""
    return db.value(f"select count(*) from {table} where landscape_id = ?", landscape.landscape_id)
