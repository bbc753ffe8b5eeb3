"""Datasets in the warehouse: their cells, and the folds they were split into."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from fsl_duck.data.table import Table
from fsl_duck.errors import FslDuckError, unknown
from fsl_duck.warehouse import redaction
from fsl_duck.warehouse.connection import Connection
from fsl_duck.warehouse.schema import scripts

# The training rows and the test rows of a fold.
Split = tuple[np.ndarray, np.ndarray]


class Dataset(NamedTuple):
    """A named table. `selected_from` and `selected_by` say which selection picked its columns."""

    name: str
    table: Table
    source: str
    selected_from: str | None = None
    selected_by: str | None = None


def find_dataset(db: Connection, name: str) -> dict[str, Any] | None:
    return next(iter(db.records("select * from datasets where dataset = ?", name)), None)


def require_dataset(db: Connection, name: str) -> dict[str, Any]:
    stored = find_dataset(db, name)
    if stored is None:
        raise unknown("dataset", name, db.column("select dataset from datasets order by all"))
    return stored


def has_cells(db: Connection, name: str) -> bool:
    return db.value("select count(*) > 0 from dataset_cells where dataset = ?", name)


def check_name(db: Connection, dataset: Dataset) -> bool:
    """Refuse a name that other content has. Return whether the dataset is stored."""
    stored = find_dataset(db, dataset.name)
    if stored is None:
        return False
    if stored["digest"] != dataset.table.digest or (
        dataset.selected_by and not _is_same_selection(stored["selected_by"], dataset.selected_by)
    ):
        raise FslDuckError(
            f"The warehouse has another dataset named {dataset.name!r}: the cells, columns or "
            "options differ. Give this one its own name with --name, or use another --db."
        )
    return True


def same_datasets(db: Connection, digest: str, selected_by: str | None, name: str) -> list[str]:
    """Return the names that this content is stored under, `name` first if it is one."""
    query = "select dataset, selected_by from datasets where digest = ? order by dataset <> ?, 1"
    found = db.rows(query, digest, name)
    return [each for each, request in found if _is_same_selection(request, selected_by)]


def _is_same_selection(one: str | None, other: str | None) -> bool:
    """A copy without data holds a request without what it quoted of the data."""
    if one is None or other is None:
        return one == other
    return one in (other, redaction.request(other)) or other == redaction.request(one)


def store_dataset(db: Connection, dataset: Dataset) -> None:
    """Store whatever is lacking of a dataset."""
    table = dataset.table
    if not check_name(db, dataset):
        db.insert_row(
            "datasets",
            dataset=dataset.name,
            digest=table.digest,
            source=dataset.source,
            target=table.target,
            task="regression" if table.classes is None else "classification",
            n_rows=table.n_rows,
            n_columns=len(table.names),
            n_classes=table.classes and len(table.classes),
            group_column=table.group_name,
            time_column=table.time_name,
            weight_column=table.weight_name,
            selected_from=dataset.selected_from,
            selected_by=dataset.selected_by,
        )
        columns = {
            "position": range(len(table.names)),
            "feature": table.names,
            "kind": np.where(table.is_numeric, "numeric", "nominal"),
            "n_levels": pd.array([levels and len(levels) for levels in table.levels], "Int64"),
            "n_missing": np.isnan(table.values).sum(axis=0),
        }
        db.insert("dataset_columns", pd.DataFrame(columns), dataset=dataset.name)
    if not has_cells(db, dataset.name):
        _store_cells(db, dataset.name, table)


def _store_cells(db: Connection, name: str, table: Table) -> None:
    """Store one list a column: a table with a column each is slow past a few thousand."""
    given = {"target": table.y, "group": table.groups, "time": table.time, "weight": table.weights}
    others = {role: column for role, column in given.items() if column is not None}
    cells = np.vstack([table.values.T, *others.values()])
    levels = [*table.levels, table.classes]
    nominal = [position for position, found in enumerate(levels) if found is not None]
    place = np.arange(cells.size)
    with db.incoming(pd.DataFrame({"place": place, "cell": cells.ravel()})):
        named = [list(levels[position] or ()) for position in nominal]
        query = scripts("queries")["store_cells"]
        db.rows(query, nominal, named, table.n_rows, name, len(table.names), list(others))


def read_dataset(db: Connection, name: str) -> Dataset:
    stored = require_dataset(db, name)
    if not has_cells(db, name):
        raise FslDuckError(
            f"The warehouse has scores for {name!r} but not its rows: they were imported, or "
            "exported with --no-data. Pass the data file itself."
        )
    names = db.column(
        "select feature from dataset_columns where dataset = ? order by position", name
    )
    selected = "from dataset_cells where dataset = ? order by position"
    levels = [found and tuple(found) for found in db.column(f"select levels {selected}", name)]
    (lists,) = db.arrays(f"select cells {selected}", name)
    n = len(names)
    roles = [role for role in ("group", "time", "weight") if stored[f"{role}_column"] is not None]
    if len(lists) == n + 1 + len(roles) and len(set(map(len, lists))) == 1:
        cells = np.array([np.ma.filled(column, np.nan) for column in lists], dtype=float)
        others = dict(zip(roles, cells[n + 1 :], strict=True))
        table = Table(
            tuple(names),
            np.ascontiguousarray(cells[:n].T),
            tuple(levels[:n]),
            stored["target"],
            cells[n] if levels[n] is None else cells[n].astype(np.int64),
            levels[n],
            group_name=stored["group_column"],
            groups=others["group"].astype(np.int64) if "group" in others else None,
            time_name=stored["time_column"],
            time=others.get("time"),
            weight_name=stored["weight_column"],
            weights=others.get("weight"),
        )
        if table.digest == stored["digest"]:
            origin = (stored[key] for key in ("source", "selected_from", "selected_by"))
            return Dataset(name, table, *origin)
    raise FslDuckError(
        f"The stored rows of {name!r} are not those that it was loaded with. "
        "Get a good copy of the warehouse."
    )


def store_splits(db: Connection, dataset: str, digest: str | None, splits: list[Split]) -> None:
    query = "select count(*) from splits where dataset = ? and folds_digest = ?"
    if digest is not None and not db.value(query, dataset, digest):
        train, test = zip(*splits, strict=True)
        rows = pd.DataFrame({"fold": range(len(splits)), "train_rows": train, "test_rows": test})
        db.insert("splits", rows, dataset=dataset, folds_digest=digest)


def read_splits(db: Connection, dataset: str, digest: str | None) -> list[Split]:
    query = """
        select train_rows, test_rows from splits
        where dataset = ? and folds_digest = ? order by fold
    """
    return list(zip(*db.arrays(query, dataset, digest), strict=True))
