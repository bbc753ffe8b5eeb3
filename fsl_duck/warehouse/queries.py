"""Running a user's own SQL."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import duckdb

from fsl_duck.errors import FslDuckError
from fsl_duck.warehouse.connection import reading, writing


@contextmanager
def run_query(
    path: Path,
    query: str,
    values: Sequence[Any] = (),
    write: bool = False,
    allow_files: bool = False,
) -> Iterator[duckdb.DuckDBPyConnection]:
    """Yield the result of the last statement, to be fetched inside the block."""
    with (writing if write else reading)(path, allow_files=allow_files) as db:
        try:
            if not db.raw.extract_statements(query):
                raise FslDuckError('The query is empty. Try: fsl-duck sql "show tables"')
            yield db.raw.execute(query, values)
        except duckdb.InterruptException:
            raise
        except duckdb.Error as error:
            raise FslDuckError(f"{error}{_remedy(error)}") from error


def _remedy(error: duckdb.Error) -> str:
    if "read-only" in str(error):
        return "\nTo change the warehouse, pass --write."
    if isinstance(error, duckdb.PermissionException):
        return "\nIf you trust this warehouse, --allow-files lets SQL read and write other files."
    if isinstance(error, duckdb.CatalogException):
        return '\nTo list the tables and views, run: fsl-duck sql "show tables"'
    return ""
