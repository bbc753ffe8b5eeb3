"""Finding most of a landscape's best subsets with a small part of its evaluations."""

import numpy as np

from fsl_duck.scoring.scorer import Scorer
from fsl_duck.selection.costs import Prices
from fsl_duck.selection.rules import Scores
from fsl_duck.subsets import Space, subsets_of

WIDEST = 32


def beam_width(space: Space, evaluations: float) -> int:
    """Return the width that keeps to so many evaluations, or else 1: forward selection."""
    steps = sum(space.n_features - size + 1 for size in space.sizes if size)
    return int(np.clip(evaluations // steps, 1, WIDEST))


def beam_search(scorer: Scorer, space: Space, prices: Prices, width: int) -> Scores:
    """Grow the `width` best affordable subsets of each size by every other feature."""
    n, beam = space.n_features, [0]
    ranks: list[int] = []
    levels, best, best_by_fold = [], -np.inf, np.empty(0)
    for size in space.sizes:
        grown = sorted({mask | 1 << bit for mask in beam for bit in range(n)} - set(beam))
        masks = grown if size else beam
        masks = [masks[i] for i in np.flatnonzero(prices.of(subsets_of(masks, n)) <= prices.limit)]
        if not masks:
            break
        fitness, by_fold, _ = scorer.scores(subsets_of(masks, n))
        order = np.argsort(-fitness, kind="stable")
        if fitness[order[0]] > best:
            best, best_by_fold = fitness[order[0]], by_fold[:, order[0]]
        beam = [masks[place] for place in order[:width]]
        ranks += map(space.rank, masks)
        levels.append(fitness)
    return Scores(space, np.array(ranks, np.int64), np.concatenate(levels), best_by_fold)
