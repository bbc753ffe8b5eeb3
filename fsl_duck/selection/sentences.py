"""A row of the view `recommendations` in plain sentences, for the terminal and the report."""

from collections.abc import Iterator, Mapping
from typing import Any

import pandas as pd

from fsl_duck.text import number, plural, score_name

Row = Mapping[Any, Any]


def recommendation_sentences(row: Row) -> list[str]:
    """Return paragraphs of plain text. The first says what to use, the second what to expect."""
    known = {name: None if _is_null(cell) else cell for name, cell in row.items()}
    parts = (_advice, _expectation, _all_features, _smaller, _basis)
    return [text for part in parts if (text := " ".join(part(known)))]


def _is_null(cell: Any) -> bool:
    return pd.api.types.is_scalar(cell) and pd.isna(cell)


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
    name, has_features = score_name(row["scoring"]), len(row["features"]) > 0
    if row["expected_score"] is None:
        whose = "Its" if has_features else "The best subset's"
        yield f"{whose} {name} is {number(row['fitness'], 4)}, among the best of many."
        yield "That is no estimate of a score on new rows."
        others = {"baseline_score": "a constant scores"}
    else:
        interval = f" (95% interval {number(row['low'])} to {number(row['high'])})"
        expected = f"{name} {number(row['expected_score'])}{interval * (row['low'] is not None)}"
        yield f"On new rows, expect {expected}{'' if has_features else ' of a constant'}."
        others = (
            {"baseline_score": "a constant scores"}
            if has_features
            else {"choice_score": "chosen features score"}
        )
    others["all_features_score"] = "all features score"
    if shown := [
        f"{text} {number(row[key])}" for key, text in others.items() if row[key] is not None
    ]:
        yield f"For comparison, {' and '.join(shown)}."
    if row["positive"] is not None:
        yield f"The positive class is {row['positive']!r}."


def _all_features(row: Row) -> Iterator[str]:
    everything, expected = row["all_features_score"], row["expected_score"]
    is_a_part = 0 < len(row["features"]) < row["n_candidates"]
    is_behind = None not in (everything, expected) and everything > expected
    if is_a_part and is_behind and number(everything) != number(expected):
        yield "All features did better on held-out rows than chosen ones."
        yield "If only the score matters and you can have them all, keep them all."


def _smaller(row: Row) -> Iterator[str]:
    if row["smaller_features"] is not None:
        smaller = list(row["smaller_features"])
        cost = "" if row["smaller_cost"] is None else f" at a cost of {row['smaller_cost']:,.10g}"
        words = f"Nearly as good, with {plural(len(smaller), 'feature')}{cost}"
        if row["smaller_score"] is not None:
            words += f" (expect {number(row['smaller_score'])})"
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
        f"{plural(int(row['n_folds']), 'fold')}, and scored on rows held out from the choice."
    )
    if row["low"] is None:
        yield "One fold gives no interval."
    if row["basis"] == "searched":
        yield "To save time, costly landscapes were searched there and not enumerated again;"
        yield "--thorough, on run or recommend, enumerates them."
