"""What a user can say about how a table is to be read."""

import shlex
from collections.abc import Iterable
from dataclasses import dataclass
from typing import ClassVar

from fsl_duck.errors import FslDuckError, unknown

TASKS = ("classification", "regression")
SEPARATOR_NAMES = {"tab": "\t", "\\t": "\t", "space": " ", "comma": ",", "semicolon": ";"}


@dataclass(frozen=True)
class ReadOptions:
    """Overrides for the reader; a field left at its default is decided from the data.

    A column is given by its name or as `#N`, counting from 1. `missing` holds further words
    for a missing cell. `no_groups` says that the rows are independent, whatever a column that
    is left out suggests.
    """

    target: str | None = None
    drop: tuple[str, ...] = ()
    features: tuple[str, ...] = ()
    nominal: tuple[str, ...] = ()
    numeric: tuple[str, ...] = ()
    groups: str | None = None
    task: str | None = None
    missing: tuple[str, ...] = ()
    separator: str | None = None
    decimal: str | None = None
    encoding: str | None = None
    sheet: str | None = None
    header: bool | None = None
    skip_rows: int | None = None
    transpose: bool = False
    time: str | None = None
    weights: str | None = None
    no_groups: bool = False
    # False for rows to predict for: they need no target, and one with no filled cell is kept.
    labelled: ClassVar[bool] = True

    def __post_init__(self) -> None:
        for field in ("drop", "features", "nominal", "numeric", "missing"):
            given = getattr(self, field)
            several = [given] if isinstance(given, str) else () if given is None else given
            object.__setattr__(self, field, tuple(map(str, several)))
        if self.separator in SEPARATOR_NAMES:
            object.__setattr__(self, "separator", SEPARATOR_NAMES[self.separator])

        if self.no_groups and self.groups is not None:
            raise FslDuckError("--groups and --no-groups contradict each other. Give one.")
        if self.task is not None and self.task not in TASKS:
            raise unknown("--task", self.task, TASKS)
        if self.separator is not None and (len(self.separator) != 1 or self.separator in "\"'\r\n"):
            raise FslDuckError(
                "--separator takes one character other than a quote, or the word tab or space; "
                f"got {self.separator!r}."
            )
        if self.decimal not in (None, ".", ","):
            raise FslDuckError(f"--decimal takes '.' or ','; got {self.decimal!r}.")
        if self.skip_rows is not None and self.skip_rows < 0:
            raise FslDuckError(f"--skip-rows takes 0 or more; got {self.skip_rows}.")


def spelled(option: str, values: Iterable[str]) -> str:
    """Return a repeatable option as it would be typed in a shell."""
    return " ".join(f"{option} {shlex.quote(value)}" for value in values)
