"""Commands for data too wide to enumerate."""

from typing import TYPE_CHECKING, Annotated, Any

import typer

from fsl_duck.cli.options import Data, Models, Output, takes
from fsl_duck.cli.output import Format, print_frame
from fsl_duck.progress import say
from fsl_duck.request import WIDE
from fsl_duck.search.names import METHODS
from fsl_duck.text import printable

if TYPE_CHECKING:
    import pandas as pd

    from fsl_duck.api import Warehouse

Seed = Annotated[int, typer.Option(help="Seed of the random draws. It does not shuffle the folds.")]


@takes(*WIDE)
def select(
    warehouse: "Warehouse",
    data: Data,
    method: Annotated[
        list[str] | None,
        typer.Option(
            help=f"{', '.join(METHODS)}. Repeatable. Default: pgss; sfs-forward for a model."
        ),
    ] = None,
    objective: Annotated[
        str | None,
        typer.Option(
            "--objective",
            "--model",
            help="cfs, or a model whose score to maximize. Default: cfs; lr for regression.",
        ),
    ] = None,
    classifier: Annotated[
        str | None, typer.Option(help="Model for the held-out rows. Default: the objective, or nb.")
    ] = None,
    max_features: Annotated[int | None, typer.Option(help="Never choose more than this.")] = None,
    seed: Seed = 0,
    shortlist: Annotated[
        int | None,
        typer.Option(help="Most features that a model tries. Default: what the budget affords."),
    ] = None,
    budget: Annotated[
        int | None, typer.Option(help="Subsets that a model scores in a search. Default: 5000.")
    ] = None,
    format: Output = Format.TABLE,
    **options: Any,
) -> None:
    """Choose features from wide data, with a held-out score.

    Example: fsl-duck select breast_cancer --method pgss --method ss
    """
    found = warehouse.select(
        data,
        method,
        objective=objective,
        classifier=classifier,
        max_features=max_features,
        seed=seed,
        shortlist=shortlist,
        budget=budget,
        **options,
    )
    brief = (
        "dataset method objective classifier scoring score score_sd "
        "baseline_score all_features_score n_selected"
    )
    print_frame(found, format, brief)
    if format is Format.TABLE:
        for name, features in zip(found["method"], found["features"], strict=True):
            chosen = ", ".join(features) or "none; no feature is relevant to the target"
            print(printable(f"\n{name} chose {len(features)} on all rows: {chosen}"))
        say("\nScores are held out: each outer fold selects afresh. The baseline is a constant.")
        _name_positive(found)


@takes(*WIDE)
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
    for row in estimates.dropna(subset="empty_fitness").drop_duplicates("model").itertuples():
        say(f"{row.model}: a constant prediction's {row.scoring} is {row.empty_fitness:.4g}.")
    _name_positive(estimates)


def _name_positive(rows: "pd.DataFrame") -> None:
    for label in rows["positive"].dropna().unique():
        say(f"The positive class is {label!r}.")


COMMANDS: dict[str, Any] = {"select": select, "sample": sample}
