"""Files of every released format: checking one, upgrading it, and reading it as it is."""

import re
from functools import cache
from pathlib import Path

from fsl_duck.errors import FslDuckError
from fsl_duck.progress import say
from fsl_duck.warehouse import schema
from fsl_duck.warehouse.sandbox import MAIN, READ_ONLY, Connection, literal, quoted
from fsl_duck.warehouse.schema import FORMAT_VERSION

_RELATIONS = """
    select table_name, 'table', schema_name = 'main' from system.main.duckdb_tables()
    where database_name = $1
    union all
    select view_name, 'view', schema_name = 'main' from system.main.duckdb_views()
    where database_name = $1 and not internal
"""


def file_version(db: Connection, catalog: str, may_be_blank: bool = False) -> int:
    """Return an attached file's format, 0 if it is blank. Refuse one that cannot be used."""
    path, relations = db.paths[catalog], db.rows(_RELATIONS, catalog)
    if may_be_blank and not relations:
        return 0
    tables = {name for name, kind, in_main in relations if in_main and kind == "table"}
    if "warehouse_info" not in tables:
        raise FslDuckError(
            f"{path} is a DuckDB file but not an fsl-duck warehouse. Point --db at another file."
        )
    match db.column(f"select format_version from {catalog}.main.warehouse_info"):
        case [int(version)] if version > FORMAT_VERSION:
            raise FslDuckError(
                f"{path} has format version {version}, and this fsl-duck reads up to "
                f"{FORMAT_VERSION}. Upgrade fsl-duck to open it."
            )
        case [int(version)] if version > 0:
            lacking = [name for name in schema.table_names(version) if name not in tables]
            if not lacking:
                return version
            fault = f"it lacks the table {lacking[0]}"
        case _:
            fault = "it has no valid format version"
    raise FslDuckError(f"{path} is damaged: {fault}. Get a good copy of it.")


def bring_up_to_date(db: Connection) -> None:
    """Give MAIN today's tables and views, inside the caller's transaction."""
    version = file_version(db, MAIN, may_be_blank=True)
    if version == 0:
        db.raw.execute(schema.migration(0))
    elif version < FORMAT_VERSION:
        _migrate(db, version)
    elif db.value("select views_digest from warehouse_info") == schema.views_digest():
        return
    db.raw.execute(schema.views_script())
    _stamp(db)


def _stamp(db: Connection) -> None:
    db.rows("delete from warehouse_info")
    db.insert_row(
        "warehouse_info", format_version=FORMAT_VERSION, views_digest=schema.views_digest()
    )


def _migrate(db: Connection, version: int) -> None:
    """Run the migration around what users have added."""
    for name, (kind, free) in _clashes(db, MAIN, version).items():
        db.rows(f"alter {kind} {quoted(name)} rename to {quoted(free)}")
        say(f"fsl-duck now has a {name} of its own, so your {kind} is now called {free}.")
    query = """
        select table_name, sql from system.main.duckdb_indexes()
        where database_name = ? and schema_name = 'main' and list_contains(?, table_name)
    """
    indexes = db.rows(query, MAIN, schema.table_names(version))
    for table in dict(indexes):
        _rebuild(db, table)
    db.raw.execute(schema.migration(version))
    for _, statement in indexes:
        db.rows(statement)


def _rebuild(db: Connection, table: str) -> None:
    """Rid a table of its indexes. DuckDB alters none that had one when the transaction began."""
    this = "where database_name = ? and schema_name = 'main' and table_name = ?"
    query = f"select sql, comment from system.main.duckdb_tables() {this}"
    ((definition, comment),) = db.rows(query, MAIN, table)
    query = f"select column_name, comment from system.main.duckdb_columns() {this}"
    comments = {
        f"column {table}.{quoted(name)}": text for name, text in db.rows(query, MAIN, table)
    }
    db.raw.execute(f"create temporary table moved as from {table}; drop table {table}")
    db.rows(definition)
    for subject, text in (comments | {f"table {table}": comment}).items():
        db.rows(f"comment on {subject} is {'null' if text is None else literal(text)}")
    db.raw.execute(f"insert into {table} from temp.moved; drop table temp.moved")


def _clashes(db: Connection, catalog: str, version: int) -> dict[str, tuple[str, str]]:
    """Return the kind and a free name of each user's table or view whose name is now ours."""
    present = {name: kind for name, kind, in_main in db.rows(_RELATIONS, catalog) if in_main}
    new = {*schema.table_names(), *schema.scripts("views")}
    new -= {*schema.table_names(version), *schema.view_names(version)}
    taken, found = {name.lower() for name in present}, {}
    for name, kind in present.items():
        if name.lower() in new:
            free = f"my_{name}"
            while free.lower() in taken:
                free = f"my_{free}"
            found[name] = kind, free
    return found


def attach_for_reading(
    db: Connection, catalog: str, path: Path, wait: float | None = None
) -> str | None:
    """Attach a file read-only. If its format is old, return the catalog that it is in.

    An old one still needs `show_as_current`, which must wait until the sandbox is sealed.
    """
    db.attach(catalog, path, READ_ONLY, wait)
    if file_version(db, catalog) == FORMAT_VERSION:
        return None
    db.detach(catalog)
    db.attach(f"{catalog}_file", path, READ_ONLY, wait)
    db.rows(f"attach ':memory:' as {catalog}")
    return f"{catalog}_file"


def show_as_current(db: Connection, catalog: str, file: str) -> None:
    """Fill an empty catalog in memory with what an old file would hold after its upgrade.

    The migration runs here, on copies of the tables whose rows it reads or changes. Every other
    table becomes a view of the file's, so the cost does not grow with the number of subsets.
    Comments would take most of the time, and are left out.
    """
    version = file_version(db, file)
    copied = _tables_with_changed_rows(version)
    old = schema.column_types(db, file)
    db.raw.execute(f"use {catalog}; begin")
    for table in schema.table_names(version):
        rows = f"from {file}.main.{table} where {table in copied}"
        db.rows(f"create table {table} as {rows}")
    db.raw.execute(schema.code_of(schema.migration(version)))
    _stamp(db)
    for table, types in schema.column_types(db, catalog).items():
        if table in schema.table_names(version) and table not in copied:
            columns = ", ".join(
                f"{quoted(name) if name in old[table] else 'null'}::{kind} as {quoted(name)}"
                for name, kind in types.items()
            )
            rows = f"select {columns} from {file}.main.{table}"
            db.raw.execute(f"drop table {table}; create view {table} as {rows}")
    db.raw.execute(schema.code_of(schema.views_script()))
    for name, (_, free) in _clashes(db, file, version).items():
        db.rows(f"create view {quoted(free)} as from {file}.main.{quoted(name)}")
    db.raw.commit()


def search_also(db: Connection, file: str) -> None:
    """Let queries on MAIN find the tables, views and macros that users added to an old file."""
    query = """
        select schema_name from system.main.duckdb_schemas()
        where database_name = ? order by schema_name <> 'main'
    """
    places = [f"{MAIN}.main", *(f"{file}.{quoted(name)}" for name in db.column(query, file))]
    db.rows(f"set search_path = {literal(','.join(places))}")


@cache
def _tables_with_changed_rows(version: int) -> set[str]:
    """Return the tables that the migration does more to than widen a column or add an empty one."""
    only_shape = r"alter table \w+ (?:alter column \w+ (?:type|drop not)|add column \w+) [\w\[\]]+;"
    code = re.sub(only_shape, "", schema.code_of(schema.migration(version)))
    return {"warehouse_info", *re.findall(r"(?:table|update|into|from|join)\s+(\w+)", code)}
