"""The terms that the report explains at its end."""

import pandas as pd

from fsl_duck.charts.tables import Tables
from fsl_duck.charts.words import SEARCHES, capital, model_meaning

_LANDSCAPE = {
    "Score, or fitness": "A subset's mean score over the folds of a cross-validation. Higher is "
    "always better, so errors and information criteria are negated.",
    "Nested estimate": "The whole choice is made again without some rows, then scored on them.",
}
_BOUNDED = {
    "Bounded landscape": "Only the subsets up to some size are scored. Local optima, networks and "
    "Shapley values need every subset, so it has none.",
}
_MEASURES = {
    "Neighbors": "Two subsets that differ in one feature.",
    "Plateau": "Subsets of equal score that are joined through neighbors.",
    "Local optimum": "A plateau with no fitter neighbor. A global optimum has the best score.",
    "Basin": "The subsets from which a hill climb, always to the fittest neighbor, ends at one "
    "local optimum. The global basin share is the part of all subsets that climb to a best one.",
    "Neutrality": "The share of one-feature changes that leave the score as it is.",
    "Ruggedness": "The rank correlation of neighbors' scores. Near 1 is smooth.",
    "FDC": "Fitness-distance correlation: that of a subset's score with the number of features to "
    "change to reach a best subset. Near -1, scores lead to the best; above 0, they mislead.",
    "LON": "Local optima network. An edge says how often flipping two features of one optimum, "
    "then climbing, ends at another.",
    "CM-LON": "Compressed monotonic LON: only the edges that lose no score, with joined optima of "
    "equal score merged.",
    "Funnel": "The CM-LON's nodes that lead to one node from which no edge leaves. With one "
    "funnel, repeated jumps and climbs can always reach a best subset.",
}


def glossary(tables: Tables) -> dict[str, str]:
    """Explain the models and searches that the page names, then its measures."""
    winners, selections = tables["winners"], tables["selections"]
    models = {
        row["model"]: model_meaning(row["protocol"], row["task"])
        for row in winners.to_dict("records")
    } | {
        row["classifier"]: model_meaning(row["protocol"], row["task"])
        for row in selections.to_dict("records")
    }
    used = set(pd.concat([tables["searches"]["algorithm"], selections["method"]]))
    names = models | {key: name for key, name in SEARCHES.items() if key in used}
    return (
        {key: f"{capital(name)}." for key, name in names.items()}
        | (_LANDSCAPE if len(winners) else {})
        | (_BOUNDED if tables["drawn"]["is_bounded"].any() else {})
        | (_MEASURES if len(tables["summary"]) or len(tables["estimates"]) else {})
    )
