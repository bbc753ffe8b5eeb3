"""Rewrites the generated ends of cli.md and warehouse.md: `uv run python docs/references.py`."""

import inspect
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import fields
from pathlib import Path
from typing import Any

import typer

from fsl_duck import Warehouse, options
from fsl_duck.charts.names import CHARTS
from fsl_duck.cli import app
from fsl_duck.data.options import ReadOptions
from fsl_duck.warehouse.schema import scripts, table_names

MARK = "<!-- The rest of this page is written by docs/references.py. -->\n"
_GROUPS = {
    "Reading": (options.DatasetOptions, ReadOptions),
    "Fitting": (options.FittingOptions,),
    "Worker": (options.WorkerOptions,),
    "Landscape": (options.LayoutOptions, options.LandscapeOptions),
}
_KEYS = {"landscape_id", "selection_id", "sample_id", "dataset", "model", "method"}


def _table(header: str, rows: Sequence[tuple[str, ...]]) -> Iterator[str]:
    if rows:
        yield f"\n| {header} |\n{'|---' * len(rows[0])}|"
        yield from (
            "| " + " | ".join(cell.replace("|", "\\|") for cell in row) + " |" for row in rows
        )


def _option(parameter: Any) -> tuple[str, ...]:
    if parameter.param_type_name == "argument":
        return f"`{(parameter.metavar or parameter.name).upper()}`", parameter.help
    spelled = ", ".join([*parameter.opts, *parameter.secondary_opts])
    value = f" {parameter.metavar}" if parameter.metavar else ""
    has_default = parameter.default is not None and not parameter.is_flag
    return f"`{spelled}{value}`", parameter.help + f" Default: {parameter.default}." * has_default


def cli_reference() -> Iterator[str]:
    commands = vars(typer.main.get_command(app))["commands"]
    group_of = {
        field.name: group
        for group, classes in _GROUPS.items()
        for each in classes
        for field in fields(each)
    }
    yield "\n## Commands"
    for name, command in commands.items():
        shared = getattr(inspect.unwrap(command.callback), "shared", {})
        text, _, example = command.help.partition("Example: ")
        yield f"\n### {name}\n\n{inspect.cleandoc(text).strip()}\n\n    {example.strip()}"
        own = [
            p
            for p in command.params
            if p.name not in (*shared, "db") and "table." not in p.help[-7:]
        ]
        yield from _table("option | meaning", [_option(parameter) for parameter in own])
        if groups := [group.lower() for group in _GROUPS if group in map(group_of.get, shared)]:
            yield f"\nShared options: {', '.join(f'[{g}](#{g}-options)' for g in groups)}."
    yield "\n## Shared options"
    for group in _GROUPS:
        yield f"\n### {group} options"
        rows = [_option(p) for p in commands["run"].params if group_of.get(p.name) == group]
        yield from _table("option | meaning", rows)
    yield "\n## Charts"
    rows = [(f"`{name}`", f"{spec.title}. {spec.reading}") for name, spec in CHARTS.items()]
    yield from _table("name | what it shows", rows)


def schema_reference() -> Iterator[str]:
    with tempfile.TemporaryDirectory() as folder:
        warehouse = Warehouse(Path(folder) / "empty.duckdb")
        columns = warehouse.sql("from duckdb_columns() order by column_index", write=True)
        comments = warehouse.sql(
            "select table_name, comment from duckdb_tables() "
            "union all select view_name, comment from duckdb_views()"
        ).set_index("table_name")["comment"]
    tables = [name for name in table_names() if not name.startswith("stored_")]
    for title, names in (("Views", scripts("views")), ("Tables", tables)):
        yield f"\n## {title}"
        for name in names:
            found = columns[columns["table_name"] == name]
            is_key = found["column_name"].isin(_KEYS) & (title == "Views")
            keys = ", ".join(f"`{key}`" for key in found["column_name"][is_key])
            yield f"\n### {name}\n\n{comments[name]}" + f" Has {keys}." * bool(keys)
            rows = [
                (f"`{row.column_name}`", row.data_type.lower().partition("(")[0], row.comment)
                for row in found[~is_key].itertuples()
            ]
            yield from _table("column | type | meaning", rows)


def pages() -> dict[Path, str]:
    """Return each page as it should be."""
    folder = Path(__file__).parent
    return {
        page: page.read_text().partition(MARK)[0] + MARK + "\n".join(lines) + "\n"
        for page, lines in (
            (folder / "cli.md", cli_reference()),
            (folder / "warehouse.md", schema_reference()),
        )
    }


if __name__ == "__main__":
    for path, text in pages().items():
        path.write_text(text)
