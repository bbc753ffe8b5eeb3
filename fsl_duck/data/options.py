"""What a user can say about how a table is to be read."""

import shlex
from collections.abc import Iterable
from dataclasses import dataclass
from typing import ClassVar

from fsl_duck.errors import FslDuckError, unknown
from fsl_duck.options import option, several

TASKS = ("classification", "regression")
SEPARATOR_NAMES = {"tab": "\t", "\\t": "\t", "space": " ", "comma": ",", "semicolon": ";"}


@dataclass(frozen=True)
class ReadOptions:
    """Overrides for the reader; a field left at its default is decided from the data.

    A column is given by its name or as `#N`, counting from 1.
    """

    target: str | None = option(str, "Column to predict. Default: the last.", metavar="COLUMN")
    drop: tuple[str, ...] = several("Leave this column out.", default=())
    features: tuple[str, ...] = several("Use only this column as a feature.", default=())
    nominal: tuple[str, ...] = several("Read this column as categories.", default=())
    numeric: tuple[str, ...] = several("Read this column as numbers.", default=())
    groups: str | None = option(
        str, "Keep rows that share this column in one fold.", metavar="COLUMN"
    )
    no_groups: bool = option(
        bool,
        "The rows are independent, whatever a column that is left out suggests.",
        "--no-groups",
        default=False,
    )
    time: str | None = option(
        str, "Always test on rows that are later in this column.", metavar="COLUMN"
    )
    weights: str | None = option(
        str, "Weigh rows by this column, in fits and in scores.", metavar="COLUMN"
    )
    task: str | None = option(str, "What the target is.", metavar="classification|regression")
    missing: tuple[str, ...] = several(
        "Another word for a missing cell.", metavar="WORD", default=()
    )
    separator: str | None = option(str, "Character between cells, or tab or space.")
    decimal: str | None = option(str, "Decimal mark: . or ,")
    encoding: str | None = option(str, "Text encoding, such as cp1250.")
    sheet: str | None = option(str, "Sheet of a workbook.")
    header: bool | None = option(
        bool, "Whether the first row names the columns.", "--header/--no-header"
    )
    skip_rows: int | None = option(int, "Rows to skip at the top.")
    transpose: bool = option(
        bool, "The file has a feature in each row.", "--transpose", default=False
    )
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
