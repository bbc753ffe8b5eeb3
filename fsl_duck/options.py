"""The keyword options that several methods of the API share. `docs/api.md` describes each."""

from collections.abc import Mapping, Sequence
from typing import Any, TypedDict

from fsl_duck.errors import unknown

DEFAULT_WAREHOUSE = "warehouse/landscapes.duckdb"
Names = str | Sequence[str] | None


class ReadingOptions(TypedDict, total=False):
    name: str
    target: str
    drop: Sequence[str]
    features: Sequence[str]
    nominal: Sequence[str]
    numeric: Sequence[str]
    groups: str
    task: str
    missing: Sequence[str]
    separator: str
    decimal: str
    encoding: str
    sheet: str
    header: bool
    skip_rows: int
    transpose: bool


class FittingOptions(TypedDict, total=False):
    params: Mapping[str, Any]
    scoring: Any
    folds: Any
    runs: int
    scale: bool
    engine: str


class ScoringOptions(FittingOptions, total=False):
    seed: int
    keep: Sequence[str]
    bundles: Mapping[str, Sequence[str]]


class WideOptions(ReadingOptions, FittingOptions, total=False):
    pass


class LandscapeOptions(ReadingOptions, ScoringOptions, total=False):
    label: str
    from_selection: bool
    method: str
    top: int
    jobs: int
    scheduler: str


def pick(options: Mapping[str, Any], kind: type) -> dict[str, Any]:
    """Return the options that belong to one of these classes, leaving out any given as None."""
    return {k: v for k, v in options.items() if k in kind.__annotations__ and v is not None}


def check(options: Mapping[str, Any], kind: type) -> None:
    for name in options:
        if name not in kind.__annotations__:
            raise unknown("option", name, kind.__annotations__)


def listed(names: Names) -> list[str]:
    return [names] if isinstance(names, str) else list(names or ())
