"""Selections on wide data: running them with their held-out scores, and storing them."""

import json
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from fsl_duck.data.table import Table
from fsl_duck.errors import FslDuckError
from fsl_duck.progress import announce_compiling, say
from fsl_duck.scoring.defaults import settle
from fsl_duck.scoring.description import digest_of
from fsl_duck.scoring.identity import environment, identify
from fsl_duck.scoring.models import is_cfs
from fsl_duck.scoring.protocol import Protocol
from fsl_duck.scoring.scorer import Scorer
from fsl_duck.scoring.scores import CRITERIA
from fsl_duck.selection.nested import OuterFold, outer_folds
from fsl_duck.selection.wide import Choice, SelectionRequest, choose
from fsl_duck.text import plural
from fsl_duck.warehouse.connection import has_content, reading, writing
from fsl_duck.warehouse.datasets import Dataset, check_name, store_dataset, store_splits
from fsl_duck.warehouse.wide import find_run, store_run


def find_stored(path: Path, owner: str, dataset: Dataset, digest: str) -> int | None:
    """Return the id of a selection or sample that is done, refusing a clash of names early."""
    if not has_content(path):
        return None
    with reading(path) as db:
        check_name(db, dataset)
        return find_run(db, owner, dataset.name, digest)


def protocols_for(
    table: Table, objective: Any, classifier: Any, settings: dict[str, Any]
) -> tuple[Protocol | None, Protocol, list[str]]:
    """Return what a search maximizes (None is CFS), what scores held-out rows, and the decisions.

    Held-out rows are scored by the objective's model, or for CFS by nb, unless another is named.
    """
    if objective is None:
        objective = "lr" if table.classes is None else "cfs"
    if is_cfs(objective):
        if table.classes is None:
            raise FslDuckError("CFS needs classes. Name a model with --objective, such as lr.")
        judge = Protocol("nb" if classifier is None else classifier, **settings)
        judge, decisions = settle(table, judge)
        if table.weights is not None:
            decisions.append(
                "CFS takes no weights: it chooses without them, and is judged with them."
            )
        return None, judge, decisions
    inner, decisions = settle(table, Protocol(objective, **settings))
    judge = inner if classifier is None else replace(inner, model=classifier, params={})
    # An information criterion chooses, but cannot score rows that were held out.
    judge, more = settle(
        table, replace(judge, scoring=None) if inner.scoring in CRITERIA else judge
    )
    return inner, judge, list(dict.fromkeys(decisions + more))


def stored_selection(
    path: Path, dataset: Dataset, request: SelectionRequest, outer: Protocol
) -> int | None:
    """Return the id that `select` gave this request, if it has run."""
    row = _describe(dataset, request, Scorer(dataset.table, outer))
    return find_stored(path, "selections", dataset, row["digest"])


def select(
    path: Path,
    dataset: Dataset,
    request: SelectionRequest,
    outer: Protocol,
    decisions: Sequence[str] = (),
) -> int:
    """Run a selection with its held-out evaluation, unless it is stored. Return its id."""
    table, model = dataset.table, request.objective
    if dataset.selected_by:
        raise FslDuckError(
            f"The columns of {dataset.name!r} were picked on all its rows, so no row is held out. "
            f"Select from {dataset.selected_from!r}."
        )
    judge = Scorer(table, outer)
    row = _describe(dataset, request, judge)
    row["decisions"] = list(decisions)
    for line in decisions:
        say(line)
    if (found := find_stored(path, "selections", dataset, row["digest"])) is not None:
        return found
    say(f"{dataset.name}: {request.method} on {plural(len(table.names), 'feature')}.")
    with announce_compiling("the selection's kernels"):
        if model is not None and (reason := Scorer(table, model).slow_reason):
            say(f"{row['objective']} is scored by scikit-learn, without an engine. {reason}")
        choice = choose(table, request)
        if model is not None and choice.n_candidates < len(table.names):
            say(
                f"A filter left {choice.n_candidates:,} of the {len(table.names):,} features for "
                "the model to try. --shortlist or --budget lets it try more."
            )
        within = replace(request, objective=model and model.inner())
        splits = judge.splits if judge.holds_rows_out else []
        folds = outer_folds(table, splits, lambda rows: choose(rows, within))
        tables = _tables(table, choice, folds, outer)
    with writing(path) as db:
        store_dataset(db, dataset)
        store_splits(db, dataset.name, row["folds_digest"], judge.splits)
        return store_run(db, "selections", row, tables)


def _describe(dataset: Dataset, request: SelectionRequest, judge: Scorer) -> dict[str, Any]:
    """Return the request's row of `selections`."""
    judged = identify(judge)
    objective = request.objective and identify(Scorer(dataset.table, request.objective))
    described = {
        "method": request.method,
        "max_features": request.max_features,
        "seed": request.seed,
    }
    limits = {"shortlist": request.n_affordable, "budget": request.budget} if objective else {}
    return described | {
        "dataset": dataset.name,
        "objective": objective.label if objective else "cfs",
        "classifier": judged.label,
        "scoring": judged.scoring,
        "positive": judge.positive,
        "digest": digest_of(
            judged.digest, described | limits | {"objective": objective and objective.digest}
        ),
        "request": json.dumps(described | limits | {"objective": objective and objective.protocol}),
        "protocol": judged.protocol,
        "folds_digest": judged.folds_digest,
        "environment": environment(),
    }


def _held_out(fold: OuterFold[Choice], outer: Protocol) -> dict[str, float]:
    """Return a fold's held-out columns of `stored_selection_folds`."""
    chosen, everything = fold.choice.columns, range(len(fold.table.names))
    scores = {
        "score": fold.score(outer, chosen),
        "all_features_score": fold.score(outer, everything),
    }
    # A user's scorer may ask for more than a constant prediction has.
    with suppress(FslDuckError):
        scores["baseline_score"] = fold.score(outer, [])
    if fold.table.classes is not None:
        same = outer.scoring in (None, "accuracy")
        scores |= {
            "accuracy": scores["score"] if same else fold.score(outer, chosen, "accuracy"),
            "baseline_accuracy": scores["all_features_score"]
            if same
            else fold.score(outer, everything, "accuracy"),
            "balanced_accuracy": fold.score(outer, chosen, "balanced_accuracy"),
        }
    return scores


def _tables(
    table: Table, whole: Choice, folds: list[OuterFold[Choice]], outer: Protocol
) -> dict[str, pd.DataFrame]:
    choices = {None: whole} | {number: fold.choice for number, fold in enumerate(folds)}
    scores = [{}, *(_held_out(fold, outer) for fold in folds)]

    def relevance(choice: Choice, column: int) -> float | None:
        return None if choice.relevance is None else choice.relevance[column]

    def frame(rows: list[Any], columns: str) -> pd.DataFrame:
        return pd.DataFrame(rows, columns=columns.split())

    names = table.names
    return {
        "stored_selection_folds": pd.DataFrame(
            {
                "fold": fold,
                "n_candidates": choice.n_candidates,
                "n_selected": len(choice.columns),
                "merit": choice.merit,
                "evaluations": choice.evaluations,
                **held_out,
            }
            for (fold, choice), held_out in zip(choices.items(), scores, strict=True)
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
