"""What a user asks for, typed and checked at the API's door."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from typing import Any

from fsl_duck.data.options import ReadOptions
from fsl_duck.errors import FslDuckError, unknown
from fsl_duck.options import (
    DatasetOptions,
    FittingOptions,
    LandscapeOptions,
    LayoutOptions,
    WorkerOptions,
    given,
)

# The groups of options that each kind of command takes.
READING = (DatasetOptions, ReadOptions)
WIDE = (FittingOptions, *READING)
LANDSCAPE = (FittingOptions, LayoutOptions, LandscapeOptions, WorkerOptions, *READING)
# The single options that fitting a recommendation takes, and those for a file of new rows.
REFIT = ("params", "scale", "scoring")
NEW_FILE = (
    "missing",
    "separator",
    "decimal",
    "encoding",
    "sheet",
    "header",
    "skip_rows",
    "transpose",
)


@dataclass(frozen=True, eq=False)
class Request:
    """`data` is a frame or names a table; `model` is one model or a list, and None by default."""

    data: Any
    model: Any
    fitting: FittingOptions
    layout: LayoutOptions
    landscape: LandscapeOptions
    workers: WorkerOptions
    dataset: DatasetOptions
    reading: ReadOptions

    def __post_init__(self) -> None:
        wanted = self.landscape
        if self.dataset.name is not None and not self.dataset.name.strip():
            raise FslDuckError("--name is empty. Give the dataset a name.")
        if not wanted.from_selection and (wanted.method is not None or wanted.top is not None):
            raise FslDuckError("--method and --top go with --from-selection. Add it, or drop them.")
        if wanted.from_selection and (self.layout.keep or self.layout.bundles):
            raise FslDuckError(
                "--from-selection picks the features. Leave out --keep and --bundle."
            )

    @classmethod
    def of(
        cls,
        data: Any,
        model: Any,
        keywords: Mapping[str, Any],
        allowed: Sequence[type] = LANDSCAPE,
        only: Sequence[str] = (),
    ) -> "Request":
        """Sort keywords into their groups. One that is None counts as not given."""
        group_of = {each.name: group for group in allowed for each in fields(group)}
        sorted_: dict[type, dict[str, Any]] = {group: {} for group in LANDSCAPE}
        for name, value in keywords.items():
            if name not in (only or group_of):
                raise unknown("option", name, only or group_of)
            if value is not None:
                sorted_[group_of[name]][name] = value
        is_default = isinstance(model, list | tuple) and not model
        return cls(data, None if is_default else model, *(g(**kw) for g, kw in sorted_.items()))

    @property
    def settings(self) -> dict[str, Any]:
        """The fields of a `Protocol` that the user has set."""
        return given(self.fitting) | given(self.layout)
