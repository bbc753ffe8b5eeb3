"""Giving row weights to an estimator, and to the estimators inside it."""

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

    is_router = type(_routing(model)).__name__ == "MetadataRouter"
    with sklearn.config_context(enable_metadata_routing=is_router):
        for part in parts(model) if is_router else ():
            _ask_for_weights(part)
        model.fit(x, y, sample_weight=weights)


def _ask_for_weights(part: Any) -> None:
    from sklearn.metrics import get_scorer

    if wants_weights(part) and hasattr(part, "set_fit_request"):
        part.set_fit_request(sample_weight=True)
    if hasattr(part, "set_score_request") and _request(part, "score") is None:
        part.set_score_request(sample_weight=True)
    if type(part).__name__.endswith("CV") and isinstance(getattr(part, "scoring", None), str):
        part.scoring = get_scorer(part.scoring).set_score_request(sample_weight=True)


def _routing(part: Any) -> Any:
    try:
        return part.get_metadata_routing()
    except (AttributeError, NotImplementedError):
        return None


def _request(part: Any, method: str) -> Any:
    """Return what `set_fit_request` or its like was told of the weights; None if nothing."""
    return getattr(getattr(_routing(part), method, None), "requests", {}).get("sample_weight")
