"""What a landscape or a selection shows, in plain sentences."""

import shlex
from collections.abc import Iterator, Mapping
from typing import Any

import pandas as pd

from fsl_duck.charts.palette import algorithm_palette
from fsl_duck.charts.words import SEARCHES, model_meaning, number, percent, score_name
from fsl_duck.text import plural

Row = Mapping[Any, Any]
# Scores that no held-out rows went into, or of which nothing is known.
_NO_FORECAST = ("cfs_merit", "score", "aic", "bic")


def landscape_sentences(winner: Row, searches: pd.DataFrame, advise: bool = True) -> list[str]:
    """Say which subset is best, what its score is worth, and how hard it is to find."""
    ours = searches[searches["landscape_id"] == winner["landscape_id"]]
    parts = (_which(winner), _worth(winner, advise), _difficulty(winner, ours))
    return [text for sentences in parts if (text := " ".join(sentences))]


def selection_sentences(selection: Row) -> list[str]:
    """Say what a selection chose, and what such a choice scores with which model."""
    features = selection["features"] if isinstance(selection["features"], list) else []
    model = model_meaning(selection["protocol"], selection["task"])
    return [
        f"On all rows it chose {plural(len(features), 'feature')}"
        + (f": {', '.join(features)}." if features else "."),
        f"On rows held out from the choice, the {score_name(selection['scoring'])} of "
        f"{selection['classifier']} ({model}) is {number(selection['score'])} with the chosen "
        f"features and {number(selection['baseline_score'])} with all.",
    ]


def _which(winner: Row) -> Iterator[str]:
    features = list(winner["features"])
    yield (
        f"The best of {plural(winner['n_subsets'], 'subset')} has {len(features)} of "
        f"{plural(winner['n_candidates'], 'feature')}: {', '.join(features)}."
    )
    if n_tied := winner["n_best_subsets"] - 1:
        yield f"{plural(n_tied, 'other subset ties', 'other subsets tie')} with it, none smaller."


def _worth(winner: Row, advise: bool) -> Iterator[str]:
    score = f"Its {score_name(winner['scoring'])} is {number(winner['best_fitness'], 4)}"
    is_forecast = winner["scoring"] not in _NO_FORECAST
    if is_forecast:
        yield f"{score}, which is optimistic: the same folds chose it and scored it."
    else:
        yield f"{score}, the best of many and no estimate of performance on new data."
    if pd.notna(winner["empty_fitness"]) and winner["scoring"] not in ("cfs_merit", "score"):
        yield f"A constant prediction scores {number(winner['empty_fitness'])}."
    if pd.notna(winner["selected_from"]):
        yield f"The features were first picked on all rows of {winner['selected_from']}."
    if pd.isna(winner["nested_score"]):
        command = shlex.join(["fsl-duck", "assess", winner["dataset"], "--model", winner["model"]])
        if advise and is_forecast:
            yield f"For what to expect on new data, run: {command}"
        return
    error, everything = winner["nested_standard_error"], winner["all_features_score"]
    yield (
        f"On rows held out from the choice, expect {number(winner['nested_score'])}"
        + (f" ± {number(error)}" if pd.notna(error) else "")
        + (f"; all features score {number(everything)}" if pd.notna(everything) else "")
        + (", which is better." if everything > winner["nested_score"] else ".")
    )
    if pd.notna(winner["p_value"]):
        yield (
            f"With shuffled labels the best subset scores {number(winner['null_best_fitness'])} "
            f"on average (p = {winner['p_value']:.2g})."
        )
    if pd.notna(winner["winner_stays_share"]):
        yield f"It stays best under {percent(winner['winner_stays_share'])} of reshuffled folds."


def _difficulty(winner: Row, searches: pd.DataFrame) -> Iterator[str]:
    yield (
        f"The landscape has {plural(winner['n_local_optima'], 'local optimum', 'local optima')}, "
        f"and {percent(winner['global_basin_share'])} of hill climbs reach a best subset."
    )
    by_name = {row["algorithm"]: row for row in searches.to_dict("records")}
    found = [_chance(by_name[name]) for name in algorithm_palette(by_name).colors]
    if found:
        yield f"Chance that a run finds one: {', '.join(found)}."


def _chance(search: Row) -> str:
    name = SEARCHES.get(search["algorithm"], search["algorithm"])
    is_exact = pd.notna(search["success_probability"])
    basis = "exact" if is_exact else f"in {plural(search['n_runs'], 'run')}"
    return f"{name} {percent(search['chance'])} ({basis})"
