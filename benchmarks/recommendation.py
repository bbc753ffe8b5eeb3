"""The figures of docs/recommendation.md: the rule against others, and the interval's honesty."""

import argparse
import tempfile
import warnings
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.linear_model import LogisticRegressionCV
from sklearn.preprocessing import StandardScaler

from benchmarks import honesty
from benchmarks.common import Row
from benchmarks.held_out import MODELS, TESTING, TUNING, draw, landscapes
from fsl_duck.enumeration.results import Leaders
from fsl_duck.scoring.fitting import Fitter
from fsl_duck.scoring.protocol import Protocol
from fsl_duck.scoring.scorer import Scorer
from fsl_duck.selection.costs import Prices
from fsl_duck.selection.rules import Scores, pick, top_fold_scores
from fsl_duck.subsets import space_of
from fsl_duck.subsets.masks import features_of

RIVALS = ["forward", "best", "all", "l1"]


def forward_selection(fitness: np.ndarray, n_features: int) -> int:
    """Add the best feature for as long as that helps."""
    mask = 0
    while True:
        grown = max((mask | 1 << bit for bit in range(n_features)), key=fitness.__getitem__)
        if fitness[grown] <= fitness[mask]:
            return mask
        mask = grown


def by_rule(scores: np.ndarray) -> Row:
    """Return the test accuracy of each rule's subset, and the merit of ours."""
    by_fold, test = scores[:-1], scores[-1]
    fitness, n = by_fold.mean(axis=0).round(9), (test.size - 1).bit_length()
    # mlxtend keeps the first of the best, going by size and then by its features.
    tied = np.flatnonzero(fitness == fitness.max()).tolist()
    best = min(tied, key=lambda mask: (mask.bit_count(), features_of(mask)))
    masks = np.arange(1, test.size)
    leaders = Leaders(masks, np.bitwise_count(masks), fitness[1:], by_fold[:, 1:].T)
    scored = Scores(space_of(n), masks, fitness[1:], top_fold_scores(leaders))
    ours = pick(scored, Prices(np.ones(n)))
    chosen = {"ours": ours.mask, "forward": forward_selection(fitness, n), "best": best, "all": -1}
    found = {rule: 100 * test[mask] for rule, mask in chosen.items()}
    return found | {"merit": ours.merit, "share": ours.mask.bit_count() / n}


def l1_accuracy(shared: Path, cache: Path, name: str, number: int) -> float:
    """Score L1 logistic regression on scaled columns, its penalty chosen on five folds."""
    saved = cache / f"{name}-l1-{number}.txt"
    if not saved.exists():
        table, *split = draw(shared, name, number)
        scorer = Scorer(table, Protocol("nb"))
        assert scorer.learner is not None
        fold = Fitter(table, scorer.learner, (split[0], split[1]), scorer.layout.bits).fold
        scale = StandardScaler().fit(fold.x_train).transform
        model = LogisticRegressionCV(
            Cs=[0.03, 0.3, 3, 30], l1_ratios=[1.0], solver="saga", tol=1e-2, random_state=0
        )
        with warnings.catch_warnings(action="ignore"):
            model.fit(scale(fold.x_train), fold.y_train)
            saved.write_text(str(100 * model.score(scale(fold.x_test), table.y[split[1]])))
    return float(saved.read_text())


def rule_rows(shared: Path, cache: Path, n_draws: int) -> Iterator[Row]:
    for number in range(n_draws):
        for name in TUNING + TESTING:
            half = "tuning" if name in TUNING else "testing"
            scores = {m: by_rule(landscapes(shared, cache, name, m, number)) for m in MODELS}
            l1 = l1_accuracy(shared, cache, name, number)
            for model, row in scores.items():
                yield {"half": half, "table": name, "model": model, "draw": number, "l1": l1} | row


def gains(rows: pd.DataFrame, units: list[str]) -> pd.DataFrame:
    """Return our mean gain over each rival, with its standard error over the units."""
    means = rows.groupby(["half", *units]).mean(numeric_only=True)
    return means[RIVALS].rsub(means["ours"], axis=0).groupby("half").agg(["mean", "sem"]).round(2)


def main() -> None:
    parser = argparse.ArgumentParser(
        prog="python -m benchmarks.recommendation", description=__doc__
    )
    parser.add_argument("--shared", type=Path, help="a folder with data/uci, to judge the rule")
    parser.add_argument("--cache", type=Path, help="a folder that keeps the landscapes")
    parser.add_argument("--draws", type=int, default=14, help="training sets of each table")
    parser.add_argument("--seeds", type=int, default=30, help="generated tables of each kind")
    given = parser.parse_args()
    if given.shared:
        with tempfile.TemporaryDirectory() as scratch:
            rows = pd.DataFrame(rule_rows(given.shared, given.cache or Path(scratch), given.draws))
        print(f"Gain in accuracy points, for a given model\n{gains(rows, ['table', 'model'])}")
        winners = rows.loc[rows.groupby(["table", "draw"])["merit"].idxmax()]
        print(f"With the model chosen too\n{gains(winners, ['table'])}")
        print(f"Share of the features kept: {rows['share'].mean():.2f}")
    if given.seeds:
        trials = pd.DataFrame(honesty.rows(given.seeds))
        print(trials.groupby("kind", sort=False).mean().round(3))
        on_noise = trials[trials["kind"].str.startswith("noise")]["advised"].mean()
        print(f"Of {len(trials)}, covered: {trials['covered'].mean():.1%}")
        print(f"Advised on noise: {on_noise:.1%}")


if __name__ == "__main__":
    main()
