"""Compact copies of a warehouse. Deleting rows would leave their bytes, so copies are rebuilt."""

import os
from collections.abc import Sequence
from pathlib import Path

from fsl_duck.errors import FslDuckError, unknown
from fsl_duck.text import FORMULA_START
from fsl_duck.warehouse import files, ownership, schema
from fsl_duck.warehouse.connection import (
    attach_for_writing,
    changing,
    reading,
    require_file,
    writing,
)
from fsl_duck.warehouse.datasets import require_dataset
from fsl_duck.warehouse.redaction import Redactor
from fsl_duck.warehouse.sandbox import (
    MAIN,
    READ_ONLY,
    WRITABLE,
    Connection,
    LockedError,
    literal,
    sandbox,
)

SOURCE = "origin"
TABLE_FORMATS = ("parquet", "csv")
_CAN_REPLACE_OPEN_FILES = os.name != "nt"


def export(
    path: Path, out: Path, datasets: list[str], with_data: bool, kind: str | None, names: list[str]
) -> None:
    """Write a new warehouse, or a folder with a Parquet or CSV file for each table and view."""
    if kind is not None and kind not in (known := ("duckdb", *TABLE_FORMATS)):
        # Traces for IOHanalyzer have a writer of their own.
        raise unknown("format", kind, (*known, "ioh"))
    if kind not in TABLE_FORMATS and (names or out.suffix.lower().lstrip(".") in TABLE_FORMATS):
        raise FslDuckError("Tables go into a folder. Name one, and pass --format parquet or csv.")
    for name in names:
        if name not in (relations := [*schema.table_names(), *schema.scripts("views")]):
            raise unknown("table", name, relations)
    require_new(out, path)
    with reading(path) as db:
        for name in datasets:
            require_dataset(db, name)
        chosen = datasets or db.column("select dataset from datasets")
        mode = _mode_of_copy(db, chosen)
    if kind in TABLE_FORMATS and not chosen:
        raise FslDuckError(f"{path} has no dataset to export. Run: fsl-duck load DATA")
    files.sweep(path.resolve().parent)
    with files.staging(out) as staged:
        if kind in TABLE_FORMATS:
            # The views of a fresh copy are our own, so they can be trusted with access to files.
            copy = staged.with_name("copy.duckdb")
            _copy_datasets(path, copy, mode, chosen, with_data)
            _write_tables(copy, staged, kind, names or schema.stored_relations())
        elif datasets or not with_data:
            _copy_datasets(path, staged, mode, chosen, with_data)
        else:
            _copy_whole(path, staged, mode)
        for each in (*staged.glob("*"), staged):
            files.copy_access(path, each)
        require_new(out, path)
        staged.rename(out)


def require_new(out: Path, warehouse: Path) -> None:
    files.refuse_overwrite(out, warehouse)
    if os.path.lexists(out):
        raise FslDuckError(f"{out} exists, and export replaces nothing. Choose another name.")


def _mode_of_copy(db: Connection, datasets: Sequence[str]) -> str:
    """Each table takes a block, so with DuckDB's large ones the least file is 9 MB.

    With small ones it does not compress floats, so they pay only for a small copy.
    """
    query = "select sum(n_subsets) from landscapes where list_contains(?::varchar[], dataset)"
    is_small = (db.value(query, datasets) or 0) < 200_000
    return f"{WRITABLE}, block_size 32768" if is_small else WRITABLE


def _copy_whole(path: Path, copy: Path, mode: str) -> None:
    """Copy everything, with the tables, views and macros that users added, into today's format."""
    with sandbox() as db:
        db.attach(SOURCE, path, READ_ONLY)
        db.attach(MAIN, copy, mode)
        db.seal()
        _copy_database(db, SOURCE, MAIN)
    with writing(copy):
        pass


def _copy_database(db: Connection, source: str, target: str) -> None:
    db.raw.execute(f"copy from database {source} to {target}; checkpoint {target}")


def _copy_datasets(
    path: Path, copy: Path, mode: str, datasets: Sequence[str], with_data: bool
) -> None:
    """Copy fsl-duck's own tables and columns, as far as they belong to these datasets."""
    with writing(copy, beside={SOURCE: path}, mode=mode) as db:
        columns = schema.column_types(db, MAIN)
        redactor = None if with_data else Redactor(db, SOURCE)
        for table in ownership.tables_by_rank():
            if with_data or table not in schema.RAW_TABLES:
                shown = [
                    redactor.expression(table, column, kind) if redactor else column
                    for column, kind in columns[table].items()
                ]
                rows = f"select {', '.join(shown)} from {SOURCE}.{table}"
                if table == "datasets":
                    wanted, values = "list_contains(?::varchar[], dataset)", [datasets]
                else:
                    wanted, values = ownership.owners_exist(table, columns[table]), []
                db.rows(f"insert into {table} {rows} where {wanted}", *values)
        db.rows(f"""
            update id_counters set last_id = theirs.last_id
            from {SOURCE}.id_counters as theirs where id_counters.owner = theirs.owner
        """)


def _write_tables(path: Path, folder: Path, kind: str, names: Sequence[str]) -> None:
    folder.mkdir()
    with reading(path, allow_files=True) as db:
        for name in names:
            rows = _as_text(db, name) if kind == "csv" else f"select * from {name}"
            db.rows(f"copy ({rows}) to {literal(folder / f'{name}.{kind}')} (format {kind})")


def _as_text(db: Connection, name: str) -> str:
    """Return a query that keeps spreadsheets from reading any text as a formula."""
    columns = [
        f"regexp_replace(\"{column}\", {literal(f'({FORMULA_START})')}, '''\\1') as \"{column}\""
        if kind == "VARCHAR"
        else f'"{column}"'
        for column, kind, *_ in db.rows(f"describe {name}")
    ]
    return f"select {', '.join(columns)} from {name}"


def rewrite_without(
    path: Path, datasets: Sequence[str], landscapes: Sequence[tuple[str, str]]
) -> None:
    """Swap in a copy that lacks these datasets, and these landscapes by dataset and digest."""
    require_file(path)
    real = path.resolve()
    with files.staging(real) as staged, sandbox() as db:
        draft = staged.with_name("copy.duckdb")
        attach_for_writing(db, SOURCE, path)
        db.attach(MAIN, draft, WRITABLE)
        db.attach("staged", staged, WRITABLE)
        db.seal()
        # The old file's log must be gone before the new file takes its name.
        db.rows(f"checkpoint {SOURCE}")
        _copy_database(db, SOURCE, MAIN)
        with changing(db):
            before = files.stored_digests(db)
            db.rows("delete from datasets where list_contains(?::varchar[], dataset)", datasets)
            for pair in landscapes:
                db.rows("delete from landscapes where dataset = ? and digest = ?", *pair)
            ownership.delete_orphans(db)
            after = files.stored_digests(db)
        _copy_database(db, MAIN, "staged")
        db.detach("staged")
        files.copy_access(real, staged)
        files.delete_spools(real, before, after)
        _swap(db, staged, real)


def _swap(db: Connection, staged: Path, real: Path) -> None:
    """Put the copy in place of SOURCE, without letting a writer's rows slip in between."""
    if _CAN_REPLACE_OPEN_FILES:
        os.replace(staged, real)
        return
    # Windows replaces no open file: neither ours, nor that of a writer who gets in after us.
    db.detach(SOURCE)
    try:
        os.replace(staged, real)
    except PermissionError as error:
        raise LockedError(real, "another process") from error
