"""Finding by trial fits the least preparation that a user's estimator needs."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from fsl_duck.data.encoding import ALWAYS
from fsl_duck.data.table import Levels, Table
from fsl_duck.errors import FslDuckError
from fsl_duck.scoring import pipelines
from fsl_duck.scoring.fitting import Fitter
from fsl_duck.scoring.isolation import isolated
from fsl_duck.scoring.learner import Learner
from fsl_duck.scoring.preparation import Preparation, holds_numbers, incomplete_names, nominal_names

_ROWS, _ROWS_A_CLASS = 300, 20
# A wider table is tried on this many plain columns, and as many of each other kind.
_COLUMNS = 100


class _Trial(NamedTuple):
    """The rows and columns to fit on, and whether the user's scorer has to work on them too."""

    table: Table
    scored: bool


def tried(table: Table, raw: Learner, kept: np.ndarray) -> Learner:
    """Return the learner with the first preparation that its estimator can fit and predict with.

    `raw` prepares nothing. `kept` marks the columns that every subset has.
    """
    failures: list[Exception] = []
    with isolated():
        for trial in _trials(table, raw, kept):
            if learner := _least_prepared(table, trial, raw, failures):
                return learner
    reason = f"{type(failures[0]).__name__}: {failures[0]}".strip().rstrip(".")
    last = f"{type(failures[-1]).__name__}: {failures[-1]}".strip().rstrip(".")
    also = "" if last == reason else f" On an array of filled numbers: {last}."
    raise FslDuckError(
        f"{type(raw.estimator).__name__} could not be fitted to this table: {reason}.{also} "
        "Check that it runs in cross_val_score."
    ) from failures[0]


def _trials(table: Table, raw: Learner, kept: np.ndarray) -> Iterator[_Trial]:
    """Yield the most telling trial first, and then ones that fewer things can go wrong in."""
    many, few = (_some_columns(table, kept, count) for count in (_COLUMNS, 2))
    if pipelines.picks_columns(raw.estimator):
        many = table
    sample = _some_rows(many)
    # Levels that read as numbers would pass for numbers with a model that takes no categories.
    masked = replace(sample, levels=tuple(_masked(sample, raw)))
    scored = callable(raw.scoring)
    yield _Trial(masked, scored)
    if scored or masked.levels != sample.levels:
        yield _Trial(sample, False)
    if sample.n_rows < table.n_rows:
        yield _Trial(many, False)
    if few.names != many.names:
        yield _Trial(_some_rows(few), False)


def _least_prepared(
    table: Table, trial: _Trial, raw: Learner, failures: list[Exception]
) -> Learner | None:
    def first_working(whole: Table, part: Table) -> Learner | None:
        learners = _candidates(whole, raw)
        return next((x for x in learners if _works(trial._replace(table=part), x, failures)), None)

    learner = first_working(table, trial.table)
    is_prepared = learner is None or learner.preparation.filled or learner.preparation.one_hot
    awkward = nominal_names(table) | incomplete_names(table)
    if not (is_prepared and awkward and pipelines.picks_columns(raw.estimator)):
        return learner
    # It may look after some columns and not others, so each is tried beside the plain ones.
    found = []
    for name in sorted(awkward.intersection(trial.table.names)):
        columns = [i for i, n in enumerate(trial.table.names) if n == name or n not in awkward]
        part = trial.table.take_columns(columns)
        if (each := first_working(part, part)) is None:
            return learner
        found.append(each)
    preparation = replace(
        raw.preparation,
        filled=frozenset().union(*(each.preparation.filled for each in found)),
        one_hot=frozenset().union(*(each.preparation.one_hot for each in found)),
    )
    joined = replace(found[0], preparation=preparation)
    return joined if _works(trial, joined, failures) else learner


def _candidates(table: Table, raw: Learner) -> Iterator[Learner]:
    """Yield learners from the least prepared to the most, with the user's labels first."""
    positions = np.arange(raw.labels.size)
    are_positions = raw.labels.dtype.kind == "i" and (raw.labels == positions).all()
    for preparation in _preparations(table, raw.preparation):
        yield replace(raw, preparation=preparation)
        if not are_positions and positions.size:
            yield replace(raw, preparation=preparation, labels=positions)


def _preparations(table: Table, raw: Preparation) -> Iterator[Preparation]:
    nominal, incomplete = nominal_names(table), incomplete_names(table)
    fills = dict.fromkeys([frozenset(), incomplete - nominal, incomplete & nominal, incomplete])
    text = frozenset(name for name in nominal if not holds_numbers(raw.dtypes.get(name)))
    others = {name: dtype for name, dtype in raw.dtypes.items() if name not in text}
    plain = {name: dtype for name, dtype in raw.dtypes.items() if name in nominal}
    as_text = others | dict.fromkeys(text, np.dtype(object))
    forms = [raw]
    for dtypes in () if raw.as_array else (others, as_text, plain):
        if all(dtypes != form.dtypes for form in forms):
            forms.append(replace(raw, dtypes=dtypes))
    # The user's own steps must not be bypassed: other types come first, and one-hot coding last.
    preparations = [replace(form, filled=filled) for filled in fills for form in forms]
    for names in filter(None, dict.fromkeys([text, nominal])):
        preparations += [replace(raw, one_hot=names, filled=filled) for filled in fills]
    for preparation in preparations:
        yield preparation
        if not preparation.as_array and text <= preparation.one_hot:
            yield replace(preparation, as_array=True)


def _works(trial: _Trial, learner: Learner, failures: list[Exception]) -> bool:
    rows = np.arange(trial.table.n_rows)
    bits = np.full(len(trial.table.names), ALWAYS)
    # Zeros would hide a missing level from a model that cannot take missing cells.
    fitter = Fitter(trial.table, learner, (rows, rows), bits, missing_level=np.nan)
    try:
        model, x_test = fitter.fit(0, 0)
        if trial.scored:
            fitter.score(model, x_test)
        elif hasattr(model, "predict"):
            model.predict(x_test)
    except Exception as error:
        failures.append(error)
        return False
    return True


def _some_rows(table: Table) -> Table:
    """Return rows from all over the table, with every class and a gap of each column among them."""
    rows = [spread(np.arange(table.n_rows), _ROWS), np.isnan(table.values).argmax(axis=0)]
    for label in range(len(table.classes or ())):
        rows.append(spread(np.flatnonzero(table.y == label), _ROWS_A_CLASS))
    return table.take_rows(np.unique(np.concatenate(rows)))


def spread(items: np.ndarray, count: int) -> np.ndarray:
    """Return at most `count` items, evenly spaced."""
    return items[np.linspace(0, items.size - 1, min(count, items.size)).round().astype(int)]


def _some_columns(table: Table, kept: np.ndarray, count: int) -> Table:
    kinds = pd.Series(2 * table.is_numeric + np.isnan(table.values).any(axis=0))
    is_early = kinds.groupby(kinds).cumcount().to_numpy() < count
    return table.take_columns(np.flatnonzero(is_early | kept).tolist())


def _masked(table: Table, raw: Learner) -> Iterator[Levels]:
    for name, levels in zip(table.names, table.levels, strict=True):
        is_untyped = levels is not None and name not in raw.preparation.dtypes
        if is_untyped and pd.to_numeric(pd.Series(levels), errors="coerce").notna().all():
            yield tuple(f"level {level}" for level in levels or ())
        else:
            yield levels
