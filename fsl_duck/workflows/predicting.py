"""Fitting the recommended model on a dataset's stored rows, and predicting new ones."""

import json
import shlex
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd
from sklearn.pipeline import Pipeline

from fsl_duck.data.frames import as_pandas, is_frame
from fsl_duck.data.new_rows import read_new_rows
from fsl_duck.data.options import ReadOptions
from fsl_duck.data.table import Table
from fsl_duck.errors import FslDuckError, unknown
from fsl_duck.progress import say
from fsl_duck.scoring.isolation import isolated
from fsl_duck.scoring.models import model_name
from fsl_duck.scoring.protocol import Protocol
from fsl_duck.scoring.record import stored_protocol
from fsl_duck.scoring.refit import fitted_pipeline
from fsl_duck.scoring.scorer import Scorer
from fsl_duck.selection.costs import Budget
from fsl_duck.text import plural
from fsl_duck.warehouse.connection import Connection, reading
from fsl_duck.warehouse.datasets import Dataset, read_dataset, read_splits
from fsl_duck.warehouse.landscapes import Landscape, select_landscapes
from fsl_duck.warehouse.recommendations import read_recommendations
from fsl_duck.workflows.jobs import Job
from fsl_duck.workflows.recommending import (
    Wishes,
    feature_names,
    recommend,
    stored_entries,
    stored_pick,
)


class Fitted(NamedTuple):
    """A pipeline, and the columns of the stored table that it reads."""

    pipeline: Pipeline
    table: Table


def fit(
    path: Path, name: str, model: Any, features: Sequence[str] | None, settings: Mapping[str, Any]
) -> Fitted:
    """Fit what is recommended, or the model and features that are given in its place.

    `settings` are fields of a `Protocol`. Their `scoring` tells recommendations apart.
    """
    with reading(path) as db:
        dataset = read_dataset(db, name)
        landscape, protocol = None, None
        if model is not None:
            landscape, protocol = _given(db, dataset, model, settings)
    bundles: dict[str, Sequence[str]] = {}
    if protocol is None or features is None:
        row, advised = _recommendation(path, name, settings.get("scoring"))
        if protocol is None:
            landscape, protocol = advised, _rebuilt(advised, _changes(settings))
        if features is None:
            features = _features(path, row, advised, landscape)
        bundles = json.loads(advised.protocol).get("bundles") or {}
    table, bundles = dataset.table, bundles | dict(protocol.bundles)
    known = {*table.names, *bundles}
    features = [
        p
        for each in features
        for p in ([each] if each in known else map(str.strip, each.split(",")))
    ]
    used = list(dict.fromkeys(features))
    columns = {table.position(column) for each in used for column in bundles.get(each, [each])}
    chosen = table.take_columns(sorted(columns))
    pipeline = fitted_pipeline(table, replace(protocol, keep=(), bundles={}), chosen.names)
    label = landscape.model if landscape else model_name(protocol.model)
    what = f"{label} with {', '.join(used)}" if used else "a constant, since no feature is chosen,"
    say(f"Fitted {what} on {plural(table.n_rows, 'row')} of {name}.")
    return Fitted(pipeline, chosen)


def _recommendation(path: Path, name: str, scoring: Any) -> tuple[dict[str, Any], Landscape]:
    """Return the latest recommendation and its landscape. If there is none, make one."""

    def is_wanted(of: str) -> bool:
        return of == scoring if isinstance(scoring, str) else of not in ("cfs_merit", "score")

    with reading(path) as db:
        finished = [each for each in select_landscapes(db, [name]) if each.finished]
        if not finished:
            raise FslDuckError(
                f"{name} has no finished landscape to recommend from. Give both --model and "
                f"--features, or first run: {shlex.join(['fsl-duck', 'run', name])}"
            )
        rows = [row for row in read_recommendations(db, name) if is_wanted(row["scoring"])]
        if isinstance(scoring, str) and not any(each.scoring == scoring for each in finished):
            raise unknown("score", scoring, dict.fromkeys(each.scoring for each in finished))
        wanted = [each for each in finished if is_wanted(each.scoring)]
        if not rows and not wanted:
            # A filter or imported scores can still name the features for a model that is given.
            rows, wanted = read_recommendations(db, name), finished
        latest = [each for each in wanted if each.scoring == wanted[-1].scoring]
        entries = [] if rows else stored_entries(db, latest)
    if entries:
        recommend(path, entries, Wishes())
        return _recommendation(path, name, latest[0].scoring)
    if len(rows) > 1:
        say(f"This follows the recommendation for {rows[0]['scoring']}; --scoring names another.")
    return rows[0], next(each for each in finished if each.landscape_id == rows[0]["landscape_id"])


def _features(
    path: Path, row: Mapping[str, Any], advised: Landscape, landscape: Landscape | None
) -> list[str]:
    """Return the recommended features or, for another stored model, those that suit it."""
    if landscape is None or landscape == advised or not landscape.finished:
        return list(row["features"])
    if row["max_cost"] is not None:
        say(f"The features are those advised for {advised.model}, which keep to --max-cost.")
        return list(row["features"])
    with reading(path) as db:
        return feature_names(landscape, stored_pick(db, landscape, Budget()).mask)


def _given(
    db: Connection, dataset: Dataset, model: Any, settings: Mapping[str, Any]
) -> tuple[Landscape | None, Protocol]:
    """Return the protocol of a model that the user gave, and its landscape if one is stored."""
    stored = select_landscapes(db, [dataset.name])
    changes = _changes(settings)
    for landscape in stored:
        if isinstance(model, str) and landscape.model == model and not changes:
            return landscape, _rebuilt(landscape, {})
    for landscape in reversed(stored):
        if (protocol := _as_stored(db, dataset, landscape, model, settings)) is not None:
            return landscape, protocol
    return None, Protocol(model, **changes)


def _changes(settings: Mapping[str, Any]) -> dict[str, Any]:
    """The score has no part in a fit."""
    return {name: value for name, value in settings.items() if name != "scoring"}


def _rebuilt(landscape: Landscape, changes: Mapping[str, Any]) -> Protocol:
    record = json.loads(landscape.protocol)
    if not isinstance(record.get("scoring"), str):
        record |= {"scoring": "", "positive": None}
    if (protocol := stored_protocol(json.dumps(record), [], **changes)) is None:
        raise FslDuckError(
            f"{landscape.title} was not made by a built-in model, and a warehouse never names code "
            "to run. Give the model again, with --model or model=."
        )
    return protocol


def _as_stored(
    db: Connection, dataset: Dataset, landscape: Landscape, model: Any, settings: Mapping[str, Any]
) -> Protocol | None:
    """Return the landscape's protocol with this model in it, if that is what made it."""
    record = json.loads(landscape.protocol)
    is_name = isinstance(model, str) and ":" not in model
    if "folds" not in record or (is_name and record["model"] != model):
        return None
    scoring = settings.get("scoring") or record["scoring"] or ""
    blank = {"model": "knn", "params": {}, "plain_params": True, "class_weights": None}
    text = json.dumps(record | blank | {"scoring": ""})
    splits = read_splits(db, dataset.name, landscape.folds_digest)
    protocol = stored_protocol(text, splits, **{**settings, "model": model, "scoring": scoring})
    try:
        job = protocol and Job.of(dataset, Scorer(dataset.table, protocol), landscape.space)
    except FslDuckError:
        return None
    return protocol if job and job.identity.digest == landscape.digest else None


def predict(fitted: Fitted, new: Any, options: ReadOptions) -> pd.DataFrame:
    """Return the new rows with `prediction` and, if the model has any, each class's probability."""
    pipeline, table = fitted
    rows = read_new_rows(new, dict(zip(table.names, table.levels, strict=True)), options)
    for note in rows.notes:
        say(note)
    features = rows.features.astype(dict.fromkeys(rows.features.select_dtypes("category"), object))
    try:
        with isolated():
            added = {"prediction": pipeline.predict(features)}
            if table.classes is not None and hasattr(pipeline, "predict_proba"):
                shares = pipeline.predict_proba(features)
                added |= {f"probability_{c}": shares[:, i] for i, c in enumerate(pipeline.classes_)}
    except Exception as error:
        raise FslDuckError(
            f"The model failed on the new rows: {type(error).__name__}: {error}".rstrip(". ")
            + ". Check that their cells are like those of the stored rows."
        ) from error
    kept = as_pandas(new) if is_frame(new) else rows.text
    suffixes = ("", *(f"_{number}" for number in range(2, len(kept.columns) + 3)))
    suffix = next(each for each in suffixes if not any(name + each in kept for name in added))
    if suffix:
        say(f"The new rows have predictions already, so these are in prediction{suffix}.")
    return kept.assign(**{name + suffix: column for name, column in added.items()})
