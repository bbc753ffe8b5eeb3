"""A row of the view `recommendations` in plain sentences, for the terminal and the report."""

import shlex
from collections.abc import Iterator, Mapping
from typing import Any

import pandas as pd

from fsl_duck.text import plural

Row = Mapping[Any, Any]
_SCORE_NAMES = {"r2": "R²", "roc_auc": "ROC AUC", "aic": "negated AIC", "bic": "negated BIC"}


def recommendation_sentences(row: Row) -> list[str]:
    """Return paragraphs of plain text. The first says what to use, the second what to expect."""
    known = {name: None if _is_null(cell) else cell for name, cell in row.items()}
    parts = (_advice, _expectation, _alternatives, _basis)
    return [text for part in parts if (text := " ".join(part(known)))]


def _is_null(cell: Any) -> bool:
    return pd.api.types.is_scalar(cell) and pd.isna(cell)


def _score_name(row: Row) -> str:
    return _SCORE_NAMES.get(row["scoring"], row["scoring"].replace("_", " "))


def _figure(score: float) -> str:
    if abs(score) >= 1000:
        return f"{score:,.1f}"
    return f"{score:#.4g}" if abs(score) >= 1 + 1e-9 else f"{score:.3f}"


def _figures(row: Row, *names: str) -> list[str]:
    """Give three decimals, unless the scores are in so small a unit that these would hide them."""
    scores = (row[name] or 0 for name in ("expected_score", "baseline_score", "fitness"))
    is_tiny = row["scoring"].startswith("neg_") and max(map(abs, scores)) < 0.1
    return [f"{row[name]:#.3g}" if is_tiny else _figure(row[name]) for name in names]


def _advice(row: Row) -> Iterator[str]:
    features, n_candidates = list(row["features"]), row["n_candidates"]
    if not features:
        yield "No feature is advised: choosing them did not clearly beat a constant prediction."
        return
    share = "all" if len(features) == n_candidates > 1 else f"{len(features)} of"
    which = f"{share} {plural(n_candidates, 'feature')}: {', '.join(features)}."
    yield f"Use {which}" if row["scoring"] == "cfs_merit" else f"Use {row['model']} with {which}"
    if row["cost"] is not None:
        limit = "" if row["max_cost"] is None else f" of the {row['max_cost']:,.10g} allowed"
        yield f"That costs {row['cost']:,.10g}{limit}."


def _expectation(row: Row) -> Iterator[str]:
    if row["expected_score"] is None:
        (fitness,) = _figures(row, "fitness")
        yield f"Its {_score_name(row)} is {fitness}, the best of many."
        yield "That is no estimate of a score on new rows."
    else:
        (expected,) = _figures(row, "expected_score")
        interval = ""
        if row["low"] is not None:
            interval = " (95% interval {} to {})".format(*_figures(row, "low", "high"))
        of = "" if len(row["features"]) else " of the constant"
        yield f"On new rows, expect{of} {_score_name(row)} {expected}{interval}."
    others = {"baseline_score": "a constant scores", "all_features_score": "all features score"}
    if not len(row["features"]):
        others = {"choice_score": "the chosen features scored", **others}
        del others["baseline_score"]
    shown = [
        f"{words} {_figures(row, name)[0]}"
        for name, words in others.items()
        if row[name] is not None
    ]
    if shown:
        yield f"For comparison, {' and '.join(shown)}."
    if row["positive"] is not None:
        yield f"The positive class is {row['positive']!r}."


def _alternatives(row: Row) -> Iterator[str]:
    is_a_part = 0 < len(row["features"]) < row["n_candidates"]
    if is_a_part and None not in (row["expected_score"], row["all_features_score"]):
        everything, expected = _figures(row, "all_features_score", "expected_score")
        if row["all_features_score"] > row["expected_score"] and everything != expected:
            yield "All features did better than a chosen subset on held-out rows."
            yield "If the score is all that matters and you can have them all, keep them all."
    if row["smaller_features"] is not None:
        smaller = list(row["smaller_features"])
        cost = "" if row["smaller_cost"] is None else f" that cost {row['smaller_cost']:,.10g}"
        words = f"Nearly as good, with {plural(len(smaller), 'feature')}{cost}"
        if row["smaller_score"] is not None:
            words += f" (expect {_figures(row, 'smaller_score')[0]})"
        yield f"{words}: {', '.join(smaller)}."


def _basis(row: Row) -> Iterator[str]:
    models = list(row["models"])
    if row["basis"] == "fitness":
        if len(models) > 1:
            yield f"It is the best of {', '.join(models)}."
        return
    choice = f"the model ({', '.join(models)}) and " if len(models) > 1 else ""
    yield (
        f"The estimate is nested: {choice}the features were chosen again in each of "
        f"{plural(int(row['n_folds']), 'fold')}, without its test rows."
    )
    if row["low"] is None:
        yield "One fold gives no interval."
    if row["basis"] == "searched":
        command = shlex.join(["fsl-duck", "recommend", row["dataset"], "--thorough"])
        yield (
            "To save time, costly landscapes were searched there and not enumerated again. "
            f"To enumerate them, run: {command}"
        )
