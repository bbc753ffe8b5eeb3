"""Commands that fill the warehouse with exact landscapes."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from fsl_duck.cli.advising import Costs, MaxCost, Thorough, print_paragraph, print_recommendations
from fsl_duck.cli.options import (
    Data,
    Dataset,
    DryRun,
    Label,
    Models,
    Output,
    takes,
)
from fsl_duck.cli.output import Format, print_frame
from fsl_duck.progress import say
from fsl_duck.request import LANDSCAPE, READING
from fsl_duck.text import plural, printable

if TYPE_CHECKING:
    from fsl_duck.api import Warehouse

_PROGRESS = "dataset model scoring n_features n_scored status"


@takes(*LANDSCAPE)
def run(
    warehouse: "Warehouse",
    data: Data,
    model: Models = None,
    out: Annotated[Path | None, typer.Option(help="The report. Default: report.html.")] = None,
    costs: Costs = None,
    max_cost: MaxCost = None,
    thorough: Thorough = False,
    dry_run: DryRun = False,
    format: Output = Format.TABLE,
    **options: Any,
) -> None:
    """Enumerate, recommend, analyze, search and report: the main job.

    Example: fsl-duck run patients.csv --target outcome --model nb --model dt
    """
    from fsl_duck.warehouse.schema import scripts
    from fsl_duck.workflows.reporting import report_path

    if dry_run:
        return print_frame(warehouse.estimate(data, model, **options), format)
    out = report_path(out)
    measures = warehouse.run(
        data, model, out=out, costs=costs, max_cost=max_cost, thorough=thorough, **options
    )
    if format is not Format.TABLE:
        say(f"Report: {out}")
        return print_frame(measures, format)
    ids = [measures["landscape_id"].tolist()]
    print_recommendations(warehouse.sql(scripts("queries")["advised"], ids))
    print("\nBest subsets. Their scores are optimistic: the same folds chose and scored them.")
    for row in warehouse.sql(scripts("queries")["briefly"], ids).itertuples():
        print_paragraph(_briefly(row))
    return print(printable(f"\nReport: {out}"))


def _briefly(row: Any) -> str:
    text = f"{row.dataset} / {row.model}: {row.best_fitness:#.4g} with {', '.join(row.features)}."
    if not row.n_local_optima:
        return text
    optima = plural(row.n_local_optima, "local optimum", "local optima")
    return f"{text} {optima}; {row.global_basin_share:.0%} of hill climbs reach a best one."


@takes(*READING)
def load(warehouse: "Warehouse", data: Data, format: Output = Format.TABLE, **options: Any) -> None:
    """Store a table and show how it was read.

    Example: fsl-duck load patients.csv --target outcome --drop id
    """
    print_frame(warehouse.load(data, **options), format)


@takes(*LANDSCAPE)
def enumerate_(
    warehouse: "Warehouse",
    data: Data,
    model: Models = None,
    dry_run: DryRun = False,
    format: Output = Format.TABLE,
    **options: Any,
) -> None:
    """Score every subset. If stopped, the same command carries on.

    Example: fsl-duck enumerate wine --model svc --scale
    """
    if dry_run:
        print_frame(warehouse.estimate(data, model, **options), format)
    else:
        print_frame(warehouse.enumerate(data, model, **options), format, _PROGRESS)


def import_(
    warehouse: "Warehouse",
    table: Annotated[Path, typer.Argument(help="A table with the columns mask and fitness.")],
    dataset: Annotated[str, typer.Option(help="The dataset that the scores belong to.")],
    model: Annotated[str, typer.Option(help="A label for what made them.")],
    feature: Annotated[
        list[str] | None, typer.Option(help="Name of each bit, lowest first. Repeatable.")
    ] = None,
    format: Output = Format.TABLE,
) -> None:
    """Store scores that were made elsewhere; higher is better.

    Example: fsl-duck import scores.csv --dataset survey --model xgboost
    """
    print_frame(warehouse.import_scores(table, dataset, model, feature), format, _PROGRESS)


def analyze(
    warehouse: "Warehouse",
    dataset: Dataset = None,
    model: Label = None,
    format: Output = Format.TABLE,
) -> None:
    """Measure optima, basins, networks and features.

    Example: fsl-duck analyze --dataset wine
    """
    brief = "dataset model best_fitness n_global_optima n_local_optima neutrality ruggedness fdc"
    print_frame(warehouse.analyze(dataset, model), format, brief)


@takes(*LANDSCAPE)
def assess(
    warehouse: "Warehouse",
    data: Data,
    model: Annotated[
        list[str] | None, typer.Option(help="As for run. Default: those stored for the dataset.")
    ] = None,
    permutations: Annotated[int, typer.Option(help="Shuffles of the labels.")] = 20,
    reshuffles: Annotated[int, typer.Option(help="Reshuffles of the folds.")] = 10,
    format: Output = Format.TABLE,
    **options: Any,
) -> None:
    """Say what a best score is worth.

    Gives a nested estimate, a permutation null, and the winner's stability. Each
    fold, shuffle and reshuffle enumerates the landscape once more.

    Example: fsl-duck assess wine --model nb
    """
    scores = warehouse.assess(
        data, model, permutations=permutations, reshuffles=reshuffles, **options
    )
    brief = (
        "dataset model best_fitness nested_score nested_standard_error all_features_score "
        "empty_fitness null_best_fitness p_value winner_stays_share"
    )
    print_frame(scores, format, brief)


COMMANDS: dict[str, Any] = {
    "run": run,
    "load": load,
    "enumerate": enumerate_,
    "import": import_,
    "analyze": analyze,
    "assess": assess,
}
