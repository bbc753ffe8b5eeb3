"""The options that commands and methods share, each declared once with its help."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields
from typing import Any

DEFAULT_WAREHOUSE = "warehouse/landscapes.duckdb"
Names = str | Sequence[str] | None


def option(
    typed: Any, help: str, *spellings: str, metavar: str | None = None, default: Any = None
) -> Any:
    """Declare an option, which on the command line is read as `typed`."""
    return field(default=default, metadata={"cli": (typed, help, spellings, metavar)})


def several(help: str, *spellings: str, metavar: str = "COLUMN", default: Any = None) -> Any:
    return option(list[str], f"{help} Repeatable.", *spellings, metavar=metavar, default=default)


def given(options: Any) -> dict[str, Any]:
    """Return the fields of a group of options that the user has set."""
    values = {each.name: getattr(options, each.name) for each in fields(options)}
    return {name: value for name, value in values.items() if value is not None}


def listed(names: Names) -> list[str]:
    return [names] if isinstance(names, str) else list(names or ())


@dataclass(frozen=True)
class DatasetOptions:
    name: str | None = option(str, "Name of the dataset. Default: the file's stem.")


@dataclass(frozen=True)
class FittingOptions:
    """How a subset is scored. Each is a field of `Protocol`."""

    params: Mapping[str, Any] | None = several(
        "A parameter of the model.", "--param", metavar="NAME=VALUE"
    )
    scoring: Any = option(
        str,
        "A scikit-learn scorer or, for lr, aic or bic. Default: accuracy; roc_auc or "
        "balanced_accuracy if a class has 80% of the rows; r2 for regression.",
    )
    positive: Any = option(
        str, "The positive class of two. Default: 1, true or yes.", metavar="LABEL"
    )
    folds: Any = option(int, "Cross-validation folds. Default: 5.")
    shuffle: bool | None = option(
        bool,
        "Shuffle the rows before folds are cut, or keep their order. Default: keep it, unless "
        "they are sorted.",
        "--shuffle/--no-shuffle",
    )
    runs: int | None = option(
        int, "Seeded runs to average. Default: 10 for dt and rf, otherwise 1."
    )
    scale: bool | None = option(
        bool, "Standardize numeric columns in each training fold.", "--scale"
    )
    engine: str | None = option(
        str, "Both give the same scores. Default: auto.", metavar="auto|sklearn"
    )
    rules: int | None = option(int, "1 scores as fsl-duck 0.1 did. Default: 2.", metavar="1|2")


@dataclass(frozen=True)
class LayoutOptions:
    """The fields of `Protocol` that only a landscape takes."""

    seed: int | None = option(int, "Shuffle the folds with this seed.")
    keep: Sequence[str] | None = several("A feature that is in every subset.")
    bundles: Mapping[str, Sequence[str]] | None = several(
        "Columns that are one feature.", "--bundle", metavar="NAME=A,B"
    )


@dataclass(frozen=True)
class LandscapeOptions:
    max_features: int | None = option(
        int, "Only subsets of up to K features, from a table of any width.", metavar="K"
    )
    label: str | None = option(str, "Label to store the landscape under.")
    from_selection: bool | None = option(
        bool, "Use the best features that `select` found.", "--from-selection"
    )
    method: str | None = option(str, "With --from-selection: whose selection. Default: the latest.")
    top: int | None = option(int, "With --from-selection: how many features. Default: up to 12.")


@dataclass(frozen=True)
class WorkerOptions:
    jobs: int | None = option(
        int, "Worker processes; -2 is all cores but one. Default: one a core."
    )
    scheduler: str | None = option(
        str, "Run on the Dask scheduler at this address.", metavar="ADDRESS"
    )
