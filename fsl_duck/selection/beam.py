"""Finding most of a landscape's best subsets with a small part of its evaluations."""

import math

import numpy as np

from fsl_duck.enumeration.results import Leaders
from fsl_duck.scoring.scorer import Scorer
from fsl_duck.selection.costs import Prices
from fsl_duck.selection.rules import Scores, top_fold_scores
from fsl_duck.subsets import AllSubsets, Space

WIDEST = 32


def beam_width(space: Space, evaluations: float) -> int:
    """Return the width that keeps to so many evaluations, or else 1: forward selection."""
    steps = sum(space.n_features - size + 1 for size in space.sizes if size)
    return int(np.clip(evaluations // steps, 1, WIDEST))


def beam_search(scorer: Scorer, space: Space, prices: Prices, width: int) -> Scores:
    """Grow the `width` best affordable subsets of each size by every other feature."""
    beam = np.empty((1, 0), np.int64)
    levels = []
    for size in space.sizes:
        ranks = _grown(space, beam) if size else np.array([0])
        ranks = ranks[prices.of(space.subsets(ranks)) <= prices.limit]
        if not ranks.size:
            break
        fitness, by_fold, _ = scorer.scores(space.subsets(ranks))
        beam = space.subsets(ranks[np.argsort(-fitness, kind="stable")[:width]]).members[:, :size]
        levels.append(Leaders(ranks, np.full(ranks.size, size), fitness, by_fold.T))
    scored = Leaders(*map(np.concatenate, zip(*levels, strict=True)))
    return Scores(space, scored.ranks, scored.fitness, top_fold_scores(scored))


def _grown(space: Space, beam: np.ndarray) -> np.ndarray:
    """Return the distinct ranks of the subsets with one feature more than a row of members."""
    n, size = space.n_features, beam.shape[1] + 1
    members = np.column_stack([beam.repeat(n, axis=0), np.tile(np.arange(n), len(beam))])
    members.sort(axis=1)
    members = members[(np.diff(members, axis=1) > 0).all(axis=1)]
    if isinstance(space, AllSubsets):
        return np.unique((1 << members).sum(axis=1))
    binomials = np.array([[math.comb(c, k + 1) for c in range(n)] for k in range(size)])
    return space.rank(2**size - 1) + np.unique(binomials[np.arange(size), members].sum(axis=1))
