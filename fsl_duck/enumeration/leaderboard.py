"""The best subsets of each size, as scores come in."""

import numpy as np

from fsl_duck.enumeration.results import Floors, Leaders
from fsl_duck.subsets import Space


class Leaderboard:
    """Keeps `per_size` leaders of each size. `floors` are those that others have reached."""

    def __init__(self, space: Space, per_size: int, floors: Floors | None = None) -> None:
        n_sizes = space.max_features + 1
        self.floors = floors or Floors(np.full(n_sizes, -np.inf), np.zeros(n_sizes, np.int64))
        self._per_size = per_size
        self._parts: list[Leaders] = []
        self._n_sorted = 0

    def contenders(self, first_rank: int, sizes: np.ndarray, fitness: np.ndarray) -> np.ndarray:
        """Return the places, in a run of consecutive ranks, of those that pass the floors."""
        places = np.flatnonzero(fitness >= self.floors.fitness.take(sizes))
        floor, last_rank = (column[sizes[places]] for column in self.floors)
        return places[(fitness[places] > floor) | (first_rank + places < last_rank)]

    def add(self, leaders: Leaders) -> None:
        self._parts.append(leaders)
        # Sorting only after the list has grown by half keeps its cost in proportion.
        if sum(len(part.ranks) for part in self._parts) > 1.5 * self._n_sorted + self._per_size:
            self.leaders()

    def leaders(self) -> Leaders:
        best = Leaders.among(self._parts, self._per_size)
        self._parts, self._n_sorted = [best], len(best.ranks)
        counts = np.bincount(best.sizes)
        last = best.take((counts.cumsum() - 1)[counts == self._per_size])
        self.floors = Floors(*map(np.copy, self.floors))
        self.floors.fitness[last.sizes], self.floors.ranks[last.sizes] = last.fitness, last.ranks
        return best
