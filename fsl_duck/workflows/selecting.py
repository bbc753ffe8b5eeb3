"""Selections on wide data: running and storing them, and taking their best features further."""

import json
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from fsl_duck.data.table import Table
from fsl_duck.errors import FslDuckError
from fsl_duck.progress import announce_compiling, say
from fsl_duck.scoring.description import digest_of
from fsl_duck.scoring.identity import environment, identify, stored_protocol
from fsl_duck.scoring.models import CFS
from fsl_duck.scoring.protocol import Protocol
from fsl_duck.scoring.scorer import Scorer
from fsl_duck.search.selection import Choice, Selection, SelectionRequest, choose, evaluate
from fsl_duck.text import plural
from fsl_duck.warehouse.connection import has_content, reading, writing
from fsl_duck.warehouse.datasets import Dataset, check_name, store_dataset, store_splits
from fsl_duck.warehouse.wide import find_run, store_run

DEFAULT_TOP = 12


def find_stored(path: Path, owner: str, dataset: Dataset, digest: str) -> int | None:
    """Return the id of a selection or sample that is done, refusing a clash of names early."""
    if not has_content(path):
        return None
    with reading(path) as db:
        check_name(db, dataset)
        return find_run(db, owner, dataset.name, digest)


def select_all(
    path: Path,
    dataset: Dataset,
    methods: list[str],
    objective: Any,
    classifier: Any,
    max_features: int | None,
    seed: int,
    fitting: dict[str, Any],
) -> list[int]:
    """Run each method. Held-out rows are scored by the objective's model; for CFS, by nb."""
    is_merit = objective == CFS
    if is_merit and (dataset.table.classes is None or "scoring" in fitting):
        raise FslDuckError(
            "CFS needs classes and takes no --scoring. Name a model with --objective, such as lr."
        )
    inner = None if is_merit else Protocol(objective, **fitting)
    if inner is None:
        outer = Protocol("nb" if classifier is None else classifier, **fitting)
    else:
        outer = inner if classifier is None else replace(inner, model=classifier, params={})
    requests = [SelectionRequest(method, inner, max_features, seed) for method in methods]
    return [select(path, dataset, request, replace(outer, scoring=None)) for request in requests]


def stored_selection(
    path: Path, dataset: Dataset, request: SelectionRequest, outer: Protocol
) -> int | None:
    """Return the id that `select` gave this request, if it has run."""
    row = _describe(dataset, request, Scorer(dataset.table, outer))
    return find_stored(path, "selections", dataset, row["digest"])


def select(path: Path, dataset: Dataset, request: SelectionRequest, outer: Protocol) -> int:
    """Run a selection with its held-out evaluation, unless it is stored. Return its id."""
    table = dataset.table
    if dataset.selected_by:
        raise FslDuckError(
            f"The columns of {dataset.name!r} were picked on all its rows, so no row is held out. "
            f"Select from {dataset.selected_from!r}."
        )
    judge = Scorer(table, outer)
    row = _describe(dataset, request, judge)
    if (found := find_stored(path, "selections", dataset, row["digest"])) is not None:
        return found
    say(f"{dataset.name}: {request.method} on {plural(len(table.names), 'feature')}.")
    with announce_compiling("the selection's kernels"):
        selection = evaluate(table, request, outer)
    with writing(path) as db:
        store_dataset(db, dataset)
        store_splits(db, dataset.name, row["folds_digest"], judge.splits)
        return store_run(db, "selections", row, _tables(table, selection))


def _describe(dataset: Dataset, request: SelectionRequest, judge: Scorer) -> dict[str, Any]:
    """Return the request's row of `selections`."""
    judged = identify(judge)
    objective = request.objective and identify(Scorer(dataset.table, request.objective))
    described = {
        "method": request.method,
        "objective": objective and objective.protocol,
        "max_features": request.max_features,
        "seed": request.seed,
    }
    return described | {
        "dataset": dataset.name,
        "objective": objective.label if objective else "cfs",
        "classifier": judged.label,
        "scoring": judged.scoring,
        "digest": digest_of(judged.digest, described),
        "request": json.dumps(described),
        "protocol": judged.protocol,
        "folds_digest": judged.folds_digest,
        "environment": environment(),
    }


def _tables(table: Table, selection: Selection) -> dict[str, pd.DataFrame]:
    choices = {None: selection.choice} | {i: fold.choice for i, fold in enumerate(selection.folds)}
    scores = [(None,) * 3] + [
        (fold.accuracy, fold.balanced_accuracy, fold.baseline_accuracy) for fold in selection.folds
    ]

    def relevance(choice: Choice, column: int) -> float | None:
        return None if choice.relevance is None else choice.relevance[column]

    def frame(rows: list[Any], columns: str) -> pd.DataFrame:
        return pd.DataFrame(rows, columns=columns.split())

    names, whole = table.names, selection.choice
    return {
        "stored_selection_folds": frame(
            [
                (fold, len(choice.columns), choice.merit, choice.evaluations, *held_out)
                for (fold, choice), held_out in zip(choices.items(), scores, strict=True)
            ],
            "fold n_selected merit evaluations accuracy balanced_accuracy baseline_accuracy",
        ),
        "stored_selected": frame(
            [
                (fold, column, names[column], relevance(choice, column))
                for fold, choice in choices.items()
                for column in choice.columns
            ],
            "fold position feature relevance",
        ),
        "stored_groups": frame(
            [
                (names[leader], names[member], uncertainty, relevance(whole, member))
                for leader, members in whole.groups.items()
                for member, uncertainty in {leader: 1.0, **members}.items()
            ],
            "predominant feature uncertainty relevance",
        ),
        "stored_traces": frame(
            [
                (fold, step, point.evaluations, point.merit)
                for fold, choice in choices.items()
                for step, point in enumerate(choice.trace)
            ],
            "fold step evaluations merit",
        ),
    }


def from_selection(
    path: Path, dataset: Dataset, method: str | None, top: int | None, name: str | None
) -> Dataset:
    """Return the dataset of the best features in the latest selection, marked as so picked."""
    if top is not None and top < 1:
        raise FslDuckError(f"--top is {top}. Give 1 or more.")
    with reading(path) as db:
        check_name(db, dataset)
        query = """
            select selection_id, method, request from selections
            where dataset = ? and method = coalesce(?, method) order by selection_id desc limit 1
        """
        found = db.rows(query, dataset.name, method)
        if not found:
            command = f"fsl-duck select {dataset.name} --method {method or 'pgss'}"
            raise FslDuckError(f"{dataset.name} has no such selection yet. Run: {command}")
        selection_id, method, request = found[0]
        query = """
            select position, coalesce(relevance, 0) from stored_selected
            where selection_id = ? and fold is null
        """
        chosen = dict(db.rows(query, selection_id))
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
    objective = described["objective"] and stored_protocol(described["objective"])
    if described["objective"] and objective is None:
        raise FslDuckError(
            "These features were selected with your own model, which a warehouse cannot run again. "
            "The held-out accuracy in selection_summary is their honest score."
        )
    request = SelectionRequest(
        described["method"], objective, described["max_features"], described["seed"]
    )
    choice = choose(table, request)
    relevance = np.zeros(len(table.names)) if choice.relevance is None else choice.relevance
    chosen = {column: relevance[column] for column in choice.columns}
    return table.take_columns(_most_relevant(chosen, described["top"]))


def _most_relevant(relevance: dict[int, float], top: int) -> list[int]:
    return sorted(sorted(relevance, key=lambda column: (-relevance[column], column))[:top])
