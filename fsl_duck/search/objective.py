"""What a search may ask of the thing it searches."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

import numpy as np

from fsl_duck.subsets import Space

if TYPE_CHECKING:
    from fsl_duck.scoring.scorer import Scorer

# A list of features is far larger than its mask, so wide subsets reach a model in pieces.
_FEATURES_AT_ONCE = 2**20


class Objective(ABC):
    """A fitness to maximize over subsets, given as masks of any width.

    `scored` holds each subset that `fitness` has evaluated, in order; none is evaluated twice.
    An infeasible empty subset has fitness -inf and is never evaluated.
    """

    def __init__(self, n_features: int, empty_is_feasible: bool = False) -> None:
        self.n_features = n_features
        self.empty_is_feasible = empty_is_feasible
        self.scored: dict[int, float] = {}

    @abstractmethod
    def _score(self, masks: list[int]) -> list[float]:
        """Return the fitness of distinct, feasible subsets that have not been scored."""

    @property
    def evaluations(self) -> int:
        return len(self.scored)

    def is_feasible(self, mask: int) -> bool:
        return mask != 0 or self.empty_is_feasible

    def fitness(self, masks: Sequence[int]) -> list[float]:
        """Return the fitness of each subset. The new ones are scored in one batch."""
        scored = self.scored
        new = [mask for mask in masks if mask not in scored and self.is_feasible(mask)]
        if new:
            new = list(dict.fromkeys(new))
            scored.update(zip(new, self._score(new), strict=True))
        return [scored.get(mask, -math.inf) for mask in masks]

    def neighbor_fitness(self, mask: int, features: np.ndarray) -> np.ndarray:
        """Return the fitness of a subset with each of `features` flipped in turn."""
        return np.array(self.fitness([mask ^ (1 << feature) for feature in features.tolist()]))


class BudgetSpent(BaseException):
    """Ends a search. It is no Exception, so that a search which catches those is ended too."""


class KnownObjective(Objective):
    """An enumerated landscape, which ends the search after `budget` evaluations."""

    def __init__(
        self, space: Space, score: Callable[[list[int]], list[float]], budget: float = math.inf
    ) -> None:
        super().__init__(space.n_features, space.min_features == 0)
        self._look_up, self._budget = score, budget

    def _score(self, masks: list[int]) -> list[float]:
        if len(masks) > (left := self._budget - len(self.scored)):
            last = masks[: int(left)]
            self.scored.update(zip(last, self._look_up(last), strict=True))
            raise BudgetSpent
        return self._look_up(masks)


class RankedObjective(Objective):
    """A bounded landscape: fitness indexed by rank."""

    def __init__(self, fitness: np.ndarray, space: Space) -> None:
        super().__init__(space.n_features, space.min_features == 0)
        self._fitness, self._space = fitness, space

    def _score(self, masks: list[int]) -> list[float]:
        return self._fitness[list(map(self._space.rank, masks))].tolist()


class ModelObjective(Objective):
    """A model's cross-validated score, computed when it is first asked for."""

    def __init__(self, scorer: "Scorer") -> None:
        super().__init__(scorer.n_features, scorer.layout.first_mask == 0)
        self._scorer = scorer

    def _score(self, masks: list[int]) -> list[float]:
        size = max(1, _FEATURES_AT_ONCE // self.n_features)
        fitness: list[float] = []
        for start in range(0, len(masks), size):
            fitness += self._scorer.fitness(masks[start : start + size]).tolist()
        return fitness
