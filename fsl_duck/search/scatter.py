"""Scatter Search, plain (SS) and over predominant groups (PGSS).

García-Torres et al., "Scatter Search for high-dimensional feature selection using feature
grouping", GECCO 2021.
"""

import itertools
import math
from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from random import Random

import numpy as np

from fsl_duck.search.grouping import Grouping
from fsl_duck.search.objective import Objective
from fsl_duck.search.result import Progress, Result, Solution
from fsl_duck.search.sequential import additions, best_flip, solution_at
from fsl_duck.subsets.masks import features_of, mask_of, random_part

POPULATION = 100
N_FITTEST = 5
N_DIVERSE = 5
MAX_ROUNDS = 10


class ScatterSearch(ABC):
    """One run over `ranking`, the features that it may use, the most promising first."""

    def __init__(
        self, objective: Objective, ranking: Sequence[int], max_features: int, rng: Random
    ) -> None:
        self._objective = objective
        self._ranking = list(ranking)
        self._features = np.array(sorted(ranking), dtype=np.int64)
        self._max_features = min(max_features, len(ranking))
        self._rng = rng
        self._improved: dict[int, Solution] = {}
        self._trace: list[Progress] = []

    @abstractmethod
    def _initial(self) -> int:
        """Draw a subset for the first population."""

    @abstractmethod
    def _children(self, first: int, second: int) -> list[int]:
        """Combine two members of the reference set."""

    def run(self, budget: float = math.inf) -> Result:
        """Search until no pair is left to combine, the rounds are up, or the budget is spent.

        The first population gets half of the `budget` of evaluations. A forward selection that
        has begun is always finished.
        """
        objective = self._objective
        # With the empty start among them, the search cannot end below forward selection.
        population = [self._improve(0)]
        while self._ranking and len(population) < POPULATION and objective.evaluations < budget / 2:
            population.append(self._improve(self._initial()))
        reference = reference_set(population)
        self._record(reference[0].fitness)

        combined: set[tuple[int, int]] = set()
        for _ in range(MAX_ROUNDS):
            masks = [solution.mask for solution in reference]
            pairs = [pair for pair in itertools.combinations(masks, 2) if pair not in combined]
            if not pairs or objective.evaluations >= budget:
                break
            combined.update(pairs)
            children = [
                self._improve(child)
                for pair in pairs
                if objective.evaluations < budget
                for child in self._children(*pair)
            ]
            reference = reference_set(reference + children)
            self._record(reference[0].fitness)
        return Result(reference[0], self._trace)

    def _record(self, merit: float) -> None:
        self._trace.append(Progress(len(self._trace), self._objective.evaluations, merit))

    def _improve(self, mask: int) -> Solution:
        """Select forward from a subset. A path that meets an earlier one ends as that one did."""
        if mask in self._improved:
            return self._improved[mask]
        end = solution_at(self._objective, mask)
        path = [mask]
        for step in additions(self._objective, end, self._features, self._max_features):
            if not self._trace or step.fitness > self._trace[-1].merit:
                self._record(step.fitness)
            end = self._improved.get(step.mask, step)
            if step.mask in self._improved:
                break
            path.append(step.mask)
        self._improved.update(dict.fromkeys(path, end))
        return end


def reference_set(solutions: Iterable[Solution]) -> list[Solution]:
    """Return the fittest solutions and the most diverse of the others, fittest first.

    The most diverse one has the largest symmetric difference to its nearest chosen solution.
    """
    ranked = sorted(set(solutions), key=Solution.rank)
    chosen, others = ranked[:N_FITTEST], ranked[N_FITTEST:]

    def distance(solution: Solution) -> int:
        return min((solution.mask ^ member.mask).bit_count() for member in chosen)

    for _ in range(min(N_DIVERSE, len(others))):
        chosen.append(max(others, key=distance))
        others.remove(chosen[-1])
    return sorted(chosen, key=Solution.rank)


class PlainScatterSearch(ScatterSearch):
    """SS: starts grow at random from the ranking, and children share out their parents."""

    def _initial(self) -> int:
        """Draw among the better half of the remaining features until a draw does not improve."""
        remaining = self._ranking.copy()
        current = solution_at(self._objective, 0)
        for _ in range(self._max_features):
            feature = remaining.pop(self._rng.randrange((len(remaining) + 1) // 2))
            grown = solution_at(self._objective, current.mask | 1 << feature)
            if grown.fitness <= current.fitness:
                break
            current = grown
        return current.mask

    def _children(self, first: int, second: int) -> list[int]:
        """Start from the intersection, and give each other feature to the child it suits best."""
        children = [solution_at(self._objective, first & second)] * 2
        unshared = first ^ second
        offers = [self._offer(children[0], unshared)] * 2
        while offers != children:
            taker = max((0, 1), key=lambda i: (offers[i] != children[i], offers[i].fitness))
            taken = offers[taker].mask ^ children[taker].mask
            children[taker] = offers[taker]
            unshared ^= taken
            # An offer stands until its feature is taken.
            offers = [
                self._offer(child, unshared) if offer.mask & taken else offer
                for child, offer in zip(children, offers, strict=True)
            ]
        return [child.mask for child in children]

    def _offer(self, child: Solution, unshared: int) -> Solution:
        """Return a child with its best addition from `unshared`, or as it is if none improves."""
        if not unshared or child.mask.bit_count() >= self._max_features:
            return child
        step = best_flip(self._objective, child.mask, np.array(features_of(unshared)))
        return step if step.fitness > child.fitness else child


class GroupScatterSearch(ScatterSearch):
    """PGSS: starts are of predominant features, and children come from their parents' union.

    They are improved with `features`, by default the predominant ones.
    """

    def __init__(
        self,
        objective: Objective,
        grouping: Grouping,
        max_features: int,
        rng: Random,
        features: Sequence[int] = (),
    ) -> None:
        super().__init__(objective, features or grouping.predominant, max_features, rng)
        self._grouping = grouping

    def _initial(self) -> int:
        leaders = self._grouping.predominant or self._ranking
        size = self._rng.randint(1, min(self._max_features, len(leaders)))
        return mask_of(self._rng.sample(leaders, size))

    def _children(self, first: int, second: int) -> list[int]:
        """Return the union's predominant features, and as many drawn from it at random."""
        leaders = self._grouping.predominant_in(first | second)[: self._max_features]
        return [mask_of(leaders), random_part(first | second, len(leaders), self._rng)]
