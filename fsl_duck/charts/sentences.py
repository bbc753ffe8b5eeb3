"""What a landscape or a selection shows, in plain sentences."""

import shlex
from collections.abc import Iterator, Mapping
from typing import Any

import pandas as pd

from fsl_duck.text import plural

Row = Mapping[Any, Any]
_SEARCHES = {
    "sfs-forward": "forward selection",
    "sfs-backward": "backward selection",
    "ga": "the genetic algorithm",
    "ss": "Scatter Search",
    "pgss": "PGSS",
}


def landscape_sentences(winner: Row, searches: pd.DataFrame, advise: bool = True) -> list[str]:
    """Say which subset is best, what its score is worth, and how hard it is to find."""
    ours = searches[searches["landscape_id"] == winner["landscape_id"]]
    parts = (_which(winner), _worth(winner, advise), _difficulty(winner, ours))
    return [" ".join(sentences) for sentences in parts]


def percent(share: float) -> str:
    """Never round a small chance to none, or a large one to all."""
    if 0 < share < 0.005:
        return "under 1%"
    return "over 99%" if 0.995 <= share < 1 else f"{share:.0%}"


def _which(winner: Row) -> Iterator[str]:
    features = list(winner["features"])
    yield (
        f"The best of {plural(winner['n_subsets'], 'subset')} has {len(features)} of "
        f"{plural(winner['n_candidates'], 'feature')}: {', '.join(features)}."
    )
    if n_tied := winner["n_best_subsets"] - 1:
        yield f"{plural(n_tied, 'other subset ties', 'other subsets tie')} with it, none smaller."


def _worth(winner: Row, advise: bool) -> Iterator[str]:
    score = f"Its {winner['scoring'].replace('_', ' ')} is {winner['best_fitness']:#.4g}"
    if winner["scoring"] in ("cfs_merit", "score"):
        yield f"{score}, the best of many and no estimate of performance on new data."
        return
    yield f"{score}, which is optimistic: the same folds chose it and scored it."
    if pd.notna(winner["selected_from"]):
        yield f"The features were first picked on all rows of {winner['selected_from']}."
    if pd.isna(winner["nested_score"]):
        command = shlex.join(["fsl-duck", "assess", winner["dataset"], "--model", winner["model"]])
        if advise:
            yield f"For what to expect on new data, run: {command}"
        return
    error = winner["nested_standard_error"]
    yield (
        f"On rows held out from the choice, expect {winner['nested_score']:#.3g}"
        + (f" ± {error:#.2g}" if pd.notna(error) else "")
        + f"; all features score {winner['all_features_score']:#.3g}."
    )
    if pd.notna(winner["p_value"]):
        yield (
            f"With shuffled labels the best subset scores {winner['null_best_fitness']:#.3g} "
            f"on average (p = {winner['p_value']:.2g})."
        )
    if pd.notna(winner["winner_stays_share"]):
        yield f"It stays best under {percent(winner['winner_stays_share'])} of reshuffled folds."


def _difficulty(winner: Row, searches: pd.DataFrame) -> Iterator[str]:
    yield (
        f"The landscape has {plural(winner['n_local_optima'], 'local optimum', 'local optima')}, "
        f"and {percent(winner['global_basin_share'])} of hill climbs reach a best subset."
    )
    chance = searches["success_probability"].fillna(searches["success_rate"])
    by_algorithm = dict(zip(searches["algorithm"], chance, strict=True))
    found = [
        f"{name} {percent(by_algorithm[key])}"
        for key, name in _SEARCHES.items()
        if key in by_algorithm
    ]
    if found:
        yield f"Chance that a run finds one: {', '.join(found)}."
