"""Requests whose format 1 digests and scores are in `formats/version-1-scores.json`.

Those named "same" are scored by the same rules today. Commit 2ad0231 wrote the file, running this.
"""

import json
from dataclasses import replace

import numpy as np
from generated import generated_table
from sklearn.ensemble import BaggingClassifier
from sklearn.impute import SimpleImputer
from sklearn.model_selection import GridSearchCV
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.tree import DecisionTreeClassifier

from fsl_duck.scoring.identity import identify
from fsl_duck.scoring.protocol import Protocol
from fsl_duck.scoring.scorer import Scorer

_TREE = DecisionTreeClassifier(max_depth=2)
_REQUESTS = {
    "same nb": {"model": "nb", "seed": 3, "scoring": "f1"},
    "same dt": {"model": "dt", "runs": 2, "params": {"max_depth": 2}},
    "same knn regression": {"model": "knn"},
    "same own tree": {"model": _TREE},
    "same imputer": {"model": make_pipeline(SimpleImputer(), GaussianNB())},
    "scaled": {"model": "knn", "scale": True},
    "least squares regression": {"model": "lr"},
    "search": {"model": GridSearchCV(_TREE, {"max_depth": [1]}, cv=2), "folds": 2},
    "same bagging": {"model": BaggingClassifier(n_estimators=2), "folds": 2},
}


def request(name):
    table = replace(generated_table("missing", n_columns=3, n_classes=2), classes=("no", "yes"))
    if name.endswith("regression"):
        values = np.nan_to_num(table.values)
        table = replace(table, values=values * [1, 1, 1e8], y=values[:, 0] + table.y, classes=None)
    return table, _REQUESTS[name]


if __name__ == "__main__":
    rows = []
    for name in _REQUESTS:
        table, options = request(name)
        scorer = Scorer(table, Protocol(**options, engine="sklearn"))
        found = identify(scorer)
        row = {"request": name, "fitness": scorer.fitness(np.array([2, 7])).tolist()}
        rows.append(row | {key: getattr(found, key) for key in ("digest", "label", "protocol")})
    print(json.dumps(rows, indent=1))
