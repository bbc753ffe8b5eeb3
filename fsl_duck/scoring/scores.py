"""Which score a protocol asks for, checked against a table, and scikit-learn's scorer for it."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from fsl_duck.data.table import Table
from fsl_duck.errors import FslDuckError, unknown
from fsl_duck.scoring import format1
from fsl_duck.scoring.folds import Split
from fsl_duck.scoring.labels import class_position, usual_positive
from fsl_duck.scoring.protocol import Protocol

# Scores of one fit on all rows. They are negated, so that higher is better.
CRITERIA = ("aic", "bic")
_BY_CLASS = ("precision", "recall", "f1", "jaccard")
_RATIOS = ("positive_likelihood_ratio", "neg_negative_likelihood_ratio")
_BRIER = ("neg_brier_score", "d2_brier_score")
# Brier's score is the same for either class, so it is not among these.
ONE_SIDED = (*_BY_CLASS, *_RATIOS, "average_precision")
_FOR_MANY_CLASSES = {
    "roc_auc": "roc_auc_ovr or roc_auc_ovo",
    **{name: f"{name}_macro or {name}_weighted" for name in _BY_CLASS},
    **dict.fromkeys(_RATIOS, "balanced_accuracy"),
}
_CLASS_WORDS = ("accuracy", "auc", "log_loss", "brier", "matthews", "likelihood", *_BY_CLASS)


def scoring_of(table: Table, protocol: Protocol) -> Any:
    """Return the protocol's scorer or its name; by default accuracy, or R² for regression."""
    from sklearn.metrics import get_scorer_names

    scoring = protocol.scoring or ("r2" if table.classes is None else "accuracy")
    if callable(scoring):
        return scoring
    if scoring not in (names := [*get_scorer_names(), *CRITERIA]):
        raise unknown("scorer", str(scoring), names)
    n_classes = len(table.classes or ())
    if not n_classes and any(word in scoring for word in _CLASS_WORDS):
        raise FslDuckError(
            f"{scoring} scores classes, but the target is numbers. "
            "Use --scoring r2 or neg_mean_squared_error."
        )
    if n_classes > 2 and scoring in _FOR_MANY_CLASSES:
        raise FslDuckError(
            f"{scoring} is for two classes and there are {n_classes}. "
            f"Use --scoring {_FOR_MANY_CLASSES[scoring]}."
        )
    return scoring


def check_folds(table: Table, scoring: Any, splits: list[Split]) -> None:
    """Refuse folds on which an AUC is undefined, before any column gets the blame."""
    if not isinstance(scoring, str) or not scoring.startswith("roc_auc"):
        return
    for _, test in splits:
        if np.unique(table.y[test]).size < len(table.classes or ()):
            raise FslDuckError(
                f"{scoring} needs every class among each fold's test rows, and a fold lacks one. "
                "Use fewer --folds, or --scoring balanced_accuracy."
            )


def depends_on_positive(table: Table, scoring: Any) -> bool:
    return len(table.classes or ()) == 2 and scoring in ONE_SIDED


def positive_of(table: Table, protocol: Protocol) -> int | None:
    """Return the position of the positive class, if one is known. Stop if the score needs one."""
    classes = table.classes or ()
    if protocol.positive is not None:
        if len(classes) != 2:
            found = f"has {len(classes)}" if classes else "is numbers"
            raise FslDuckError(f"--positive is for two classes; the target {found}. Leave it out.")
        if (position := class_position(protocol.positive, classes)) is None:
            raise unknown("--positive class", str(protocol.positive), classes)
        return position
    if not depends_on_positive(table, protocol.scoring):
        return None if callable(protocol.scoring) else usual_positive(classes)
    if protocol.rules == 1:
        return format1.positive(classes, protocol.scoring)
    if (position := usual_positive(classes)) is None:
        raise FslDuckError(
            f"{protocol.scoring} depends on which class is positive, {classes[0]!r} or "
            f"{classes[1]!r}. Name it with --positive, or give a selector a scorer with pos_label."
        )
    return position


def sklearn_scorer(scoring: Any, positive: Any) -> Callable[..., float]:
    """Return scikit-learn's scorer. Of two classes, `positive` is one's label; otherwise None."""
    from sklearn import metrics

    if positive is None or scoring not in (*ONE_SIDED, *_BRIER):
        return metrics.get_scorer(scoring)
    make = partial(metrics.make_scorer, pos_label=positive)
    if scoring in _BY_CLASS:
        return make(getattr(metrics, f"{scoring}_score"))
    if scoring in _RATIOS:
        side = _RATIOS.index(scoring)
        return make(_likelihood_ratio, side=side, greater_is_better=side == 0)
    if scoring == "average_precision":
        ranks = ("decision_function", "predict_proba")
        return make(metrics.average_precision_score, response_method=ranks)
    if scoring == "d2_brier_score":
        return make(metrics.d2_brier_score, response_method="predict_proba")
    return make(metrics.brier_score_loss, response_method="predict_proba", greater_is_better=False)


def _likelihood_ratio(
    y_true: Any, y_pred: Any, side: int, pos_label: Any, sample_weight: Any = None
) -> float:
    from sklearn.metrics import class_likelihood_ratios

    true, predicted = (np.asarray(y) == pos_label for y in (y_true, y_pred))
    return class_likelihood_ratios(
        true, predicted, sample_weight=sample_weight, replace_undefined_by=1.0
    )[side]
