"""What the whole choice, of a model and its features, earns on rows that it never saw."""

import re
from collections.abc import Sequence
from contextlib import suppress
from functools import reduce
from typing import Any, NamedTuple

import numpy as np

from fsl_duck.errors import FslDuckError
from fsl_duck.scoring.protocol import Protocol, Split
from fsl_duck.selection.again import Chosen
from fsl_duck.selection.intervals import interval, is_clear_gain
from fsl_duck.selection.nested import OuterFold

MOST_OUTER_FOLDS = 10
# Under these scores a coin beats a constant, so beating the constant proves nothing.
_REWARDS_GUESSING = re.compile("precision|recall|f1|jaccard")


class Estimate(NamedTuple):
    """Mean held-out scores. Unless `is_clear`, what is expected is the constant's."""

    is_clear: bool
    expected_score: float
    low: float | None
    high: float | None
    choice_score: float
    smaller_score: float
    baseline_score: float | None
    all_features_score: float | None


def outer_splits(splits: Sequence[Split]) -> list[Split]:
    """Return a landscape's folds, or fewer where it has many.

    Folds that divide the rows among them are pooled. Of others, evenly spaced ones are taken.
    """
    if len(splits) <= MOST_OUTER_FOLDS:
        return list(splits)
    n_tested = sum(test.size for _, test in splits)
    if any(train.size + test.size != n_tested for train, test in splits):
        places = np.linspace(0, len(splits) - 1, MOST_OUTER_FOLDS).round().astype(int)
        return [splits[place] for place in places]
    pools = (zip(*splits[i::MOST_OUTER_FOLDS], strict=True) for i in range(MOST_OUTER_FOLDS))
    return [(reduce(np.intersect1d, trains), np.concatenate(tests)) for trains, tests in pools]


class HeldOut:
    """The outer folds of several models. Each model and subset is fitted once a fold."""

    def __init__(
        self, protocols: Sequence[Protocol], folds: Sequence[Sequence[OuterFold[Chosen]]]
    ) -> None:
        self.protocols, self.folds = protocols, folds
        self.table, self.splits = folds[0][0].table, [fold.split for fold in folds[0]]
        self._columns = {name: column for column, name in enumerate(self.table.names)}
        self._known: dict[tuple[Any, ...], float] = {}
        self.winners = [
            best_model([(each.choice.merit, len(each.choice.columns)) for each in rivals])
            for rivals in zip(*folds, strict=True)
        ]

    def score(self, model: int, fold: int, names: Sequence[str], scoring: Any = None) -> float:
        key = model, fold, tuple(names), scoring
        if key not in self._known:
            columns = map(self._columns.__getitem__, names)
            self._known[key] = self.folds[model][fold].score(
                self.protocols[model], columns, scoring
            )
        return self._known[key]

    def scores(self, part: str | None, model: int | None = None, scoring: Any = None) -> np.ndarray:
        """Score a field of `Chosen`, or no column, for one model or for each fold's winner."""
        models = self.winners if model is None else [model] * len(self.splits)
        return np.array(
            [
                self.score(m, f, getattr(self.folds[m][f].choice, part) if part else [], scoring)
                for f, m in enumerate(models)
            ]
        )

    def estimate(self, advised: int, scoring: Any) -> Estimate:
        """Judge the choice. `advised` is the model that was chosen on all rows."""
        choice = self.scores("columns")
        constant = everything = None
        # A user's scorer may fail on a constant, and a model on more features than rows.
        with suppress(FslDuckError):
            constant = self.scores(None)
        with suppress(FslDuckError):
            everything = float(self.scores("among", advised).mean())
        is_clear = constant is None or is_clear_gain(choice - constant, self.splits)
        if is_clear and isinstance(scoring, str) and _REWARDS_GUESSING.match(scoring):
            ours, chance = (
                self.scores(part, None, "balanced_accuracy") for part in ("columns", None)
            )
            is_clear = is_clear_gain(ours - chance, self.splits)
        expected = choice if is_clear or constant is None else constant
        low, high = interval(expected, self.splits, self.table, scoring) or (None, None)
        return Estimate(
            is_clear,
            float(expected.mean()),
            low,
            high,
            float(choice.mean()),
            float(self.scores("smaller").mean()),
            None if constant is None else float(constant.mean()),
            everything,
        )


def best_model(picks: Sequence[tuple[float, int]]) -> int:
    """Return the place of the highest merit; of tied ones, the smallest size and then the first."""
    return min(range(len(picks)), key=lambda place: (-picks[place][0], picks[place][1]))
