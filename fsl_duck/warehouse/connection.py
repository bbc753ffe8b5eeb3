"""Short, sandboxed connections to a warehouse, which wait for one another's locks."""

from __future__ import annotations

import os
import re
import tempfile
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import duckdb

from fsl_duck.errors import FslDuckError
from fsl_duck.progress import say
from fsl_duck.warehouse import schema

if TYPE_CHECKING:
    import pandas as pd

MAIN = "warehouse"
# Newer DuckDB releases would otherwise write a file that 1.4 cannot open.
WRITABLE = "storage_version 'v1.4.0'"
READ_ONLY = "read_only"
_QUIET_SECONDS = 2.0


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
        return self.value(f"select coalesce(max({key}), 0) + 1 from {table}")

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


@contextmanager
def reading(path: Path, wait: float | None = None, **options: Any) -> Iterator[Connection]:
    """Open a warehouse read-only."""
    require_file(path)
    with attached({MAIN: (path, READ_ONLY)}, wait, **options) as db:
        schema.check_format(db, MAIN, path)
        yield db


@contextmanager
def writing(
    path: Path, wait: float | None = None, beside: Mapping[str, Path] | None = None, **options: Any
) -> Iterator[Connection]:
    """Open or create a warehouse for one transaction, with others read-only `beside` it."""
    if path.exists():
        # Opening to write would replay a log into the file, so see first whether it is ours.
        with attached({MAIN: (path, READ_ONLY)}, wait) as db:
            if not schema.is_blank(db, MAIN):
                schema.check_format(db, MAIN, path)
    else:
        path.parent.mkdir(parents=True, exist_ok=True)
    others = {name: (other, READ_ONLY) for name, other in (beside or {}).items()}
    with attached({MAIN: (path, WRITABLE), **others}, wait, **options) as db, db.transaction():
        schema.bring_up_to_date(db)
        yield db


def require_file(path: Path) -> None:
    if not path.is_file():
        raise FslDuckError(
            f"There is no warehouse at {path}. Point --db at one, or make one: fsl-duck run wine"
        )


def has_content(path: Path, wait: float | None = None) -> bool:
    """Say whether there is anything to read. A run killed at its very start leaves a blank file."""
    if not path.exists():
        return False
    with attached({MAIN: (path, READ_ONLY)}, wait) as db:
        return not schema.is_blank(db, MAIN)


@contextmanager
def attached(
    files: Mapping[str, tuple[Path, str]],
    wait: float | None = None,
    allow_files: bool = False,
    memory_limit: str | None = None,
) -> Iterator[Connection]:
    """Attach files to a database in memory that can reach nothing else, and use MAIN.

    A stored view can read and write files, so a warehouse is never opened directly.
    """
    paths = [path for path, _ in files.values()]
    with tempfile.TemporaryDirectory(prefix="fsl-duck-") as scratch:
        config: dict[str, Any] = {
            "autoinstall_known_extensions": False,
            "autoload_known_extensions": False,
            "python_enable_replacements": False,
            "temp_directory": scratch,
        }
        if memory_limit:
            config["memory_limit"] = memory_limit
        with duckdb.connect(":memory:", config=config) as raw:
            for name, (path, mode) in files.items():
                _attach(raw, name, path, mode, wait)
            raw.execute(f"use {MAIN}; set enable_progress_bar = false")
            if not allow_files:
                raw.execute("set enable_external_access = false; set lock_configuration = true")
            try:
                yield Connection(raw)
            except (duckdb.Error, RuntimeError) as error:
                # DuckDB reports Ctrl-C during a query as an error of its own.
                if "interrupted" in str(error).lower():
                    raise KeyboardInterrupt from error
                if isinstance(error, duckdb.Error):
                    raise _explained(error, paths) from error
                raise


def literal(text: object) -> str:
    """Quote text for the statements that take no parameter."""
    return "'" + str(text).replace("'", "''") + "'"


def _attach(
    raw: duckdb.DuckDBPyConnection, name: str, path: Path, mode: str, wait: float | None
) -> None:
    patience = float(os.environ.get("FSL_DUCK_LOCK_WAIT", 120)) if wait is None else wait
    started, told = time.monotonic(), False
    while True:
        try:
            raw.execute(f"attach {literal(path.resolve())} as {name} (type duckdb, {mode})")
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


def _lock_holder(error: duckdb.Error) -> str | None:
    if not re.search("Could not set lock|already open in|used by another process", str(error)):
        return None
    found = re.search(r"(?:held|open) in\s+(.*?\(PID \d+\))", str(error))
    return found[1] if found else "another process"


def _explained(error: duckdb.Error, paths: list[Path]) -> FslDuckError:
    text, where = str(error), " or ".join(map(str, paths))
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
    if re.search("Permission denied|Read-only file system|Is a directory", text):
        return FslDuckError(f"Could not open {where}: {text}. Point --db at a file you may use.")
    if isinstance(error, duckdb.OutOfMemoryException):
        return FslDuckError(f"Out of memory while using {where}. Free some and try again. ({text})")
    return FslDuckError(
        f"{where} is damaged, or is not an fsl-duck warehouse, and was left as it is. "
        f"Get a good copy, or point --db at another file. ({text})"
    )
