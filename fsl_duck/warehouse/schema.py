"""The file's format, as the scripts under sql/ define it."""

import hashlib
import re
from collections.abc import Iterator
from functools import cache
from graphlib import TopologicalSorter
from importlib.resources import files
from importlib.resources.abc import Traversable

from fsl_duck.warehouse.sandbox import Connection

FORMAT_VERSION = 2
# The tables that hold rows of the user's data, or could give them away.
RAW_TABLES = ("dataset_cells", "splits")
# The tables whose rows own others through an id. Everything else belongs to a dataset by name.
OWNERS = {"landscapes": "landscape_id", "selections": "selection_id", "samples": "sample_id"}
# The tables about the file itself, which belong to no dataset.
BOOKKEEPING = ("warehouse_info", "id_counters")


@cache
def scripts(*folder: str) -> dict[str, str]:
    """Return the SQL files in and below a folder under sql/, by name and in order."""
    found = sorted(_sql_files(files("fsl_duck.sql").joinpath(*folder)), key=lambda file: file.name)
    return {file.name.removesuffix(".sql"): file.read_text(encoding="utf-8") for file in found}


def _sql_files(folder: Traversable) -> Iterator[Traversable]:
    for entry in folder.iterdir():
        if entry.is_dir():
            yield from _sql_files(entry)
        elif entry.name.endswith(".sql"):
            yield entry


def migration(start: int, stop: int = FORMAT_VERSION) -> str:
    """Return the script that turns format `start` into `stop`. Format 0 is a blank file."""
    steps = range(start + 1, stop + 1)
    return "\n".join(text for step in steps for text in scripts("schema", f"{step:03}").values())


@cache
def table_names(version: int = FORMAT_VERSION) -> tuple[str, ...]:
    """Return the tables of a format, oldest first."""
    names: dict[str, None] = {}
    for verb, name in re.findall(r"^(create|drop) table (\w+)", migration(0, version), re.M):
        if verb == "create":
            names[name] = None
        else:
            del names[name]
    return tuple(names)


def view_names(version: int) -> list[str]:
    """Return the views of an old format: those that the next migration drops."""
    return re.findall(r"^drop view if exists (\w+)", migration(version, version + 1), re.M)


def view_sources() -> dict[str, set[str]]:
    """Return, for each view, the views that it selects from."""
    views = scripts("views")
    return {
        name: set(re.findall(r"(?:from|join) (\w+)", code_of(text))) & set(views) - {name}
        for name, text in views.items()
    }


def code_of(script: str) -> str:
    """Return a script without its remarks and its `comment on` statements."""
    return re.sub(r"--.*|^comment on [^']*(?:'[^']*')+;|('[^']*')", r"\1", script, flags=re.M)


@cache
def views_script() -> str:
    """Return the script that creates every view, each after those that it selects from."""
    order = TopologicalSorter({name: sorted(found) for name, found in view_sources().items()})
    return "\n".join(scripts("views")[view] for view in order.static_order())


@cache
def views_digest() -> str:
    return hashlib.sha256(views_script().encode()).hexdigest()


def stored_relations() -> list[str]:
    """Return the public tables and views that only read what is stored."""
    sources = view_sources()
    live = {"fitness_lists", "bits"}
    for view in TopologicalSorter(sources).static_order():
        if sources[view] & live:
            live.add(view)
    tables = [name for name in table_names() if not name.startswith("stored_")]
    return tables + [view for view in sources if view not in live]


def column_types(db: Connection, catalog: str) -> dict[str, dict[str, str]]:
    """Return the type of each column of fsl-duck's tables in an attached file."""
    query = """
        select table_name, column_name, data_type from system.main.duckdb_columns()
        where database_name = ? and schema_name = 'main' order by column_index
    """
    found: dict[str, dict[str, str]] = {table: {} for table in table_names()}
    for table, column, kind in db.rows(query, catalog):
        if table in found:
            found[table][column] = kind
    return found


def columns_by_table(db: Connection, catalog: str) -> dict[str, list[str]]:
    """Return the columns of fsl-duck's tables in an attached file."""
    return {table: list(columns) for table, columns in column_types(db, catalog).items()}
