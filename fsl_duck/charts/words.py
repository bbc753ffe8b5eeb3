"""How models, scores, searches and numbers are named for a reader."""

import json

BASELINE = "all features"
# The classifier and the regressor that a short name stands for.
_MODELS = {
    "knn": ("k-nearest neighbors",) * 2,
    "svc": ("support vector classifier", "support vector regression"),
    "lr": ("logistic regression", "least squares"),
    "dt": ("decision tree",) * 2,
    "rf": ("random forest",) * 2,
    "nb": ("Gaussian naive Bayes",) * 2,
    "lda": ("linear discriminant analysis",) * 2,
    "ridge": ("ridge classifier", "ridge regression"),
    "gb": ("gradient boosting",) * 2,
    "cfs": ("correlation-based feature selection, a filter that fits no model",) * 2,
}
SEARCHES = {
    "sfs-forward": "forward selection",
    "sfs-backward": "backward selection",
    "ga": "the genetic algorithm",
    "ss": "Scatter Search",
    "pgss": "Scatter Search over predominant groups",
}
SAMPLED_MEASURES = {
    "n_local_optima": "Local optima",
    "neutrality": "Neutrality",
    "ruggedness": "Ruggedness",
}


def family(label: str) -> str:
    """Return the model that a label such as `knn-scaled` starts with."""
    return label.partition("-")[0]


def model_meaning(protocol: str, task: str | None) -> str:
    """Say what was fitted. A label is the user's to choose, so only the stored protocol tells."""
    try:
        record = dict(json.loads(protocol))
    except (ValueError, TypeError):
        return "of unknown kind: its stored protocol is damaged"
    estimator = record.get("estimator")
    if record.get("model") in _MODELS:
        meaning = _MODELS[record["model"]][task == "regression"]
    elif isinstance(estimator, dict):
        meaning = f"your own {str(estimator.get('class', 'estimator')).rpartition('.')[2]}"
    else:
        meaning = "scores made elsewhere"
    return meaning + (", on standardized features" if record.get("scale") else "")


def capital(text: str) -> str:
    return text[:1].upper() + text[1:]


def percent(share: float) -> str:
    """Never round a small chance to none, or a large one to all."""
    if 0 < share < 0.005:
        return "under 1%"
    return "over 99%" if 0.995 <= share < 1 else f"{share:.0%}"
