"""Landscapes in the warehouse: finding and adding them, and storing what derives from them."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import pandas as pd

from fsl_duck.errors import FslDuckError, unknown
from fsl_duck.subsets import Space, space_of
from fsl_duck.subsets.spaces import MAX_COMPLETE
from fsl_duck.warehouse.connection import Connection
from fsl_duck.warehouse.datasets import require_dataset

if TYPE_CHECKING:
    from fsl_duck.scoring.identity import Identity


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
    max_features: int | None
    n_best_kept: int | None

    @property
    def title(self) -> str:
        return f"{self.dataset} / {self.model}"

    @property
    def space(self) -> Space:
        return space_of(self.n_features, 0 if self.kept else 1, self.max_features)


def all_landscapes(db: Connection) -> list[Landscape]:
    query = f"select {', '.join(Landscape._fields)} from landscapes order by landscape_id"
    found = [Landscape(*row) for row in db.rows(query)]
    for landscape in found:
        widest = MAX_COMPLETE if landscape.max_features is None else landscape.n_features
        if not 0 < landscape.n_features == len(landscape.feature_names) <= widest:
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


def free_label(db: Connection, dataset: str, identity: "Identity", label: str | None) -> str:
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
    db: Connection, dataset: str, identity: "Identity", label: str | None, **columns: Any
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
        n_subsets=space_of(
            n_features, int(not identity.kept), columns.get("max_features")
        ).n_subsets,
        finished=False,
        **{name: value for name, value in identity._asdict().items() if name in Landscape._fields},
        **columns,
    )
    return all_landscapes(db)[-1]


def damaged(landscape: Landscape, fault: str) -> FslDuckError:
    return FslDuckError(
        f"{landscape.title} is damaged: {fault}. Get a good copy of the warehouse, "
        "or remove this landscape and enumerate it again."
    )


def replace_results(
    db: Connection, landscape: Landscape, tables: dict[str, pd.DataFrame], **key: Any
) -> None:
    """Store what was derived from a landscape, in place of earlier rows with the same key."""
    # It may have been removed and made again since it was read, so it is found by what it is.
    current = find_landscape(db, landscape.dataset, landscape.digest)
    if current is None:
        raise FslDuckError(f"{landscape.title} was removed while it was in use.")
    key = {"landscape_id": current.landscape_id, **key}
    condition = " and ".join(f"{name} is not distinct from ?" for name in key)
    for table, rows in tables.items():
        db.rows(f"delete from {table} where {condition}", *key.values())
        db.insert(table, rows, **key)


def best_fitness(db: Connection, landscape: Landscape) -> float | None:
    """Return the best fitness that a landscape's summary has; None if it has none yet."""
    query = "select max(best_fitness) from stored_sizes where landscape_id = ?"
    return db.value(query, landscape.landscape_id)


def count_rows(db: Connection, table: str, landscape: Landscape) -> int:
    """Count a landscape's rows in a table."""
    return db.value(f"select count(*) from {table} where landscape_id = ?", landscape.landscape_id)
