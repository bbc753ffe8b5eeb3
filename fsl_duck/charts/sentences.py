"""What a landscape or a selection shows, in plain sentences."""

import shlex
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import pandas as pd

from fsl_duck.charts.searches import in_search_order
from fsl_duck.charts.words import SEARCHES, capital, model_meaning, percent
from fsl_duck.text import number, plural, score_name

Row = Mapping[Any, Any]
# Scores that no held-out rows went into, or of which nothing is known.
_NO_FORECAST = ("cfs_merit", "score", "aic", "bic")


def landscape_sentences(winner: Row, searches: pd.DataFrame, advise: bool = True) -> list[str]:
    """Say which subset is best, what its score is worth, and how hard it is to find."""
    ours = searches[searches["landscape_id"] == winner["landscape_id"]]
    parts = (_which(winner), _worth(winner, advise), _difficulty(winner, ours), _setting(winner))
    return _paragraphs(parts)


def selection_sentences(selection: Row) -> list[str]:
    """Say what a selection chose, and what such a choice scores with which model."""
    features = selection["features"] if isinstance(selection["features"], list) else []
    model = model_meaning(selection["protocol"], selection["task"])
    chosen = f"On all rows it chose {plural(len(features), 'feature')}"
    worth = (
        f"On rows held out from the choice, the {score_name(selection['scoring'])} of "
        f"{selection['classifier']} ({model}) is {number(selection['score'])} with the chosen "
        f"features and {number(selection['all_features_score'])} with all."
    )
    parts = (
        [f"{chosen}: {', '.join(features)}." if features else f"{chosen}."],
        [worth, *_constant(selection["baseline_score"])] if pd.notna(selection["score"]) else [],
        _setting(selection),
    )
    return _paragraphs(parts)


def sample_sentences(sample: Row) -> list[str]:
    scored = f"{plural(sample['n_scored'], 'subset')} scored by {score_name(sample['scoring'])}."
    constant = [] if sample["scoring"] == "cfs_merit" else _constant(sample["empty_fitness"])
    return _paragraphs([[scored, *constant, *_setting(sample)]])


def _paragraphs(parts: Iterable[Iterable[str]]) -> list[str]:
    return [text for sentences in parts if (text := " ".join(sentences))]


def _constant(score: float) -> Iterator[str]:
    if pd.notna(score):
        yield f"A constant prediction scores {number(score)}."


def _setting(result: Row) -> Iterator[str]:
    """Name the positive class, unless one of the decisions that the defaults took does."""
    decisions = list(result["decisions"])
    if pd.notna(result["positive"]) and not any("positive class" in each for each in decisions):
        yield f"The positive class is {result['positive']!r}."
    yield from decisions


def _which(winner: Row) -> Iterator[str]:
    features = list(winner["features"])
    bound = winner["max_size"]
    within = "" if pd.isna(bound) else f" of up to {plural(int(bound), 'feature')}"
    yield (
        f"The best of {plural(winner['n_subsets'], 'subset')}{within} has {len(features)} of "
        f"{plural(winner['n_candidates'], 'feature')}: {', '.join(features)}."
    )
    if n_tied := winner["n_best_subsets"] - 1:
        ties = plural(int(n_tied), "other subset ties", "other subsets tie")
        # Only the best of each size may be stored, and then only they can be counted.
        is_floor = pd.notna(winner["n_best_kept"]) and n_tied + 1 >= winner["n_best_kept"]
        yield f"{'At least ' if is_floor else ''}{ties} with it, none smaller."


def _worth(winner: Row, advise: bool) -> Iterator[str]:
    score = f"Its {score_name(winner['scoring'])} is {number(winner['best_fitness'], 4)}"
    is_forecast = winner["scoring"] not in _NO_FORECAST
    if is_forecast:
        yield f"{score}, which is optimistic: the same folds chose it and scored it."
    else:
        yield f"{score}, the best of many and no estimate of performance on new data."
    if winner["scoring"] not in ("cfs_merit", "score"):
        yield from _constant(winner["empty_fitness"])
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
    by_name = {row["search"]: row for row in searches.to_dict("records")}
    ordered = [by_name[name] for name in in_search_order(searches)]
    if pd.isna(winner["n_local_optima"]):
        # A bounded landscape has no measures.
        for search in ordered:
            short = f"ends {number(search['mean_regret'], 4)} below the best score"
            short += " on average" if search["n_runs"] > 1 else ""
            result = "finds a best subset" if search["chance"] == 1 else short
            yield f"{capital(_search_name(search))} {result}."
        return
    optima = plural(int(winner["n_local_optima"]), "local optimum", "local optima")
    climbs = percent(winner["global_basin_share"])
    yield f"The landscape has {optima}, and {climbs} of hill climbs reach a best subset."
    found = list(map(_chance, ordered))
    if found:
        yield f"Chance that a run finds one: {', '.join(found)}."


def _chance(search: Row) -> str:
    is_exact = pd.notna(search["success_probability"])
    basis = "exact" if is_exact else f"in {plural(search['n_runs'], 'run')}"
    return f"{_search_name(search)} {percent(search['chance'])} ({basis})"


def _search_name(search: Row) -> str:
    name = SEARCHES.get(search["algorithm"], f"the search {search['algorithm']}")
    if pd.isna(search["budget"]):
        return name
    return f"{name} within {plural(int(search['budget']), 'evaluation')}"
