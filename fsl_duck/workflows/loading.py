"""From what the user calls DATA to a dataset."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from fsl_duck.data.frames import is_frame
from fsl_duck.data.options import ReadOptions
from fsl_duck.data.published import BUNDLED
from fsl_duck.data.sources import OPENML, Reading, read_frame, read_source
from fsl_duck.data.table import Table
from fsl_duck.errors import FslDuckError
from fsl_duck.progress import say
from fsl_duck.request import Request
from fsl_duck.text import plural
from fsl_duck.warehouse.connection import LockedError, has_content, reading
from fsl_duck.warehouse.datasets import Dataset, find_dataset, has_cells, read_dataset

BRIEF_WAIT = 3.0


def announce(dataset: Dataset) -> None:
    table = dataset.table
    shape = [plural(table.n_rows, "row"), plural(len(table.names), "feature")]
    shape += [plural(len(table.classes), "class", "classes")] if table.classes else []
    say(f"{dataset.name}: {', '.join(shape)}; the target is {table.target!r}.")


def settings_of(request: Request) -> dict[str, Any]:
    """Return the fields of a Protocol that a request sets. A frame's dtypes are among them."""
    if not isinstance(request.data, pd.DataFrame):
        return request.settings
    return request.settings | {"dtypes": {str(n): kind for n, kind in request.data.dtypes.items()}}


def resolve(path: Path, request: Request) -> Dataset:
    """Read a frame, a file, a stored dataset or a published one, in that order of precedence."""
    data, name, options = request.data, request.dataset.name, request.reading
    settled = request.fitting.shuffle is not None or request.fitting.rules == 1
    if is_frame(data):
        return _named(read_frame(data, options, order_settled=settled), "frame", name)
    if not isinstance(data, str | Path):
        raise FslDuckError(
            f"Cannot read a {type(data).__name__}. Pass a pandas or polars frame that includes the "
            "target column, or the name of a file or dataset."
        )
    text = str(data)
    if Path(text).expanduser().is_file():
        return _named(read_source(text, options, order_settled=settled), "file", name)
    stored, names = _look_up(path, text)
    if stored is not None and options == ReadOptions():
        return stored._replace(name=name or stored.name)
    # Options apply to the whole bundled table, which the stored copy may be only a part of.
    if stored is not None and not (stored.source == "bundled" and text in BUNDLED):
        again = _named(_read_again(stored.table, text, options, settled), "dataset", name)
        if stored.selected_by and again.table.digest != stored.table.digest:
            raise FslDuckError(
                f"A selection picked the columns of {text!r}, so they cannot be read another way. "
                f"Apply the options to {stored.selected_from!r} and select again."
            )
        return again._replace(selected_from=stored.selected_from, selected_by=stored.selected_by)
    try:
        source = "openml" if text.startswith(OPENML) else "bundled" if text in BUNDLED else "file"
        return _named(read_source(text, options, order_settled=settled), source, name)
    except FslDuckError as error:
        if source == "file" and names:
            raise FslDuckError(f"{error} Stored datasets: {', '.join(names)}.") from error
        raise


def _look_up(path: Path, name: str) -> tuple[Dataset | None, list[str]]:
    """Return the stored dataset of this name, if any, and the names of all of them."""
    is_published = name in BUNDLED or name.startswith(OPENML)
    # A published table can be worked on while the file is locked; a clash is caught on writing.
    wait = BRIEF_WAIT if is_published else None
    try:
        if not has_content(path, wait):
            return None, []
        with reading(path, wait) as db:
            stored = find_dataset(db, name)
            refill = (
                stored is not None and stored["source"] == "bundled" and not has_cells(db, name)
            )
            dataset = None if stored is None or refill else read_dataset(db, name)
            return dataset, db.column("select dataset from datasets order by all")
    except LockedError:
        if is_published:
            return None, []
        raise


def _read_again(table: Table, name: str, options: ReadOptions, settled: bool) -> Reading:
    """Apply reading options to a stored table, whose kinds and roles are otherwise kept."""
    frame = table.feature_frame()
    roles = {
        "groups": (table.group_name, table.groups),
        "time": (table.time_name, table.time),
        "weights": (table.weight_name, table.weights),
    }
    for role, (column, values) in roles.items():
        if values is not None:
            frame[column] = values
            is_dropped = (role == "groups" and options.no_groups) or column in options.drop
            named: Any = getattr(options, role) or (None if is_dropped else column)
            options = replace(options, **{role: named})
    if table.classes is None:
        frame[table.target] = table.y
    else:
        frame[table.target] = pd.Categorical.from_codes(table.y, list(table.classes))
    same_target = options.target in (None, table.target)
    options = replace(
        options,
        target=options.target or table.target,
        task=options.task or ("regression" if same_target and table.classes is None else None),
    )
    return read_frame(frame, options, name, order_settled=settled)


def _named(found: Reading, source: str, name: str | None) -> Dataset:
    for note in found.notes:
        say(note)
    return Dataset(name or found.name, found.table, source)
