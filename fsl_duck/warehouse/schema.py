"""The file's format: numbered migrations, and the views that are installed over them."""

from __future__ import annotations

import hashlib
import re
from functools import cache
from graphlib import TopologicalSorter
from importlib.resources import files
from pathlib import Path
from typing import TYPE_CHECKING

from fsl_duck.errors import FslDuckError

if TYPE_CHECKING:
    from fsl_duck.warehouse.connection import Connection

FORMAT_VERSION = 1
# The tables that hold rows of the user's data, or could give them away.
RAW_TABLES = ("dataset_cells", "splits")
# The tables whose rows own others through an id. Everything else belongs to a dataset by name.
OWNERS = {"landscapes": "landscape_id", "selections": "selection_id", "samples": "sample_id"}


@cache
def scripts(*folder: str) -> dict[str, str]:
    """Return the SQL files of a folder under sql/, by name and in order."""
    found = sorted(files("fsl_duck.sql").joinpath(*folder).iterdir(), key=lambda file: file.name)
    return {
        file.name.removesuffix(".sql"): file.read_text(encoding="utf-8")
        for file in found
        if file.name.endswith(".sql")
    }


def _migration(version: int) -> str:
    return "\n".join(scripts("schema", f"{version:03}").values())


def table_names() -> list[str]:
    text = "\n".join(_migration(version) for version in range(1, FORMAT_VERSION + 1))
    return re.findall(r"^create table (\w+)", text, flags=re.MULTILINE)


def view_sources() -> dict[str, set[str]]:
    """Return, for each view, the views that it selects from."""
    views = scripts("views")
    return {
        name: set(re.findall(r"(?:from|join) (\w+)", text)) & set(views) - {name}
        for name, text in views.items()
    }


def columns_by_table(db: Connection, catalog: str) -> dict[str, list[str]]:
    """Return the columns of every table and view of an attached file, oldest first."""
    found: dict[str, list[str]] = {}
    query = """
        select table_name, column_name from system.main.duckdb_columns()
        where database_name = ? and schema_name = 'main' order by table_oid, column_index
    """
    for table, column in db.rows(query, catalog):
        found.setdefault(table, []).append(column)
    return found


def base_tables(db: Connection, catalog: str) -> list[tuple[str, str]]:
    query = (
        "select schema_name, table_name from system.main.duckdb_tables() where database_name = ?"
    )
    return db.rows(query, catalog)


def is_blank(db: Connection, catalog: str) -> bool:
    query = (
        "select count(*) from system.main.duckdb_views() where database_name = ? and not internal"
    )
    return not base_tables(db, catalog) and not db.value(query, catalog)


def check_format(db: Connection, catalog: str, path: Path) -> None:
    """Refuse a file that this release cannot use."""
    present = {name for namespace, name in base_tables(db, catalog) if namespace == "main"}
    if "warehouse_info" not in present:
        raise FslDuckError(
            f"{path} is a DuckDB file but not an fsl-duck warehouse. Point --db at another file."
        )
    versions = db.column(f"select format_version from {catalog}.main.warehouse_info")
    if len(versions) == 1 and isinstance(versions[0], int) and versions[0] > FORMAT_VERSION:
        raise FslDuckError(
            f"{path} has format version {versions[0]}, and this fsl-duck reads up to "
            f"{FORMAT_VERSION}. Upgrade fsl-duck to open it."
        )
    lacking = sorted(set(table_names()) - present)
    if versions != [FORMAT_VERSION] or lacking:
        fault = f"it lacks the table {lacking[0]}" if lacking else "it has no valid format version"
        raise FslDuckError(f"{path} is damaged: {fault}. Get a good copy of it.")


def bring_up_to_date(db: Connection) -> None:
    """Apply the missing migrations and install today's views, inside the caller's transaction."""
    is_new = is_blank(db, db.value("select current_database()"))
    version, installed = (0, "") if is_new else db.rows("select * from warehouse_info")[0]
    digest = hashlib.sha256("".join(scripts("views").values()).encode()).hexdigest()
    if (version, installed) == (FORMAT_VERSION, digest):
        return
    for step in range(version + 1, FORMAT_VERSION + 1):
        db.raw.execute(_migration(step))
    views = list(TopologicalSorter(view_sources()).static_order())
    db.raw.execute("\n".join(scripts("views")[view] for view in views))
    _inherit_comments(db, [*table_names(), *views])
    db.rows("delete from warehouse_info")
    db.insert_row("warehouse_info", format_version=FORMAT_VERSION, views_digest=digest)


def _inherit_comments(db: Connection, relations: list[str]) -> None:
    """Give each bare column the comment of its name in the table it comes from, or the first."""
    query = """
        select table_name, column_name, comment from system.main.duckdb_columns()
        where database_name = current_database() and schema_name = 'main'
    """
    comments: dict[str, dict[str, str | None]] = {name: {} for name in relations}
    for table, column, comment in db.rows(query):
        if table in comments:
            comments[table][column] = comment
    statements = []
    for name, columns in comments.items():
        sources = re.findall(r"(?:from|join) (\w+)", scripts("views").get(name, ""))
        donors = [comments[source] for source in [*sources, *relations] if source in comments]
        for column in [column for column, comment in columns.items() if comment is None]:
            text = columns[column] = next(d[column] for d in donors if d.get(column))
            quoted = str(text).replace("'", "''")
            statements.append(f"comment on column {name}.{column} is '{quoted}';")
    db.raw.execute("\n".join(statements))


def stored_relations() -> list[str]:
    """Return the public tables and views that only read what is stored."""
    sources = view_sources()
    live = {"focused_fitness", "focused_landscapes", "bits"}
    for view in TopologicalSorter(sources).static_order():
        if sources[view] & live:
            live.add(view)
    tables = [name for name in table_names() if not name.startswith("stored_")]
    return tables + [view for view in sources if view not in live]
