"""Commands for those who study searches and landscapes."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from fsl_duck.cli.options import (
    Dataset,
    DryRun,
    Label,
    Output,
    takes,
)
from fsl_duck.cli.output import Format, print_frame
from fsl_duck.errors import FslDuckError
from fsl_duck.options import WorkerOptions
from fsl_duck.progress import say
from fsl_duck.search.names import ALGORITHMS
from fsl_duck.text import plural

if TYPE_CHECKING:
    from fsl_duck.api import Warehouse


Budget = Annotated[
    int | None,
    typer.Option(help="Most evaluations of a run. Default: none; n squared for your own search."),
]


def search(
    warehouse: "Warehouse",
    algorithm: Annotated[
        list[str] | None,
        typer.Option(
            help=f"{', '.join(ALGORITHMS)}, all, or package.module:function. Repeatable. "
            "Default: the first three."
        ),
    ] = None,
    dataset: Dataset = None,
    model: Label = None,
    runs: Annotated[int, typer.Option(help="Seeded runs of each algorithm.")] = 31,
    seed: Annotated[int, typer.Option(help="Seed of those runs.")] = 0,
    budget: Budget = None,
    replace: Annotated[
        bool, typer.Option("--replace", help="Let these runs replace stored ones.")
    ] = False,
    format: Output = Format.TABLE,
) -> None:
    """Count how often searches find the best subset.

    Example: fsl-duck search --algorithm ga --algorithm pgss
    """
    brief = (
        "dataset model algorithm success_rate success_probability success_within_n2 "
        "mean_evaluations mean_regret expected_running_time"
    )
    print_frame(
        warehouse.search(dataset, model, algorithm, runs, seed, budget=budget, replace=replace),
        format,
        brief,
    )


def rank(
    warehouse: "Warehouse",
    dataset: Dataset = None,
    model: Label = None,
    budget: Annotated[int | None, typer.Option(help="Rank the runs that had this budget.")] = None,
    format: Output = Format.TABLE,
) -> None:
    """Rank the stored searches across landscapes, with significance tests.

    Example: fsl-duck rank --budget 200
    """
    print_frame(warehouse.rank(dataset, model, budget), format)


@takes(WorkerOptions)
def paper(
    warehouse: "Warehouse",
    datasets: Annotated[
        list[str] | None, typer.Option(help="Only these sets. Repeatable, or with commas.")
    ] = None,
    models: Annotated[
        list[str] | None, typer.Option(help="Only these models. Repeatable, or with commas.")
    ] = None,
    data_dir: Annotated[
        Path | None, typer.Option(help="Look for files such as zoo.arff here before OpenML.")
    ] = None,
    time_limit: Annotated[
        str | None, typer.Option(help="Stop after this long: seconds, or as in 30m or 2h.")
    ] = None,
    dry_run: DryRun = False,
    format: Output = Format.TABLE,
    **options: Any,
) -> None:
    """Reproduce the two papers.

    Runs the cheapest work first, resumes, and compares with the published figures.

    Example: fsl-duck paper --models nb,dt --time-limit 10m
    """
    names = (
        [part for text in texts or () for part in text.split(",")] for texts in (datasets, models)
    )
    comparison, not_run = warehouse.paper(
        *names, data_dir=data_dir, time_limit=_seconds(time_limit), dry_run=dry_run, **options
    )
    if dry_run:
        return print_frame(not_run, format)
    print_frame(comparison, format)
    tell = print if format is Format.TABLE else say
    if len(not_run):
        tell(
            f"{plural(len(not_run), 'landscape')} not finished. The same command carries on, "
            "and with --dry-run estimates their time."
        )
    for measure, agrees in comparison.groupby("measure", sort=False)["agrees"]:
        tell(f"{measure}: {agrees.sum()} of {len(agrees)} agree")
    return tell(
        f"In all, {comparison['agrees'].sum()} of {len(comparison)} published values agree."
    )


def _seconds(text: str | None) -> float | None:
    import pandas as pd

    if text is None:
        return None
    try:
        return pd.Timedelta(
            f"{text}s" if text[-1:].isdigit() and ":" not in text else text
        ).total_seconds()
    except ValueError as error:
        raise FslDuckError(f"--time-limit {text} is no time. Write it as 90, 30m or 2h.") from error


COMMANDS: dict[str, Any] = {"search": search, "rank": rank, "paper": paper}
