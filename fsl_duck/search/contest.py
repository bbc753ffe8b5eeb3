"""Ranking searches across landscapes, as Demšar (2006) advises."""

from itertools import combinations

import numpy as np
import pandas as pd
from scipy import stats

_LEVEL = 0.05


def rank_searches(scores: pd.DataFrame) -> pd.DataFrame:
    """Rank the columns of a table with a row for each landscape, where higher is better.

    `friedman_p` tests whether all are alike. A search `beats` those from which Wilcoxon's
    signed-rank test tells it, with Holm's correction over all pairs.
    """
    mean_rank = scores.rank(axis=1, ascending=False).mean().sort_values(kind="stable")
    names = list(mean_rank.index)
    pairs = list(combinations(names, 2))
    raw = [_wilcoxon((scores[a] - scores[b]).to_numpy()) for a, b in pairs]
    p_of = dict(zip(pairs, holm(np.array(raw)), strict=True))
    return pd.DataFrame(
        {
            "algorithm": names,
            "n_landscapes": len(scores),
            "mean_rank": mean_rank.to_numpy(),
            "anytime_score": scores[names].mean().to_numpy(),
            "p_against_first": [p_of.get((names[0], name)) for name in names],
            "beats": [
                [b for (a, b), p in p_of.items() if a == name and p < _LEVEL] for name in names
            ],
            "friedman_p": _friedman(scores),
        }
    )


def holm(p_values: np.ndarray) -> np.ndarray:
    order = np.argsort(p_values)
    adjusted = np.empty(order.size)
    adjusted[order] = np.maximum.accumulate(p_values[order] * np.arange(order.size, 0, -1))
    return adjusted.clip(max=1)


def _wilcoxon(differences: np.ndarray) -> float:
    differences = differences[differences != 0]
    return float(stats.wilcoxon(differences).pvalue) if differences.size > 1 else 1.0


def _friedman(scores: pd.DataFrame) -> float:
    if scores.shape[1] < 3 or len(scores) < 2 or (scores.nunique(axis=1) == 1).all():
        return np.nan
    return float(stats.friedmanchisquare(*scores.to_numpy().T).pvalue)
