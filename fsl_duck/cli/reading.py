"""Commands that only read."""

import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from fsl_duck.charts.names import CHARTS
from fsl_duck.cli.options import Dataset, Label, Output
from fsl_duck.cli.output import Format, print_frame, print_rows
from fsl_duck.progress import say
from fsl_duck.text import printable

if TYPE_CHECKING:
    from fsl_duck.api import Warehouse

Name = Annotated[str | None, typer.Argument(metavar="[DATASET]", help="Default: every dataset.")]


def best(
    warehouse: "Warehouse",
    name: Name = None,
    dataset: Dataset = None,
    model: Label = None,
    format: Output = Format.TABLE,
) -> None:
    """List the best subsets.

    Also the best of each size, and the smallest within one standard error of the best.

    Example: fsl-duck best wine --model knn
    """
    print_frame(warehouse.best(_either(name, dataset), model), format)
    say("These scores chose the subsets, so they are optimistic. See: fsl-duck assess --help")


def explain(
    warehouse: "Warehouse",
    name: Name = None,
    dataset: Dataset = None,
    model: Label = None,
    format: Output = Format.TABLE,
) -> None:
    """Show what each feature is worth.

    Its Shapley value, what the best score loses without it, the mean effect of adding it, and how
    often it is in an optimum.

    Example: fsl-duck explain wine --model nb
    """
    brief = (
        "dataset model feature shapley loss_without mean_effect never_matters local_optimum_share "
        "global_optimum_share"
    )
    print_frame(warehouse.explain(_either(name, dataset), model), format, brief)
    say("The empty subset is valued at landscapes.empty_fitness: a constant prediction's score.")


def _either(name: str | None, datasets: list[str] | None) -> list[str]:
    return [*([name] if name else []), *(datasets or [])]


def chart(
    warehouse: "Warehouse",
    name: Annotated[str, typer.Argument(help=f"One of: {', '.join(CHARTS)}.")],
    dataset: Dataset = None,
    model: Label = None,
    out: Annotated[
        Path | None,
        typer.Option(help="A .html, .png, .svg, .pdf or .json file. Default: NAME.html."),
    ] = None,
    max_nodes: Annotated[
        int | None, typer.Option(help="Prune each network to this many nodes.")
    ] = None,
    max_edges: Annotated[
        int | None, typer.Option(help="Prune each network to this many edges.")
    ] = None,
) -> None:
    """Draw one chart.

    Example: fsl-duck chart lon --dataset wine --model knn --out lon.png
    """
    out = out or Path(f"{name}.html")
    warehouse.chart(name, dataset, model, out, max_nodes=max_nodes, max_edges=max_edges)
    print(printable(str(out)))


def report(
    warehouse: "Warehouse",
    dataset: Dataset = None,
    model: Label = None,
    out: Annotated[Path | None, typer.Option(help="The page. Default: report.html.")] = None,
) -> None:
    """Write one HTML page that opens offline.

    Example: fsl-duck report --out study.html
    """
    print(printable(str(warehouse.report(out, dataset, model))))


def sql(
    warehouse: "Warehouse",
    query: Annotated[str, typer.Argument(help="SQL, or - to read it from standard input.")],
    write: Annotated[bool, typer.Option("--write", help="Let it change the warehouse.")] = False,
    allow_files: Annotated[
        bool,
        typer.Option("--allow-files", help="Let it, and the file's views, read and write files."),
    ] = False,
    format: Output = Format.TABLE,
) -> None:
    """Run a query, read-only by default.

    Example: fsl-duck sql "select * from landscape_summary"
    """
    from fsl_duck.warehouse.queries import run_query

    text = sys.stdin.read() if query == "-" else query
    with _stopping_at_once(), run_query(warehouse.path, text, (), write, allow_files) as result:
        rows = chain.from_iterable(iter(lambda: result.fetchmany(2048), []))
        print_rows([column[0] for column in result.description], rows, format)


@contextmanager
def _stopping_at_once() -> Iterator[None]:
    """Let Ctrl-C end the process: DuckDB may not notice it, and an open transaction is undone."""
    before = {stop: signal.signal(stop, signal.SIG_DFL) for stop in (signal.SIGINT, signal.SIGTERM)}
    try:
        yield
    finally:
        for stop, handler in before.items():
            signal.signal(stop, handler)


def list_(warehouse: "Warehouse", format: Output = Format.TABLE) -> None:
    """List the datasets, landscapes, selections and samples.

    Example: fsl-duck list
    """
    from fsl_duck.warehouse.schema import scripts

    sql(warehouse, scripts("queries")["contents"], format=format)


COMMANDS: dict[str, Any] = {
    "best": best,
    "explain": explain,
    "chart": chart,
    "report": report,
    "sql": sql,
    "list": list_,
}
