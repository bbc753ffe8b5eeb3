"""Compact copies of a warehouse. Deleting rows would leave their bytes, so copies are rebuilt."""

import os
import shutil
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from fsl_duck.errors import FslDuckError, unknown
from fsl_duck.text import FORMULA_START
from fsl_duck.warehouse import schema
from fsl_duck.warehouse.connection import (
    MAIN,
    READ_ONLY,
    WRITABLE,
    Connection,
    attached,
    literal,
    reading,
)
from fsl_duck.warehouse.datasets import require_dataset
from fsl_duck.warehouse.landscapes import all_landscapes

SOURCE = "origin"
TABLE_FORMATS = ("parquet", "csv")


def export(
    path: Path, out: Path, datasets: list[str], with_data: bool, kind: str | None, names: list[str]
) -> None:
    if kind is not None and kind not in (known := ("duckdb", *TABLE_FORMATS)):
        raise unknown("format", kind, known)
    if kind in TABLE_FORMATS:
        _export_tables(path, out, datasets, with_data, kind, names)
    elif names or out.suffix.lower().lstrip(".") in TABLE_FORMATS:
        raise FslDuckError("Tables go into a folder. Name one, and pass --format parquet or csv.")
    else:
        _export_warehouse(path, out, datasets, with_data)


def _export_warehouse(path: Path, out: Path, datasets: Sequence[str], with_data: bool) -> None:
    """Write a new warehouse. Only a whole copy has the tables and views that users added."""
    with reading(path) as db:
        for name in datasets:
            require_dataset(db, name)
        chosen = [each for each in all_landscapes(db) if not datasets or each.dataset in datasets]
    # Each table takes a block, so with DuckDB's large ones the least file is 9 MB. With small
    # ones it does not compress floats, so they pay only for a small copy.
    is_small = sum(each.n_subsets for each in chosen) < 200_000
    mode = f"{WRITABLE}, block_size 32768" if is_small else WRITABLE
    with _staged(out) as staged:
        with attached({MAIN: (staged, mode), SOURCE: (path, READ_ONLY)}) as db:
            everything = db.column(f"select dataset from {SOURCE}.datasets")
            _copy(db, list(datasets or everything), [], with_data, with_data and not datasets)
        staged.rename(out)


def _export_tables(
    path: Path, out: Path, datasets: Sequence[str], with_data: bool, kind: str, names: Sequence[str]
) -> None:
    """Write a folder with a Parquet or CSV file for each of the named tables and views."""
    for name in names:
        if name not in (known := [*schema.table_names(), *schema.scripts("views")]):
            raise unknown("table", name, known)
    with _staged(out) as folder:
        # The views of a fresh copy are our own, so they can be trusted with access to files.
        copy = folder.with_name("copy.duckdb")
        _export_warehouse(path, copy, datasets or _dataset_names(path), with_data)
        folder.mkdir()
        with reading(copy, allow_files=True) as db:
            for name in names or schema.stored_relations():
                rows = _as_text(db, name) if kind == "csv" else f"select * from {name}"
                db.rows(f"copy ({rows}) to {literal(folder / f'{name}.{kind}')} (format {kind})")
        folder.rename(out)


def _dataset_names(path: Path) -> list[str]:
    with reading(path) as db:
        names = db.column("select dataset from datasets")
    if not names:
        raise FslDuckError(f"{path} has no dataset to export. Run: fsl-duck load DATA")
    return names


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
    real = path.resolve()
    with (
        _staged(real, replacing=True) as staged,
        attached({MAIN: (staged, WRITABLE), SOURCE: (real, WRITABLE)}) as db,
    ):
        # The old file's log must be gone before the new file takes its name.
        db.rows(f"checkpoint {SOURCE}")
        rows = db.rows(f"select dataset, digest, landscape_id from {SOURCE}.landscapes")
        dropped = [row[2] for row in rows if row[:2] in landscapes]
        staying = [
            n for n in db.column(f"select dataset from {SOURCE}.datasets") if n not in datasets
        ]
        _copy(db, staying, dropped, with_data=True, with_extras=True)
        shutil.copymode(real, staged)
        # Both files stay locked until the old one is closed, so no writer slips in between.
        os.replace(staged, real)
        db.rows(f"detach {SOURCE}")


@contextmanager
def _staged(out: Path, replacing: bool = False) -> Iterator[Path]:
    """Yield a path on the same disk as `out`, in a folder that is deleted afterwards."""
    if out.exists() and not replacing:
        raise FslDuckError(f"{out} exists, and export replaces nothing. Choose another name.")
    out.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=f"{out.name}.partial-", dir=out.parent) as folder:
        yield Path(folder).resolve() / "staged"


def _copy(
    db: Connection, datasets: list[str], dropped: list[int], with_data: bool, with_extras: bool
) -> None:
    """Fill an empty MAIN with SOURCE's rows for these datasets, less the dropped landscapes."""
    ids = {
        key: db.column(
            f"select {key} from {SOURCE}.{owner} where list_contains(?::varchar[], dataset)",
            datasets,
        )
        for owner, key in schema.OWNERS.items()
    }
    ids["landscape_id"] = [each for each in ids["landscape_id"] if each not in dropped]
    with db.transaction():
        if with_extras:
            db.rows(f"copy from database {SOURCE} to {MAIN} (schema)")
            db.insert_row("warehouse_info", format_version=schema.FORMAT_VERSION, views_digest="")
        schema.bring_up_to_date(db)
        columns = schema.columns_by_table(db, MAIN)
        for namespace, table in schema.base_tables(db, MAIN):
            is_ours = namespace == "main" and table in schema.table_names()
            if not is_ours:
                name = ".".join('"' + part.replace('"', '""') + '"' for part in (namespace, table))
                db.rows(f"insert into {MAIN}.{name} select * from {SOURCE}.{name}")
            elif table != "warehouse_info" and (with_data or table not in schema.RAW_TABLES):
                key = next((key for key in ids if key in columns[table]), "dataset")
                wanted = ids.get(key, datasets)
                listed = "*" if with_extras else ", ".join(columns[table])
                rows = f"select {listed} from {SOURCE}.{table} where list_contains(?, {key})"
                if wanted:
                    db.rows(f"insert into {table} {rows}", wanted)
