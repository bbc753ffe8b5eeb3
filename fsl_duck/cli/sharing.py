"""Commands that share the file and keep it sound."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from fsl_duck.cli.options import Dataset, Label, Output
from fsl_duck.cli.output import Format, print_frame
from fsl_duck.errors import FslDuckError
from fsl_duck.text import printable

if TYPE_CHECKING:
    from fsl_duck.api import Warehouse


def export(
    warehouse: "Warehouse",
    out: Annotated[
        Path, typer.Argument(help="A new warehouse, folder of tables, or .graphml file.")
    ],
    dataset: Dataset = None,
    no_data: Annotated[
        bool, typer.Option("--no-data", help="Leave out rows, labels and folds.")
    ] = False,
    format: Annotated[
        str | None,
        typer.Option(
            help="Write a folder of tables or, with ioh, of search traces for IOHanalyzer.",
            metavar="parquet|csv|ioh",
        ),
    ] = None,
    table: Annotated[
        list[str] | None, typer.Option(help="With --format: only this table or view. Repeatable.")
    ] = None,
    model: Annotated[str | None, typer.Option(help="For GraphML: the landscape's model.")] = None,
    network: Annotated[
        str, typer.Option(help="For GraphML: lon, monotonic-lon or cm-lon.")
    ] = "lon",
) -> None:
    """Write a compact copy to share.

    Or write tables as Parquet or CSV, or a network as GraphML.

    Example: fsl-duck export for-review.duckdb --dataset wine --no-data
    """
    if out.suffix.lower() == ".graphml":
        import networkx as nx

        from fsl_duck.warehouse.copying import require_new

        require_new(out, warehouse.path)
        graph = warehouse.network(dataset, model, network)
        with out.open("xb") as file:
            nx.write_graphml(graph, file)
    elif model is not None:
        raise FslDuckError("--model goes with a .graphml file. A copy holds whole datasets.")
    else:
        warehouse.export(out, dataset, data=not no_data, format=format, table=table)
    print(printable(str(out)))


def merge(
    warehouse: "Warehouse",
    other: Annotated[Path, typer.Argument(help="The warehouse to take in. It is not changed.")],
    format: Output = Format.TABLE,
) -> None:
    """Take in a collaborator's file. A conflict changes nothing.

    Example: fsl-duck merge theirs.duckdb
    """
    print_frame(warehouse.merge(other), format)


def verify(
    warehouse: "Warehouse",
    dataset: Dataset = None,
    model: Label = None,
    sample: Annotated[
        int | None, typer.Option(help="Subsets to score again. Default: 20, or what 3 s allow.")
    ] = None,
    format: Output = Format.TABLE,
) -> None:
    """Check the stored scores.

    Finds missing and duplicate subsets, and scores a sample again with scikit-learn.

    Example: fsl-duck verify --dataset wine --sample 100
    """
    found = warehouse.verify(dataset, model, sample)
    print_frame(found, format)
    if (found["status"] == "damaged").any():
        raise FslDuckError("The warehouse is damaged; the table says where, and what to do.")


def remove(
    warehouse: "Warehouse",
    dataset: Annotated[str, typer.Argument(help="The dataset to erase.")],
    model: Annotated[
        list[str] | None, typer.Option(help="Erase only this landscape of it. Repeatable.")
    ] = None,
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Do not ask.")] = False,
) -> None:
    """Erase a dataset or a landscape, bytes and all.

    Example: fsl-duck remove wine --model dt
    """
    from fsl_duck.workflows.sharing import Removal

    removal = Removal(warehouse.path, dataset, model or [])
    listing = printable("".join(f"\n- {line}" for line in removal.describe()))
    if not yes:
        typer.confirm(f"This erases, for good:{listing}\nGo on?", abort=True, err=True)
    removal.run()
    print(f"Removed:{listing}")


COMMANDS: dict[str, Any] = {"export": export, "merge": merge, "verify": verify, "remove": remove}
