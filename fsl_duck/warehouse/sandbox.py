"""A DuckDB in memory that reaches the files attached to it and nothing else."""

from __future__ import annotations

import os
import re
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import duckdb

from fsl_duck.errors import FslDuckError
from fsl_duck.progress import say

if TYPE_CHECKING:
    import pandas as pd

MAIN = "warehouse"
# Newer DuckDB releases would otherwise write a file that 1.4 cannot open.
WRITABLE = "storage_version 'v1.4.0'"
READ_ONLY = "read_only"
_QUIET_SECONDS = 2.0
# What DuckDB says of bytes that are not a database, or not the ones that it wrote.
_DAMAGE = (
    "not a valid DuckDB database|[Cc]orrupt|checksum|Could not read (all|enough) bytes|"
    "Failed to deserialize|Failure while replaying WAL"
)


class LockedError(FslDuckError):
    """Another process holds the warehouse."""

    def __init__(self, path: Path, holder: str) -> None:
        super().__init__(
            f"{path} is locked by {holder}. Close the connection there and run this again."
        )
        self.holder = holder


class Connection:
    """A DuckDB connection with the few calls that this package needs."""

    def __init__(self, raw: duckdb.DuckDBPyConnection) -> None:
        self.raw = raw
        self.paths: dict[str, Path] = {}

    def rows(self, query: str, *values: Any) -> list[tuple[Any, ...]]:
        return self.raw.execute(query, values).fetchall()

    def column(self, query: str, *values: Any) -> list[Any]:
        return [row[0] for row in self.rows(query, *values)]

    def value(self, query: str, *values: Any) -> Any:
        """Return the first cell of a result, or None if it has no row."""
        return next(iter(self.column(query, *values)), None)

    def records(self, query: str, *values: Any) -> list[dict[str, Any]]:
        rows = self.rows(query, *values)
        names = [column[0] for column in self.raw.description]
        return [dict(zip(names, row, strict=True)) for row in rows]

    def frame(self, query: str, *values: Any) -> pd.DataFrame:
        return self.raw.execute(query, values).df()

    def arrays(self, query: str, *values: Any) -> list[Any]:
        return list(self.raw.execute(query, values).fetchnumpy().values())

    @contextmanager
    def incoming(self, frame: pd.DataFrame) -> Iterator[None]:
        """Let queries read a frame under the name `incoming`."""
        self.raw.register("incoming", frame)
        yield
        self.raw.unregister("incoming")

    def insert(self, table: str, rows: pd.DataFrame, **constants: Any) -> None:
        """Append a frame by column name, with more columns that are the same in every row."""
        if len(rows):
            extra = "".join(f", ? as {name}" for name in constants)
            with self.incoming(rows):
                query = f"insert into {table} by name select *{extra} from incoming"
                self.rows(query, *constants.values())

    def insert_row(self, table: str, **row: Any) -> None:
        marks = ", ".join("?" * len(row))
        self.rows(f"insert into {table} ({', '.join(row)}) values ({marks})", *row.values())

    def next_id(self, table: str, key: str) -> int:
        """Return an id that no row of this table of `id_counters` has, or ever had."""
        query = f"""
            update id_counters set last_id = greatest(last_id, (select max({key}) from {table})) + 1
            where owner = ? returning last_id
        """
        return self.value(query, table)

    @contextmanager
    def using(self, catalog: str) -> Iterator[None]:
        """Read another attached warehouse through the same queries."""
        self.raw.execute(f"use {catalog}")
        yield
        self.raw.execute(f"use {MAIN}")

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """Commit, then fold the log into the file: a copy mailed without its .wal is whole."""
        self.raw.begin()
        yield
        self.raw.commit()
        self.raw.execute(f"checkpoint {MAIN}")

    def attach(self, catalog: str, path: Path, mode: str, wait: float | None = None) -> None:
        """Attach a file, waiting up to `wait` seconds for another process's lock."""
        patience = float(os.environ.get("FSL_DUCK_LOCK_WAIT", 120)) if wait is None else wait
        started, told = time.monotonic(), False
        while True:
            try:
                self.rows(f"attach {literal(path.resolve())} as {catalog} (type duckdb, {mode})")
                self.paths[catalog] = path
                return
            except duckdb.Error as error:
                holder = _lock_holder(error)
                if holder is None:
                    raise _explained(error, [path]) from error
            waited = time.monotonic() - started
            if waited >= patience:
                raise LockedError(path, holder)
            if waited > _QUIET_SECONDS and not told:
                say(f"Waiting for {path}, which is locked by {holder}.")
                told = True
            time.sleep(0.05)

    def detach(self, catalog: str) -> None:
        self.rows(f"detach {catalog}")
        del self.paths[catalog]

    def seal(self) -> None:
        """Cut off every file that is not attached. Do so before any stored view or macro runs."""
        self.raw.execute("set enable_external_access = false; set lock_configuration = true")


@contextmanager
def sandbox(memory_limit: str | None = None) -> Iterator[Connection]:
    """Open a database in memory to attach files to, and explain DuckDB's errors.

    A stored view can read and write files, so a warehouse is never opened directly.
    """
    with tempfile.TemporaryDirectory(prefix="fsl-duck-") as scratch:
        config: dict[str, Any] = {
            "autoinstall_known_extensions": False,
            "autoload_known_extensions": False,
            "python_enable_replacements": False,
            "temp_directory": scratch,
        }
        if memory_limit:
            config["memory_limit"] = memory_limit
        with _interruptible(), duckdb.connect(":memory:", config=config) as raw:
            db = Connection(raw)
            try:
                raw.execute("set enable_progress_bar = false")
                yield db
            except duckdb.Error as error:
                raise _explained(error, list(db.paths.values())) from error


@contextmanager
def _interruptible() -> Iterator[None]:
    """DuckDB reports Ctrl-C during any of its calls as an error of its own."""
    try:
        yield
    except RuntimeError as error:
        if "Query interrupted" in str(error):
            raise KeyboardInterrupt from error
        raise


def literal(text: object) -> str:
    """Quote text for the statements that take no parameter."""
    return "'" + str(text).replace("'", "''") + "'"


def quoted(name: str) -> str:
    """Quote the name of a table or column."""
    return '"' + name.replace('"', '""') + '"'


def _lock_holder(error: duckdb.Error) -> str | None:
    if not re.search("Could not set lock|already open in|used by another process", str(error)):
        return None
    found = re.search(r"(?:held|open) in\s+(.*?\(PID \d+\))", str(error))
    return found[1] if found else "another process"


def _explained(error: duckdb.Error, paths: Sequence[Path]) -> BaseException:
    text, where = str(error), " or ".join(map(str, paths)) or "the warehouse"
    if isinstance(error, duckdb.InterruptException) or "KeyboardInterrupt" in text:
        return KeyboardInterrupt()
    if "Unique file handle conflict" in text:
        return FslDuckError(
            f"{where} is open in this same Python process, so waiting cannot help. "
            "Call close() on that DuckDB connection first."
        )
    if re.search("No space left|File too large|Disk quota|[Cc]ould not write", text):
        return FslDuckError(
            f"Could not write {where}: the disk is full. Free some space and run the same "
            f"command; what was stored is safe. ({text})"
        )
    if re.search("Permission denied|Access is denied|Read-only file system|Is a directory", text):
        return FslDuckError(f"Could not open {where}: {text}. Point --db at a file you may use.")
    if isinstance(error, duckdb.OutOfMemoryException):
        return FslDuckError(f"Out of memory while using {where}. Free some and try again. ({text})")
    if "database file with version number" in text:
        return FslDuckError(f"{where} was written by a newer DuckDB. Upgrade duckdb. ({text})")
    if re.search(_DAMAGE, text):
        return FslDuckError(
            f"{where} is damaged, or is not an fsl-duck warehouse, and was left as it is. "
            f"Get a good copy, or point --db at another file. ({text})"
        )
    return FslDuckError(
        f"DuckDB {duckdb.__version__} failed while using {where}; what was stored is unchanged. "
        f"If fsl-duck's own tables and views are as it made them, upgrade duckdb. ({text})"
    )
