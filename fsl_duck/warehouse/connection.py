"""Short, sandboxed connections to a warehouse, which wait for one another's locks."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from fsl_duck.errors import FslDuckError
from fsl_duck.warehouse import files, formats, ownership
from fsl_duck.warehouse.sandbox import MAIN, READ_ONLY, WRITABLE, Connection, LockedError, sandbox

__all__ = ["MAIN", "Connection", "LockedError", "has_content", "reading", "writing"]


@contextmanager
def reading(
    path: Path,
    wait: float | None = None,
    allow_files: bool = False,
    memory_limit: str | None = None,
) -> Iterator[Connection]:
    """Open a warehouse read-only. One of an older format shows today's tables and views."""
    require_file(path)
    with sandbox(memory_limit) as db:
        old_file = formats.attach_for_reading(db, MAIN, path, wait)
        if not allow_files:
            db.seal()
        db.rows(f"use {MAIN}")
        if old_file:
            formats.show_as_current(db, MAIN, old_file)
            formats.search_also(db, old_file)
            # A write would go to memory, and be lost.
            db.rows("begin transaction read only")
        yield db


@contextmanager
def writing(
    path: Path,
    wait: float | None = None,
    beside: Mapping[str, Path] | None = None,
    allow_files: bool = False,
    mode: str = WRITABLE,
) -> Iterator[Connection]:
    """Open, create or upgrade a warehouse for one transaction, with others read-only beside it."""
    with sandbox() as db:
        attach_for_writing(db, MAIN, path, mode, wait)
        old_files = {
            catalog: formats.attach_for_reading(db, catalog, other, wait)
            for catalog, other in (beside or {}).items()
        }
        if not allow_files:
            db.seal()
        for catalog, old_file in old_files.items():
            if old_file:
                formats.show_as_current(db, catalog, old_file)
        with changing(db):
            yield db


def attach_for_writing(
    db: Connection, catalog: str, path: Path, mode: str = WRITABLE, wait: float | None = None
) -> None:
    if path.exists():
        # Opening to write would replay a log into the file, so see first whether it is ours.
        db.attach(catalog, path, READ_ONLY, wait)
        formats.file_version(db, catalog, may_be_blank=True)
        db.detach(catalog)
    else:
        path.parent.mkdir(parents=True, exist_ok=True)
    files.sweep(path.resolve().parent)
    db.attach(catalog, path, mode, wait)


@contextmanager
def changing(db: Connection) -> Iterator[None]:
    """Run one transaction on MAIN, which starts in today's format and leaves no orphan."""
    db.rows(f"use {MAIN}")
    with db.transaction():
        formats.bring_up_to_date(db)
        ownership.settle(db)
        yield
        db.rows(f"use {MAIN}")
        ownership.settle(db)


def require_file(path: Path) -> None:
    if not path.is_file():
        raise FslDuckError(
            f"There is no warehouse at {path}. Point --db at one, or make one: fsl-duck run wine"
        )


def has_content(path: Path, wait: float | None = None) -> bool:
    """Say whether there is anything to read. A run killed at its very start leaves a blank file."""
    if not path.exists():
        return False
    with sandbox() as db:
        db.attach(MAIN, path, READ_ONLY, wait)
        return formats.file_version(db, MAIN, may_be_blank=True) > 0
