"""Printing tables: aligned for people, CSV or JSON for programs. Names stay text in each."""

from __future__ import annotations

import csv
import json
import math
import re
import shutil
import sys
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from enum import StrEnum
from itertools import islice
from typing import TYPE_CHECKING, Any

from fsl_duck.text import FORMULA_START, printable

if TYPE_CHECKING:
    import pandas as pd

Rows = Iterable[Sequence[Any]]
_HEAD, _TAIL = 400, 100
_GAP = "  "
_LONGEST_RULE = 200


class Format(StrEnum):
    TABLE = "table"
    CSV = "csv"
    JSON = "json"


def print_frame(frame: pd.DataFrame, format: Format, brief: str | None = None) -> None:
    """Print a frame. People see only the columns named in `brief`; programs get them all."""
    if brief and format is Format.TABLE:
        frame = frame[brief.split()]
    cells = frame.astype(object).where(frame.notna(), None).itertuples(index=False)
    rows = ([cell.tolist() if hasattr(cell, "tolist") else cell for cell in row] for row in cells)
    print_rows(list(frame), rows, format)


def print_rows(header: Sequence[str], rows: Rows, format: Format) -> None:
    if format is Format.CSV:
        writer = csv.writer(sys.stdout, lineterminator="\n")
        writer.writerow(map(_csv_cell, header))
        writer.writerows(map(_csv_cell, row) for row in rows)
    elif format is Format.JSON:
        print("[", end="")
        for number, row in enumerate(rows):
            record = {name: _finite(cell) for name, cell in zip(header, row, strict=True)}
            print("," * (number > 0), json.dumps(record, default=_jsonable), sep="\n", end="")
        print("\n]")
    else:
        _print_aligned(header, iter(rows))


def _jsonable(cell: Any) -> Any:
    return float(cell) if hasattr(cell, "as_integer_ratio") else str(cell)


def _finite(cell: Any) -> Any:
    return None if isinstance(cell, float) and not math.isfinite(cell) else cell


def _csv_cell(cell: Any) -> Any:
    if isinstance(cell, list | dict):
        return printable(json.dumps(cell, default=_jsonable, ensure_ascii=False))
    if isinstance(cell, str):
        text = "'" + cell if re.match(FORMULA_START, cell) else cell
        return printable(text) if sys.stdout.isatty() else text
    return cell


def _text(cell: Any) -> str:
    if isinstance(cell, list):
        return ", ".join(map(_text, cell))
    text = "" if cell is None else f"{cell:.9g}" if isinstance(cell, float) else str(cell)
    return printable(text).replace("\n", "\\n").replace("\t", "\\t")


def _print_aligned(header: Sequence[str], rows: Iterator[Sequence[Any]]) -> None:
    """Print the first and last rows in columns, in several blocks if a terminal is too narrow."""
    from rich.cells import cell_len

    head, tail = list(islice(rows, _HEAD)), deque(enumerate(rows, 1), maxlen=_TAIL)
    n_hidden = tail[-1][0] - len(tail) if tail else 0
    shown = [*head, *([["..."] * len(header)] if n_hidden else []), *(row for _, row in tail)]
    blocks: list[list[str]] = []
    room = shutil.get_terminal_size().columns if sys.stdout.isatty() else math.inf
    for place, name in enumerate(header):
        texts = [_text(name), *(_text(row[place]) for row in shown)]
        width = max(map(cell_len, texts))
        is_number = any(isinstance(row[place], int | float) for row in head)
        texts.insert(1, "-" * min(width, _LONGEST_RULE))
        padded = [
            " " * (width - cell_len(text)) + text
            if is_number
            else text + " " * (width - cell_len(text))
            for text in texts
        ]
        # A last column of text may wrap instead of starting a block.
        wraps = place == len(header) - 1 and not is_number
        if blocks and (wraps or cell_len(blocks[-1][0]) + len(_GAP) + width <= room):
            blocks[-1] = [line + _GAP + text for line, text in zip(blocks[-1], padded, strict=True)]
        else:
            blocks.append(padded)
    for number, (titles, rule, *lines) in enumerate(blocks):
        rule = rule[: int(min(room, len(rule)))]
        print("\n" * (number > 0) + "\n".join(line.rstrip() for line in (titles, rule, *lines)))
    if n_hidden:
        print(f"{n_hidden:,} rows are not shown. --format csv prints them all.", file=sys.stderr)
