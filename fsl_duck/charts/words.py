"""How models, scores, searches and numbers are named for a reader."""

import json
from typing import Any

import pandas as pd

DASH = "\N{EN DASH}"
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
_SCORE_WORDS = {
    "neg": "negated",
    "r2": "R²",
    "f1": "F1",
    "d2": "D²",
    "roc": "ROC",
    "auc": "AUC",
    "cfs": "CFS",
    "ovr": "(one against the rest)",
    "ovo": "(one against one)",
    "brier": "Brier",
    "matthews": "Matthews",
    "corrcoef": "correlation",
    "aic": "negated AIC",
    "bic": "negated BIC",
    "custom": "custom score",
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
    record = json.loads(protocol)
    estimator = record.get("estimator")
    if record.get("model") in _MODELS:
        meaning = _MODELS[record["model"]][task == "regression"]
    elif isinstance(estimator, dict):
        meaning = f"your own {str(estimator.get('class', 'estimator')).rpartition('.')[2]}"
    else:
        meaning = "scores made elsewhere"
    return meaning + (", on standardized features" if record.get("scale") else "")


def score_name(scoring: str) -> str:
    return " ".join(_SCORE_WORDS.get(word, word) for word in scoring.split("_"))


def capital(text: str) -> str:
    return text[:1].upper() + text[1:]


def number(value: Any, decimals: int = 3) -> str:
    """Write a score or a measure of any magnitude, with a dash for one that is missing."""
    if pd.isna(value):
        return DASH
    if 1e-12 < abs(value) < 10 ** (1 - decimals) / 10 or abs(value) >= 1e9:
        return f"{value:.3g}"
    return f"{value:z,.{decimals if abs(value) < 100 else int(abs(value) < 1e5)}f}"


def percent(share: float) -> str:
    """Never round a small chance to none, or a large one to all."""
    if 0 < share < 0.005:
        return "under 1%"
    return "over 99%" if 0.995 <= share < 1 else f"{share:.0%}"
