"""Reading a dataset from wherever it is: a file, a frame, scikit-learn or OpenML."""

import os
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from fsl_duck.data.assembly import assemble
from fsl_duck.data.files import read_file, refuse_layout_options, unzipped_name
from fsl_duck.data.frames import as_pandas, from_frame, is_frame
from fsl_duck.data.options import ReadOptions
from fsl_duck.data.published import BUNDLED, read_bundled, read_openml
from fsl_duck.data.raw import RawTable
from fsl_duck.data.table import Levels, Table
from fsl_duck.errors import FslDuckError

OPENML = "openml:"
DEFAULTS = ReadOptions()


class Reading(NamedTuple):
    """A table, its default name, and a sentence on each thing that the reader decided."""

    name: str
    table: Table
    notes: list[str]


def read_source(
    source: str | Path,
    options: ReadOptions = DEFAULTS,
    ignore: tuple[str, ...] | None = None,
    *,
    order_settled: bool = False,
) -> Reading:
    """Read a file, a set named in BUNDLED, or `openml:ID`. An existing file comes first.

    `ignore` names the columns that are no features, in place of those that the source marks; it
    need not have them. `order_settled` says that the user chose whether to shuffle, so that a
    column of dates may be left out.
    """
    name, raw = open_source(source, options)
    if ignore is not None:
        raw.set_aside = tuple(column.name for column in raw.columns if column.name in ignore)
    if options.task is None and options.target in (None, raw.target):
        options = replace(options, task=raw.task)
    return Reading(name, assemble(raw, options, order_settled), raw.notes)


def read_frame(
    frame: Any, options: ReadOptions = DEFAULTS, name: str = "data", *, order_settled: bool = False
) -> Reading:
    """Read a pandas or polars frame by its dtypes, ignoring its index and leaving it unchanged."""
    return read_source(frame, options, order_settled=order_settled)._replace(name=name)


def open_source(source: Any, options: ReadOptions) -> tuple[str, RawTable]:
    """Return the default name and the uninterpreted columns of a frame, a file or a public set."""
    if is_frame(source):
        refuse_layout_options(options, "a data frame")
        return "data", from_frame(as_pandas(source))
    if not isinstance(source, str | os.PathLike):
        raise FslDuckError(
            f"Cannot read a {type(source).__name__}. Pass a pandas or polars frame, or a path."
        )
    name, path = str(source), Path(os.path.expanduser(source))
    is_folder = os.path.isdir(path)
    if os.path.exists(path) and not is_folder:
        return unzipped_name(path).stem, read_file(path, options)
    if name in BUNDLED:
        refuse_layout_options(options, "a bundled dataset")
        return name, read_bundled(name)
    if name.startswith(OPENML):
        refuse_layout_options(options, "an OpenML dataset")
        return read_openml(name.removeprefix(OPENML))
    problem = f"{name} is a folder" if is_folder else f"There is no file {name}"
    raise FslDuckError(
        f"{problem}. Give the path of a table, openml:ID, or one of: {', '.join(BUNDLED)}."
    )


def describe(table: Table) -> pd.DataFrame:
    """Return each column's role, kind, number of levels (NA if numeric) and missing cells."""
    missing = np.isnan(table.values).sum(axis=0).tolist()
    rows = [
        (name, "feature", *_kind(levels), count)
        for name, levels, count in zip(table.names, table.levels, missing, strict=True)
    ]
    if table.groups is not None:
        rows.append((str(table.group_name), "groups", "nominal", np.unique(table.groups).size, 0))
    if table.time is not None:
        rows.append((str(table.time_name), "time", "numeric", None, 0))
    if table.weights is not None:
        rows.append((str(table.weight_name), "weights", "numeric", None, 0))
    rows.append((table.target, "target", *_kind(table.classes), 0))
    frame = pd.DataFrame(rows, columns=["column", "role", "kind", "levels", "missing"])
    return frame.astype({"levels": "Int64"})


def _kind(levels: Levels) -> tuple[str, int | None]:
    return ("numeric", None) if levels is None else ("nominal", len(levels))
