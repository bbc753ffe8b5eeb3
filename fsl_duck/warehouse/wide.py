"""Selections and samples in the warehouse. Each is stored whole, in one transaction."""

from typing import Any

import pandas as pd

from fsl_duck.warehouse.connection import Connection
from fsl_duck.warehouse.schema import OWNERS


def find_run(db: Connection, owner: str, dataset: str, digest: str) -> int | None:
    """Return the id of a row of `selections` or `samples`."""
    query = f"select {OWNERS[owner]} from {owner} where dataset = ? and digest = ?"
    return db.value(query, dataset, digest)


def store_run(
    db: Connection, owner: str, row: dict[str, Any], tables: dict[str, pd.DataFrame]
) -> int:
    """Store a selection or a sample with its tables, unless it is there. Return its id."""
    run_id = find_run(db, owner, row["dataset"], row["digest"])
    if run_id is None:
        run_id = db.next_id(owner, OWNERS[owner])
        key = {OWNERS[owner]: run_id}
        db.insert_row(owner, **key, **row)
        for table, rows in tables.items():
            db.insert(table, rows, **key)
    return run_id


def latest_selection(
    db: Connection, dataset: str, method: str | None
) -> tuple[str, str, dict[int, float]] | None:
    """Return its method, its request, and the relevance of each column chosen on all rows."""
    query = """
        select selection_id, method, request from selections
        where dataset = ? and method = coalesce(?, method) order by selection_id desc limit 1
    """
    for selection_id, found, request in db.rows(query, dataset, method):
        query = """
            select position, coalesce(relevance, 0) from stored_selected
            where selection_id = ? and fold is null
        """
        return found, request, dict(db.rows(query, selection_id))
    return None
