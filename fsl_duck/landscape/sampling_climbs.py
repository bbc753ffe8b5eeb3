"""Hill climbs and a local optima network (LON) on a landscape that is scored as it is walked."""

from collections import Counter
from contextlib import suppress
from random import Random

import numpy as np
import pandas as pd

from fsl_duck.search.genetic import random_subset
from fsl_duck.search.objective import Objective
from fsl_duck.subsets.masks import features_of, mask_of

KICKS_PER_RESTART = 6
# A plateau that costs more than this share of the budget is left unproven.
PLATEAU_SHARE = 0.25


class BudgetSpentError(Exception):
    """A batch would take an objective past its budget, and none of it was scored."""


class Budgeted(Objective):
    """Another objective, of which at most `budget` distinct subsets can be asked."""

    def __init__(self, objective: Objective, budget: int) -> None:
        super().__init__(objective.n_features, objective.empty_is_feasible)
        self._objective, self.budget = objective, budget

    def _score(self, masks: list[int]) -> list[float]:
        if self.evaluations + len(masks) > self.budget:
            raise BudgetSpentError
        return self._objective.fitness(masks)


class Climber:
    """Climbs, and records the local optima that it proves and the edges between them.

    `plateaus` maps each optimum's lowest mask to its members. `unfinished` counts the climbs
    that met a plateau too large to survey, or the end of the budget.
    """

    def __init__(self, objective: Budgeted, rng: Random) -> None:
        self._objective, self._rng = objective, rng
        self.plateaus: dict[int, list[int]] = {}
        self.unfinished = 0
        self._hits: Counter[int] = Counter()
        self._edges: Counter[tuple[int, int]] = Counter()
        self._optimum_of: dict[int, int] = {}

    def explore(self) -> None:
        """Restart and kick until the budget is spent, as an iterated local search does."""
        objective = self._objective
        with suppress(BudgetSpentError):
            # Once most subsets are known a climb is free, so the budget alone would not end this.
            for _ in range(objective.budget // objective.n_features):
                optimum = self.climb(random_subset(objective, self._rng))
                if optimum is not None:
                    for _ in range(KICKS_PER_RESTART):
                        optimum = self._kick(optimum)

    def climb(self, mask: int) -> int | None:
        """Return the local optimum that a climb ends in, or None if it cannot be proven."""
        self.unfinished += 1
        while mask not in self._optimum_of:
            step = self._step(mask)
            if step is None:
                return None
            mask = step
        self.unfinished -= 1
        self._hits[self._optimum_of[mask]] += 1
        return self._optimum_of[mask]

    def _kick(self, source: int) -> int:
        """Flip two bits of a member and climb. Return the end, or `source` if that is fitter."""
        objective, rng = self._objective, self._rng
        start = rng.choice(self.plateaus[source])
        start ^= mask_of(rng.sample(range(objective.n_features), 2))
        target = self.climb(start) if objective.is_feasible(start) else None
        if target is None:
            return source
        self._edges[source, target] += 1
        return max(target, source, key=objective.scored.__getitem__)

    def _step(self, mask: int) -> int | None:
        """Return the fittest neighbor of the nearest member of a plateau that has an exit.

        A plateau without one is recorded as an optimum, and `mask` is returned.
        """
        objective = self._objective
        limit = objective.evaluations + PLATEAU_SHARE * objective.budget
        [level] = objective.fitness([mask])
        members, met = [mask], {mask}
        for member in members:
            if objective.evaluations > limit:
                return None
            neighbors = sorted(member ^ 1 << bit for bit in range(objective.n_features))
            fitness = np.array(objective.fitness(neighbors))
            if fitness.max() > level:
                return neighbors[fitness.argmax()]
            equals = [neighbors[place] for place in np.flatnonzero(fitness == level)]
            members += [equal for equal in equals if equal not in met]
            met.update(equals)
        self.plateaus[min(members)] = members
        self._optimum_of.update(dict.fromkeys(members, min(members)))
        return mask

    def network(self) -> tuple[pd.DataFrame, pd.DataFrame]:
        """Return the optima, numbered from 0 by falling fitness, and the edges between them."""
        fitness = self._objective.scored
        ranked = sorted(self.plateaus, key=lambda mask: (-fitness[mask], mask))
        number = {mask: place for place, mask in enumerate(ranked)}
        optima = pd.DataFrame(
            {
                "optimum_id": np.arange(len(ranked)),
                "subset": pd.Series([features_of(mask) for mask in ranked], dtype=object),
                "fitness": np.array([fitness[mask] for mask in ranked], dtype=float),
                "hits": np.array([self._hits[mask] for mask in ranked], dtype=int),
                "plateau_size": np.array([len(self.plateaus[mask]) for mask in ranked], dtype=int),
            }
        )
        counted = sorted((number[a], number[b], n) for (a, b), n in self._edges.items())
        edges = pd.DataFrame(counted, columns=["source", "target", "climbs"], dtype="int64")
        edges["weight"] = edges["climbs"] / edges.groupby("source")["climbs"].transform("sum")
        return optima, edges
