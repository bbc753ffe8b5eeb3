"""A table as its format holds it, before any cell is interpreted."""

import io
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from enum import Enum, auto
from itertools import chain, islice
from typing import NamedTuple

import numpy as np

from fsl_duck.data.limits import check_size
from fsl_duck.errors import FslDuckError

TEXT = np.dtypes.StringDType()
CELLS_PER_BATCH = 5_000
# With a cell's address, this stands for a formula without a value, which matters only if read.
UNSAVED = "#UNSAVED!"


class Declared(Enum):
    """What a format says of a column."""

    NOTHING = auto()
    NUMERIC = auto()
    # Categories that are put in order as numbers if they all are numbers.
    NOMINAL = auto()
    # Categories that are taken as spelled: even `NA` is one.
    LABELS = auto()
    STRINGS = auto()
    DATES = auto()


class Column(NamedTuple):
    """Cells are either TEXT, with "" for an empty one, or float64, with NaN."""

    name: str
    cells: np.ndarray
    declared: Declared = Declared.NOTHING

    @property
    def is_text(self) -> bool:
        return self.cells.dtype != np.float64


@dataclass
class RawTable:
    """Columns with distinct names, and what the format says about them.

    `row_numbers` and `row_word` tell a user where to find a row. `decimal` is the decimal mark
    where the format fixes it, and `likely_decimal` where it settles only the doubtful cells.
    `set_aside` names the columns that the format marks as no features.
    """

    columns: list[Column]
    row_numbers: np.ndarray
    row_word: str = "row"
    target: str | None = None
    task: str | None = None
    set_aside: tuple[str, ...] = ()
    decimal: str | None = None
    likely_decimal: str | None = None
    notes: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        taken: set[str] = set()
        renamed = []
        for position, column in enumerate(self.columns):
            name = column.name or f"#{position + 1}"
            while name in taken:
                name = f"{name}#{position + 1}"
            if column.name not in ("", name):
                renamed.append(name)
            taken.add(name)
            self.columns[position] = column._replace(name=name)
        if renamed:
            self.notes.append(f"Columns that repeat a name are called {listed(renamed)}.")

    def place(self, row: int) -> str:
        return f"{self.row_word} {self.row_numbers[row]}"

    def keep_rows(self, kept: np.ndarray) -> None:
        self.columns = [column._replace(cells=column.cells[kept]) for column in self.columns]
        self.row_numbers = self.row_numbers[kept]


class Grid(NamedTuple):
    """Rows of trimmed text, padded to one width, with each one's number and its own width."""

    cells: np.ndarray
    numbers: np.ndarray
    widths: np.ndarray

    def take(self, rows: np.ndarray | slice) -> "Grid":
        return Grid(self.cells[rows], self.numbers[rows], self.widths[rows])


def split_lines(text: str) -> Iterator[str]:
    """Split at the line ends of any system, and at nothing else."""
    return io.TextIOWrapper(io.BytesIO(text.encode()), encoding="utf-8")


def check_saved(cells: Iterable[str]) -> None:
    for cell in cells:
        if cell.startswith(UNSAVED):
            raise FslDuckError(
                f"Cell {cell.removeprefix(UNSAVED)} holds a formula with no saved value. Open the "
                "workbook in a spreadsheet program and save it, which computes the values."
            )


def gather(rows: Iterable[Sequence[str]]) -> Grid:
    """Pack rows a batch at a time, so that an oversized table is refused before its end."""
    stream = iter(rows)
    batches = []
    widths: list[int] = []
    widest = 1
    while batch := list(islice(stream, min(len(widths), CELLS_PER_BATCH // widest) + 1)):
        lengths = list(map(len, batch))
        widths += lengths
        widest = max(widest, *lengths)
        check_size(len(widths), widest)
        if min(lengths) < widest:
            batch = [[*row, *[""] * (widest - len(row))] for row in batch]
        # np.fromiter would spare the list, but it crashes on this dtype in NumPy 2.4.
        flat = np.array(list(map(str.strip, chain.from_iterable(batch))), dtype=TEXT)
        batches.append(flat.reshape(-1, widest))

    cells = np.zeros((len(widths), widest), dtype=TEXT)
    end = len(widths)
    while batches:
        block = batches.pop()
        cells[end - len(block) : end, : block.shape[1]] = block
        end -= len(block)
    return Grid(cells, np.arange(1, len(widths) + 1), np.array(widths, dtype=int))


def listed(names: Sequence[str], most: int = 8) -> str:
    """Quote names for a message, cutting a long list short."""
    shown = ", ".join(map(quoted, names[:most]))
    return shown if len(names) <= most else f"{shown} and {len(names) - most:,} more"


def quoted(text: str) -> str:
    return repr(text if len(text) <= 60 else text[:57] + "...")
