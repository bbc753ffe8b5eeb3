"""A fitted pipeline for new rows, made only of scikit-learn's and the standard library's parts."""

from collections.abc import Sequence
from contextlib import suppress
from itertools import groupby
from operator import itemgetter, methodcaller
from typing import Any

import numpy as np
import pandas as pd
from sklearn.compose import ColumnTransformer
from sklearn.ensemble import VotingClassifier
from sklearn.impute import SimpleImputer
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, StandardScaler

from fsl_duck.data.encoding import filler, switched_on
from fsl_duck.data.table import Table
from fsl_duck.errors import FslDuckError, unknown
from fsl_duck.scoring.building import make_learner
from fsl_duck.scoring.isolation import isolated
from fsl_duck.scoring.labels import own_labels
from fsl_duck.scoring.learner import Learner
from fsl_duck.scoring.models import is_cfs
from fsl_duck.scoring.preparation import Preparation, level_values
from fsl_duck.scoring.protocol import Protocol
from fsl_duck.scoring.weights import fit_with_weights
from fsl_duck.subsets.masks import mask_of


def fitted_pipeline(table: Table, protocol: Protocol, features: Sequence[str]) -> Pipeline:
    """Fit the protocol's model on all rows, with these features and the kept ones.

    The pipeline takes a frame that has their columns, in any order and among others. It fills
    missing cells, and gives an unseen level no level's weight. It predicts the user's own labels.
    Of a model that is averaged over runs, it holds the first. With no feature it is a constant.
    """
    if is_cfs(protocol.model):
        raise FslDuckError("cfs ranks subsets but predicts nothing. Name a model, such as nb.")
    learner = make_learner(table, protocol)
    chosen = table.take_columns(_columns(table, protocol, features))
    steps = _preparing_steps(chosen, learner)
    frame = chosen.feature_frame()
    with isolated():
        preparing = Pipeline(steps)
        if learner.weighted and learner.preparation.scale and chosen.is_numeric.any():
            assert table.weights is not None
            fit_with_weights(preparing, frame, None, table.weights)
        else:
            preparing.fit(frame)
        model = _fitted_model(chosen, learner, preparing.transform(frame))
    return Pipeline([*preparing.steps, ("model", model)])


def _columns(table: Table, protocol: Protocol, features: Sequence[str]) -> list[int]:
    layout = protocol.layout(table)
    for name in features:
        if name not in layout.features and name not in protocol.keep:
            raise unknown("feature", name, layout.features)
    bits = {layout.features.index(name) for name in features if name not in protocol.keep}
    return switched_on(layout.bits, mask_of(bits)).tolist()


def _fitted_model(table: Table, learner: Learner, x: Any) -> Any:
    model = learner.model(0)
    if table.classes is None:
        return learner.fit(model, x, table.y, table.weights, table.names)
    y = own_labels(table.classes)[table.y]
    weights = getattr(model, "class_weight", None)
    if np.array_equal(learner.labels[table.y], y) or (
        learner.on_matrix and not isinstance(weights, dict)
    ):
        return learner.fit(model, x, y, table.weights, table.names)
    # The model takes only positions for labels. A vote of one translates them.
    vote = VotingClassifier(
        [("model", model)], voting="soft" if hasattr(model, "predict_proba") else "hard"
    )
    return learner.fit(vote, x, y, table.weights, table.names)


def _preparing_steps(table: Table, learner: Learner) -> list[tuple[str, Any]]:
    preparation = learner.preparation
    steps = [("columns", FunctionTransformer(itemgetter(list(table.names))))]
    if not table.names:
        return steps
    levels = {name: each for name, each in zip(table.names, table.levels, strict=True) if each}
    values = {n: level_values(each, preparation.dtypes.get(n)) for n, each in levels.items()}
    types = {name: object if name in levels else float for name in table.names}
    steps.append(("types", _calling("astype", types)))
    if levels:
        spellings = {name: _spellings(levels[name], values[name]) for name in levels}
        # None and pd.NA become the NaN that imputers look for.
        steps += [("gaps", _calling("fillna", np.nan)), ("levels", _calling("replace", spellings))]
    encoder = _column_transformer(table, preparation, values)
    if learner.on_matrix or preparation.as_array:
        return [*steps, ("encode", encoder)]
    steps.append(("encode", encoder.set_output(transform="pandas")))
    dtypes = {
        name: preparation.dtypes.get(name, pd.CategoricalDtype(values[name]))
        for name in levels
        if name not in preparation.one_hot
    }
    return [*steps, ("categories", _calling("astype", dtypes))] if dtypes else steps


def _calling(method: str, argument: Any) -> FunctionTransformer:
    return FunctionTransformer(methodcaller(method, argument))


def _spellings(levels: tuple[str, ...], values: list[Any]) -> dict[Any, Any]:
    """Map each form that a level may have in a frame, such as "2" or 2.0, to its value."""
    spellings: dict[Any, Any] = {}
    for level, value in zip(levels, values, strict=True):
        with suppress(ValueError):
            spellings.setdefault(float(level), value)
        if level.casefold() in ("true", "false"):
            spellings.setdefault(level.casefold() == "true", value)
        if level != value:
            spellings[level] = value
    return {form: value for form, value in spellings.items() if form == form}


def _column_transformer(
    table: Table, preparation: Preparation, values: dict[str, list[Any]]
) -> ColumnTransformer:
    """Prepare the columns in their order: each run of like numbers together, nominal ones alone."""
    has_gaps = np.isnan(table.values).any(axis=0)

    def kind(column: int) -> tuple[bool, int | None]:
        # A model that met no gap in a column may be unable to take one.
        is_filled = table.names[column] in preparation.filled or not has_gaps[column]
        return is_filled, column if table.levels[column] else None

    transformers: list[tuple[str, Any, list[str]]] = []
    for (is_filled, nominal), run in groupby(range(len(table.names)), kind):
        names = [table.names[column] for column in run]
        steps: list[Any] = []
        if nominal is None:
            steps += [SimpleImputer(strategy="median", keep_empty_features=True)] * is_filled
            steps += [StandardScaler()] * preparation.scale
        else:
            known = values[names[0]]
            commonest = known[int(filler(table.values[:, nominal], table.levels[nominal]))]
            steps += [_calling("astype", object).set_params(feature_names_out="one-to-one")]
            steps += [SimpleImputer(strategy="constant", fill_value=commonest)] * is_filled
            if names[0] in preparation.one_hot:
                categories = [np.array(known, dtype=object)]
                steps.append(
                    OneHotEncoder(
                        categories=categories, handle_unknown="ignore", sparse_output=False
                    )
                )
        step = make_pipeline(*steps) if steps else "passthrough"
        transformers.append((f"part{len(transformers)}", step, names))
    return ColumnTransformer(transformers, verbose_feature_names_out=False)
