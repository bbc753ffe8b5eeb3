"""Does a recommendation's interval hold the score on fresh rows? Is noise left unadvised?"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from benchmarks.common import Row
from fsl_duck.data.encoding import switched_on
from fsl_duck.data.table import Table
from fsl_duck.enumeration.dispatch import score_space
from fsl_duck.enumeration.plan import Plan
from fsl_duck.enumeration.workers import Workers
from fsl_duck.options import WorkerOptions
from fsl_duck.scoring.protocol import Protocol
from fsl_duck.scoring.scorer import Scorer, held_out
from fsl_duck.selection.again import Candidate, choose_again
from fsl_duck.selection.costs import Budget, Prices
from fsl_duck.selection.estimate import HeldOut, best_model
from fsl_duck.selection.rules import Scores, pick
from fsl_duck.subsets import space_of

N_COLUMNS, N_FRESH = 7, 4000
# The strength of three planted features, the share of positives, and the score.
KINDS = {
    "noise": (0.0, 0.5, "accuracy"),
    "weak": (0.3, 0.5, "accuracy"),
    "strong": (1.5, 0.5, "accuracy"),
    "rare": (0.6, 0.08, "roc_auc"),
    "regression": (0.6, None, "r2"),
    "noise, rare": (0.0, 0.08, "roc_auc"),
    "noise, regression": (0.0, None, "r2"),
}


def generated(kind: str, seed: int) -> tuple[Table, int]:
    """Return a table of correlated columns, and how many of its first rows are known."""
    strength, share, _ = KINDS[kind]
    rng = np.random.default_rng([seed, list(KINDS).index(kind)])
    n_known = int(rng.integers(*((200, 500) if "rare" in kind else (60, 300))))
    n_rows = n_known + N_FRESH
    values = rng.normal(size=(n_rows, N_COLUMNS)) + 0.4 * rng.normal(size=(n_rows, 1))
    y = strength * values[:, :3] @ [1, -0.8, 0.6] + rng.normal(size=n_rows)
    if share is not None:
        y = (y > np.quantile(y, 1 - share)).astype(np.int64)
    names = tuple(f"x{column}" for column in range(N_COLUMNS))
    return Table(names, values, (None,) * N_COLUMNS, "y", y, ("0", "1") if share else None), n_known


def trial(kind: str, seed: int, with_knn: bool = True) -> Row:
    """Recommend as `run` does, without a warehouse, and score the advice on the fresh rows."""
    whole, n_known = generated(kind, seed)
    known, fresh = np.split(np.arange(whole.n_rows), [n_known])
    table, space = whole.take_rows(known), space_of(N_COLUMNS)
    first = Protocol("nb" if table.classes else "lr", scoring=KINDS[kind][2])
    protocols = [first, replace(first, model="knn", scale=True)][: 1 + with_knn]
    plans = [Plan(Scorer(table, each), space, 2**N_COLUMNS, 1e-9) for each in protocols]
    prices = Prices(np.ones(N_COLUMNS))
    picks = [pick(Scores.of(score_space(plan, Workers())), prices) for plan in plans]
    advised = best_model([(each.merit, each.mask.bit_count()) for each in picks])
    scorer, candidates = plans[advised].scorer, [Candidate(plan, None) for plan in plans]
    folds = choose_again(table, scorer.splits, candidates, Budget(), WorkerOptions(1))
    estimate = HeldOut(protocols, folds).estimate(advised, scorer.scoring)
    columns = switched_on(scorer.layout.bits, picks[advised].mask if estimate.is_clear else 0)
    score = held_out(whole, protocols[advised], columns.tolist(), known, fresh)
    assert estimate.low is not None and estimate.high is not None
    return {
        "kind": kind,
        "covered": estimate.low <= score <= estimate.high,
        "advised": estimate.is_clear,
        "width": estimate.high - estimate.low,
        "optimism": estimate.expected_score - score,
    }


def rows(n_seeds: int) -> Iterator[Row]:
    return (trial(kind, seed) for seed in range(n_seeds) for kind in KINDS)
