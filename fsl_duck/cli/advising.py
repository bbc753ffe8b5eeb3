"""Commands that give one answer, and put it to use."""

import shutil
import sys
import textwrap
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from fsl_duck.cli.options import Output, takes
from fsl_duck.cli.output import Format, print_frame
from fsl_duck.request import LANDSCAPE, NEW_FILE, REFIT
from fsl_duck.text import plural, printable

if TYPE_CHECKING:
    import pandas as pd

    from fsl_duck.api import Warehouse

Costs = Annotated[
    Path | None, typer.Option(metavar="FILE", help="A table with the columns feature and cost.")
]
MaxCost = Annotated[
    float | None,
    typer.Option(
        help="The most that the advised features may cost. Without --costs, each costs 1."
    ),
]
Thorough = Annotated[
    bool,
    typer.Option("--thorough", help="Enumerate in each outer fold, however long that takes."),
]


@takes(*LANDSCAPE)
def recommend(
    warehouse: "Warehouse",
    dataset: Annotated[
        str | None, typer.Argument(help="As DATA for run. Default: every stored dataset.")
    ] = None,
    model: Annotated[
        list[str] | None, typer.Option(help="As for run. Default: those stored for the dataset.")
    ] = None,
    costs: Costs = None,
    max_cost: MaxCost = None,
    thorough: Thorough = False,
    format: Output = Format.TABLE,
    **options: Any,
) -> None:
    """Advise one model and one subset, and say what to expect.

    Example: fsl-duck recommend wine --costs costs.csv --max-cost 50
    """
    advice = warehouse.recommend(
        dataset, model, costs=costs, max_cost=max_cost, thorough=thorough, **options
    )
    if format is Format.TABLE:
        print_recommendations(advice)
    else:
        print_frame(advice, format)


@takes(*LANDSCAPE, only=REFIT + NEW_FILE)
def predict(
    warehouse: "Warehouse",
    dataset: Annotated[str, typer.Argument(help="The stored dataset to fit on.")],
    new: Annotated[str, typer.Argument(help="A file of rows to predict for.")],
    out: Annotated[
        Path | None, typer.Option(help="A .csv, .tsv or .parquet file. Default: print CSV.")
    ] = None,
    model: Annotated[
        str | None, typer.Option(help="A stored label, or as for run. Default: the advised one.")
    ] = None,
    features: Annotated[
        list[str] | None,
        typer.Option(metavar="COLUMN", help="Use this feature, not the advised ones. Repeatable."),
    ] = None,
    **options: Any,
) -> None:
    """Fit the recommendation on the stored rows, and predict new ones.

    Adds prediction and probability_<class> to the file's own columns. Of several
    recommendations, it follows the latest or the one for --scoring.

    Example: fsl-duck predict patients new.csv --out predicted.csv
    """
    from fsl_duck.data.predictions import write_delimited

    rows = warehouse.predict(dataset, new, model, features or None, out=out, **options)
    if out is not None:
        print(printable(f"Predicted {plural(len(rows), 'row')}: {out}"))
    elif sys.stdout.isatty():
        print_frame(rows, Format.TABLE)
    else:
        write_delimited(rows, sys.stdout)


def print_recommendations(advice: "pd.DataFrame") -> None:
    from fsl_duck.selection.sentences import recommendation_sentences

    for number, row in enumerate(advice.to_dict("records")):
        print(printable("\n" * (number > 0) + f"Recommendation for {row['dataset']}"))
        for paragraph in recommendation_sentences(row):
            print_paragraph(paragraph)


def print_paragraph(text: str) -> None:
    """Indent a paragraph, and on a terminal wrap it between words."""
    lines = [printable(text)]
    if sys.stdout.isatty():
        width = max(shutil.get_terminal_size().columns - 4, 20)
        lines = textwrap.wrap(lines[0], width, break_long_words=False, break_on_hyphens=False)
    print("  " + "\n    ".join(lines))


COMMANDS: dict[str, Any] = {"recommend": recommend, "predict": predict}
