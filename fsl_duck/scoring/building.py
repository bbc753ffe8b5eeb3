"""From a protocol and a table to a `Learner`."""

from dataclasses import replace
from typing import Any

import numpy as np

from fsl_duck.data.encoding import ALWAYS
from fsl_duck.data.table import Table
from fsl_duck.errors import FslDuckError
from fsl_duck.scoring import format1, models
from fsl_duck.scoring.description import is_plain
from fsl_duck.scoring.labels import class_position, fitted_labels
from fsl_duck.scoring.learner import Learner
from fsl_duck.scoring.pipelines import picks_columns
from fsl_duck.scoring.preparation import (
    Preparation,
    incomplete_names,
    nominal_names,
    usable_dtypes,
)
from fsl_duck.scoring.protocol import Protocol
from fsl_duck.scoring.scores import CRITERIA, positive_of, scoring_of
from fsl_duck.scoring.trial import tried
from fsl_duck.scoring.weights import takes_weights

# The most columns that scikit-learn's kNN searches with a tree. Past it, integers tie otherwise.
KD_TREE_COLUMNS = 15


def make_learner(table: Table, protocol: Protocol) -> Learner:
    """Check a protocol's model and score against a table, and decide what the model is given."""
    scoring = scoring_of(table, protocol)
    estimator = _estimator(table, protocol)
    is_ours = models.is_built_in(protocol.model)
    runs = protocol.runs or (models.DEFAULT_RUNS.get(protocol.model, 1) if is_ours else 1)
    weighted = table.weights is not None and takes_weights(estimator)
    learner = Learner(
        estimator,
        Preparation(
            filled=incomplete_names(table),
            one_hot=nominal_names(table),
            scale=protocol.scale,
            scales_with_weights=weighted,
            scales_by_row=protocol.rules == 1,
        ),
        labels=fitted_labels(table.classes or ()),
        scoring=scoring,
        positive=positive_of(table, protocol),
        seeds=np.arange(runs if models.open_seeds(estimator) and scoring not in CRITERIA else 1),
        weighted=weighted,
        on_matrix=True,
        column_names=table.names,
    )
    if protocol.rules == 1:
        return learner_of_format1(table, learner, is_ours)
    return _with_quick_labels(learner, table) if is_ours else _for_own(table, protocol, learner)


def learner_of_format1(table: Table, learner: Learner, is_ours: bool) -> Learner:
    """Return a learner with the input that format 1 gave it."""
    estimator, scoring = learner.estimator, learner.scoring
    on_matrix = is_ours or not format1.sees_frame(estimator, table)
    is_filled = is_ours or not format1.sees_missing(estimator)
    preparation = Preparation(
        filled=incomplete_names(table) if is_filled else frozenset(),
        one_hot=nominal_names(table) if on_matrix else frozenset(),
        scale=learner.preparation.scale,
        scales_with_weights=learner.weighted,
        scales_by_row=True,
    )
    labels = format1.labels(table.classes or (), estimator, scoring)
    return replace(learner, preparation=preparation, labels=labels, on_matrix=on_matrix)


def _estimator(table: Table, protocol: Protocol) -> Any:
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler

    regression = table.classes is None
    is_lr = isinstance(protocol.model, str) and protocol.model == "lr"
    params = dict(protocol.params)
    if protocol.scoring in CRITERIA:
        if not is_lr or params:
            raise FslDuckError(
                f"{protocol.scoring} is defined for linear and logistic regression without a "
                "penalty. Use --model lr and no --param, or another --scoring."
            )
        if not regression:
            params = {"C": np.inf, "solver": "newton-cholesky", "tol": 1e-10}
    if isinstance(weights := params.get("class_weight"), dict) and table.classes:
        params["class_weight"] = _by_label(weights, table.classes)
    estimator = models.make_estimator(protocol.model, params, regression)
    if is_lr and regression and protocol.rules > 1:
        # LinearRegression drops small singular values, so a column in large units hides the rest.
        return make_pipeline(StandardScaler(with_mean=estimator.fit_intercept), estimator)
    return estimator


def _by_label(weights: dict[Any, float], classes: tuple[str, ...]) -> dict[Any, float]:
    """Spell the keys of `class_weight` as the model's labels, where all of them name classes."""
    positions = [class_position(key, classes) for key in weights]
    labels = fitted_labels(classes).tolist()
    keys = [labels[position] for position in positions if position is not None]
    return dict(zip(keys, weights.values(), strict=True)) if len(keys) == len(weights) else weights


def _with_quick_labels(learner: Learner, table: Table) -> Learner:
    """Give a plain model the classes' positions, which sort faster than text, if none is named."""
    weights = getattr(learner.estimator, "class_weight", None)
    is_named = isinstance(weights, dict) and set(weights) <= set(learner.labels.tolist())
    if is_named or callable(learner.scoring) or learner.labels.dtype.kind == "i":
        return learner
    return replace(learner, labels=np.arange(len(table.classes or ())))


def _for_own(table: Table, protocol: Protocol, prepared: Learner) -> Learner:
    estimator = prepared.estimator
    raw = replace(
        prepared.preparation,
        filled=frozenset(),
        one_hot=frozenset(),
        dtypes=usable_dtypes(table, protocol.dtypes),
        # A subset would shift the positions that it lists; a frame lets them become names.
        as_array=protocol.arrays and not picks_columns(estimator),
    )
    learner = replace(prepared, preparation=raw, on_matrix=False)
    is_known = (
        models.is_built_in_kind(estimator)
        and is_plain(estimator)
        and not callable(learner.scoring)
        and not models.names_categories(estimator)
    )
    if is_known:
        learner = _with_quick_labels(learner, table)
    if not is_known or prepared.preparation.filled or prepared.preparation.one_hot:
        learner = tried(table, learner, protocol.layout(table).bits == ALWAYS)
    is_same = learner.preparation.is_all_numbers(table) and not (
        computes_in_float32(learner) or has_wide_integer_knn(learner)
    )
    return replace(learner, on_matrix=is_known and is_same)


def computes_in_float32(learner: Learner) -> bool:
    """Say whether single-precision columns change a fit. A tree rounds to them anyway."""
    dtypes = () if learner.preparation.scale else learner.preparation.dtypes.values()
    is_tree = hasattr(learner.estimator, "min_samples_leaf")
    return not is_tree and any(dtype.kind == "f" and dtype.itemsize < 8 for dtype in dtypes)


def has_wide_integer_knn(learner: Learner) -> bool:
    """Say whether kNN may get so many columns, all integers, that it takes another routine."""
    dtypes = () if learner.preparation.scale else learner.preparation.dtypes.values()
    kinds = " ".join(type(part).__name__ for part in models.parts(learner.estimator))
    n_integers = sum(dtype.kind in "iub" for dtype in dtypes)
    return n_integers > KD_TREE_COLUMNS and "KNeighbors" in kinds and "Scaler" not in kinds
