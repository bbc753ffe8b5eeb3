"""Commands for data too wide to enumerate."""

from typing import TYPE_CHECKING, Annotated, Any

import typer

from fsl_duck.cli.options import FITTING, READING, Data, Models, Output, takes
from fsl_duck.cli.output import Format, print_frame
from fsl_duck.progress import say
from fsl_duck.search.names import METHODS
from fsl_duck.text import printable

if TYPE_CHECKING:
    from fsl_duck.api import Warehouse

Seed = Annotated[int, typer.Option(help="Seed of the random draws. The folds are not shuffled.")]


@takes(FITTING, READING)
def select(
    warehouse: "Warehouse",
    data: Data,
    method: Annotated[
        list[str] | None, typer.Option(help=f"{', '.join(METHODS)}. Repeatable. Default: pgss.")
    ] = None,
    objective: Annotated[
        str, typer.Option("--objective", "--model", help="cfs, or a model whose score to maximize.")
    ] = "cfs",
    classifier: Annotated[
        str | None, typer.Option(help="Model for the held-out rows. Default: the objective, or nb.")
    ] = None,
    max_features: Annotated[int | None, typer.Option(help="Never choose more than this.")] = None,
    seed: Seed = 0,
    format: Output = Format.TABLE,
    **options: Any,
) -> None:
    """Choose features from wide data, with a held-out accuracy.

    Example: fsl-duck select breast_cancer --method pgss --method ss
    """
    found = warehouse.select(
        data,
        method,
        objective=objective,
        classifier=classifier,
        max_features=max_features,
        seed=seed,
        **options,
    )
    brief = "dataset method objective classifier accuracy accuracy_sd baseline_accuracy n_selected"
    print_frame(found, format, brief)
    if format is Format.TABLE:
        for name, features in zip(found["method"], found["features"], strict=True):
            chosen = ", ".join(features) or "none; no feature is relevant to the target"
            print(printable(f"\n{name} chose {len(features)} on all rows: {chosen}"))
        say(
            "\nAccuracy is held out: each outer fold selects afresh. The baseline has all features."
        )


@takes(FITTING, READING)
def sample(
    warehouse: "Warehouse",
    data: Data,
    model: Models = None,
    budget: Annotated[int, typer.Option(help="Most subsets to score.")] = 5000,
    seed: Seed = 0,
    format: Output = Format.TABLE,
    **options: Any,
) -> None:
    """Estimate a landscape that is too large to enumerate.

    Example: fsl-duck sample breast_cancer --model nb --budget 20000
    """
    estimates = warehouse.sample(data, model, budget=budget, seed=seed, **options)
    print_frame(estimates, format, "dataset model n_scored measure estimate low high")
    say("These are estimates with 95% intervals. A blank is unknown, or unbounded.")


COMMANDS: dict[str, Any] = {"select": select, "sample": sample}
