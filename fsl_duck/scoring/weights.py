"""Giving row weights to an estimator, and to the estimators inside it."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from fsl_duck.scoring.models import parts


def takes_weights(estimator: Any) -> bool:
    """Say whether the model that predicts can be fitted with weights; a scaler alone cannot."""
    return any(
        wants_weights(part) and (hasattr(part, "predict") or _request(part, "fit"))
        for part in parts(estimator)
    )


def wants_weights(part: Any) -> bool:
    """Say whether `fit` has a `sample_weight` that the user has not turned off."""
    from sklearn.utils.validation import has_fit_parameter

    return has_fit_parameter(part, "sample_weight") and _request(part, "fit") is not False


def fit_with_weights(model: Any, x: Any, y: Any, weights: np.ndarray) -> None:
    """Fit as metadata routing does when every part that can take the weights asks for them."""
    import sklearn

    keywords = list(_keywords(model))
    is_routed = sum(map(wants_weights, parts(model))) > len(keywords) and _can_route(model)
    with sklearn.config_context(enable_metadata_routing=is_routed):
        for part in parts(model) if is_routed else ():
            _ask_for_weights(part)
        # Keywords do the same where they reach every part, and some estimators take nothing else.
        names = ["sample_weight"] if is_routed or not keywords else keywords
        model.fit(x, y, **dict.fromkeys(names, weights))


def _keywords(model: Any) -> Iterator[str]:
    """Yield the keywords by which a model, or the steps of a pipeline, take weights."""
    if hasattr(model, "steps"):
        yield from (f"{name}__{key}" for name, step in model.steps for key in _keywords(step))
    elif wants_weights(model):
        yield "sample_weight"


def _can_route(model: Any) -> bool:
    try:
        return type(model.get_metadata_routing()).__name__ == "MetadataRouter"
    except (AttributeError, NotImplementedError, RecursionError):
        # AdaBoost has no routing, and RidgeCV's calls itself without end.
        return False


def _ask_for_weights(part: Any) -> None:
    from sklearn.metrics import get_scorer

    if wants_weights(part) and hasattr(part, "set_fit_request"):
        part.set_fit_request(sample_weight=True)
    if hasattr(part, "set_score_request") and _request(part, "score") is None:
        part.set_score_request(sample_weight=True)
    if type(part).__name__.endswith("CV") and isinstance(getattr(part, "scoring", None), str):
        part.scoring = get_scorer(part.scoring).set_score_request(sample_weight=True)


def _request(part: Any, method: str) -> Any:
    """Return what `set_fit_request` or its like was told of the weights; None if nothing."""
    told = getattr(getattr(part, "_metadata_request", None), method, None)
    return getattr(told, "requests", {}).get("sample_weight")
