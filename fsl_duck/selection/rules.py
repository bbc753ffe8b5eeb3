"""Choosing a subset from scored ones.

The best of many noisy scores owes much to luck, and a feature that most of the best subsets have
owes little. So the best subsets vote on each feature, and the one that agrees most with them wins.
"""

from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple, Self

import numpy as np

from fsl_duck.enumeration.results import BEST_PER_SIZE, Leaders
from fsl_duck.errors import FslDuckError
from fsl_duck.selection.costs import Prices
from fsl_duck.subsets import NONE, Space

if TYPE_CHECKING:
    from fsl_duck.enumeration.dispatch import Enumerated

# So many of the best subsets vote. A vote's weight falls by a factor of e for every TEMPERATURE
# standard errors below the best. benchmarks/recommendation.py judges these choices.
VOTERS = BEST_PER_SIZE
TEMPERATURE = 1.0
# One subset's few folds give an erratic standard error, so the vote pools those of so many.
POOLED = 100
_BLOCK = 2**18


class Scores(NamedTuple):
    """Some subsets of a space, and `top_by_fold[subset, fold]` for the best few, the best first."""

    space: Space
    ranks: np.ndarray
    fitness: np.ndarray
    top_by_fold: np.ndarray

    @classmethod
    def of(cls, found: "Enumerated") -> Self:
        space, fitness, leaders = found
        by_fold = top_fold_scores(leaders)
        if fitness is None:
            return cls(space, leaders.ranks, leaders.fitness, by_fold)
        first, stop = space.ranks.start, space.ranks.stop
        return cls(space, np.arange(first, stop), fitness[first:], by_fold)


def top_fold_scores(leaders: Leaders) -> np.ndarray:
    return leaders.by_fold[leaders.order()[:POOLED]]


class Priced(NamedTuple):
    ranks: np.ndarray
    sizes: np.ndarray
    costs: np.ndarray
    fitness: np.ndarray

    def take(self, places: np.ndarray | slice) -> "Priced":
        return Priced(*(column[places] for column in self))

    def joined(self, other: "Priced") -> "Priced":
        return Priced(*map(np.concatenate, zip(self, other, strict=True)))


class Pick(NamedTuple):
    """The chosen subset, and the cheapest that is nearly as fit as the best, if that is cheaper.

    `merit` compares picks from different landscapes. `front` ignores the limit on cost.
    """

    mask: int
    fitness: float
    cost: float
    merit: float
    smaller: int
    smaller_cost: float
    front: Priced


def standard_error(fold_scores: Sequence[float] | np.ndarray) -> float:
    """Return the plain standard error of a mean over folds; 0 for fewer than two."""
    count = len(fold_scores)
    return float(np.std(fold_scores, ddof=1) / np.sqrt(count)) if count > 1 else 0.0


def within_one_error(best_by_size: Sequence[float], fold_scores: Sequence[float]) -> int | None:
    """Return the place of the first fitness within one standard error of the best.

    `fold_scores` are the best subset's. A single fold gives no standard error, and so None.
    """
    if len(fold_scores) < 2:
        return None
    return _first_within(np.asarray(best_by_size), standard_error(fold_scores))


def _first_within(fitness: np.ndarray, tolerance: float) -> int:
    return int(np.argmax(fitness >= fitness.max() - tolerance))


def pick(scores: Scores, prices: Prices, tolerance: float = 0.0) -> Pick:
    """Choose among the affordable subsets.

    Without a standard error, the best wins and `tolerance` says what is nearly as fit.
    """
    voters, front = _voters_and_front(scores, prices)
    if not voters.ranks.size:
        raise FslDuckError(f"No stored subset costs {prices.limit:g} or less. Raise --max-cost.")
    errors = np.array([standard_error(each) for each in scores.top_by_fold])
    place, merit = 0, voters.fitness[0]
    if errors[0] > 1e-12:
        pooled = float(np.sqrt(np.mean(errors**2)))
        place, merit = _vote(scores.space, voters, pooled, _chance_share(scores.space, prices))
    chosen = voters.take(slice(place, place + 1))
    affordable = front.take(front.costs <= prices.limit)
    first = _first_within(affordable.fitness, errors[0] or tolerance)
    is_cheaper = affordable.costs[first] < chosen.costs[0]
    smaller = affordable.take(slice(first, first + 1)) if is_cheaper else chosen
    mask, smaller_mask = (scores.space.mask(int(each.ranks[0])) for each in (chosen, smaller))
    fitness, cost, smaller_cost = map(float, (chosen.fitness[0], chosen.costs[0], smaller.costs[0]))
    return Pick(mask, fitness, cost, float(merit), smaller_mask, smaller_cost, front)


def _chance_share(space: Space, prices: Prices) -> float:
    """Return the share of subsets that have any one feature: a half, unless their size is capped.

    Under a cap features compete for places, and even a good one may be in less than half.
    """
    sizes = range(min(space.max_features, prices.most_features) + 1)
    n_members = sum(size * space.count(size) for size in sizes)
    return n_members / (space.n_features * sum(map(space.count, sizes)))


def _vote(space: Space, voters: Priced, error: float, chance: float) -> tuple[int, float]:
    """Return the place of the winner, which is within a standard error of the best, and a merit."""
    behind = (voters.fitness[0] - voters.fitness) / error
    weights = np.exp(-behind / TEMPERATURE)
    weights /= weights.sum()
    members = space.subsets(voters.ranks).members
    is_in = members != NONE
    shares = np.bincount(members[is_in], weights[is_in.nonzero()[0]], space.n_features)
    # Each feature counts for a subset by as much as its share is above chance. Rounding keeps ties.
    agreement = np.where(is_in, shares[members] - chance, 0).sum(axis=1).round(9)
    return int(np.argmax(np.where(behind <= 1, agreement, -np.inf))), weights @ voters.fitness


def _voters_and_front(scores: Scores, prices: Prices) -> tuple[Priced, Priced]:
    """Return the best affordable subsets, and those that no cheaper one matches.

    Ties go to the cheapest, then the smallest, then the lowest rank.
    """
    voters = front = Priced(np.arange(0), np.arange(0), np.empty(0), np.empty(0))
    for start in range(0, scores.ranks.size, _BLOCK):
        ranks, fitness = (
            scores.ranks[start : start + _BLOCK],
            scores.fitness[start : start + _BLOCK],
        )
        subsets = scores.space.subsets(ranks)
        block = Priced(ranks, subsets.sizes, prices.of(subsets), fitness)

        floor = voters.fitness[-1] if voters.ranks.size == VOTERS else -np.inf
        voters = voters.joined(block.take((fitness >= floor) & (block.costs <= prices.limit)))
        order = np.lexsort((voters.ranks, voters.sizes, voters.costs, -voters.fitness))
        voters = voters.take(order[:VOTERS])

        bar = np.append(-np.inf, front.fitness)[front.costs.searchsorted(block.costs, "right")]
        front = front.joined(block.take(fitness >= bar))
        front = front.take(np.lexsort((front.ranks, front.sizes, -front.fitness, front.costs)))
        front = front.take(
            front.fitness > np.append(-np.inf, np.maximum.accumulate(front.fitness)[:-1])
        )
    return voters, front
