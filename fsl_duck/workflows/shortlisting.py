"""Taking a selection's best features further, as a dataset that remembers how it was picked."""

import json
from pathlib import Path

import numpy as np

from fsl_duck.data.table import Table
from fsl_duck.errors import FslDuckError
from fsl_duck.progress import say
from fsl_duck.scoring.record import stored_protocol
from fsl_duck.selection.wide import SelectionRequest, choose
from fsl_duck.warehouse.connection import reading
from fsl_duck.warehouse.datasets import Dataset, check_name
from fsl_duck.warehouse.wide import latest_selection

DEFAULT_TOP = 12


def from_selection(
    path: Path, dataset: Dataset, method: str | None, top: int | None, name: str | None
) -> Dataset:
    """Return the dataset of the best features in the latest selection, marked as so picked."""
    if top is not None and top < 1:
        raise FslDuckError(f"--top is {top}. Give 1 or more.")
    with reading(path) as db:
        check_name(db, dataset)
        found = latest_selection(db, dataset.name, method)
    if found is None:
        command = f"fsl-duck select {dataset.name} --method {method or 'pgss'}"
        raise FslDuckError(f"{dataset.name} has no such selection yet. Run: {command}")
    method, request, chosen = found
    if not chosen:
        raise FslDuckError(f"{method} found no relevant feature in {dataset.name} to enumerate.")
    columns = _most_relevant(chosen, top or DEFAULT_TOP)
    say(
        f"{len(columns)} of the {len(chosen)} features that {method} picked on all rows. "
        "Their scores are optimistic; `fsl-duck assess` repeats the selection in each fold."
    )
    return Dataset(
        name or f"{dataset.name}-{method}" + (f"-top{top}" if top else ""),
        dataset.table.take_columns(columns),
        "dataset",
        dataset.name,
        json.dumps(json.loads(request) | {"top": top or DEFAULT_TOP}),
    )


def select_again(table: Table, selected_by: str) -> Table:
    """Repeat, on other rows or labels, the selection that picked a dataset's columns."""
    described = json.loads(selected_by)
    objective = described["objective"] and stored_protocol(described["objective"], [])
    if described["objective"] and objective is None:
        raise FslDuckError(
            "These features were selected with your own model, which a warehouse cannot run again. "
            "The held-out score in selection_summary is their honest score."
        )
    objective = objective and objective.inner()
    same = ("max_features", "seed", "shortlist", "budget")
    request = SelectionRequest(described["method"], objective, *map(described.get, same))
    choice = choose(table, request)
    relevance = np.zeros(len(table.names)) if choice.relevance is None else choice.relevance
    chosen = {column: relevance[column] for column in choice.columns}
    return table.take_columns(_most_relevant(chosen, described["top"]))


def _most_relevant(relevance: dict[int, float], top: int) -> list[int]:
    return sorted(sorted(relevance, key=lambda column: (-relevance[column], column))[:top])
