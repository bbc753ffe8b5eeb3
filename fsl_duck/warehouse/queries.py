"""Running a user's own SQL."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import duckdb

from fsl_duck.errors import FslDuckError
from fsl_duck.warehouse import files, ownership, schema
from fsl_duck.warehouse.connection import MAIN, Connection, reading, writing


@contextmanager
def run_query(
    path: Path,
    query: str,
    values: Sequence[Any] = (),
    write: bool = False,
    allow_files: bool = False,
) -> Iterator[duckdb.DuckDBPyConnection]:
    """Yield the result of the last statement, to be fetched inside the block."""
    if not write:
        with reading(path, allow_files=allow_files) as db, _running(db, query, values) as result:
            yield result
        return
    with writing(path, allow_files=allow_files) as db:
        before = files.stored_digests(db)
        with _running(db, query, values) as result:
            yield result
        db.rows(f"use {MAIN}")
        _require_format(db)
        ownership.settle(db)
        after = files.stored_digests(db)
    files.delete_spools(path, before, after)


@contextmanager
def _running(
    db: Connection, query: str, values: Sequence[Any]
) -> Iterator[duckdb.DuckDBPyConnection]:
    try:
        kinds = [statement.type for statement in db.raw.extract_statements(query)]
        if not kinds:
            raise FslDuckError('The query is empty. Try: fsl-duck sql "show tables"')
        if duckdb.StatementType.TRANSACTION in kinds:
            raise FslDuckError(
                "The query already runs as one transaction. Leave out begin, commit and rollback."
            )
        yield db.raw.execute(query, values)
    except duckdb.InterruptException:
        raise
    except duckdb.Error as error:
        raise FslDuckError(f"{error}{_remedy(error)}") from error


def _require_format(db: Connection) -> None:
    for table, columns in schema.columns_by_table(db, MAIN).items():
        if not columns:
            raise FslDuckError(
                f"Nothing was changed: fsl-duck needs its table {table}. You may delete its rows."
            )


def _remedy(error: duckdb.Error) -> str:
    if "read-only" in str(error):
        return "\nTo change the warehouse, pass --write."
    if isinstance(error, duckdb.PermissionException):
        return "\nIf you trust this warehouse, --allow-files lets SQL read and write other files."
    if isinstance(error, duckdb.CatalogException):
        return '\nTo list the tables and views, run: fsl-duck sql "show tables"'
    return ""
