"""The objective that a user's own search gets."""

import math
from collections.abc import Callable, Iterable, Sequence
from operator import index
from typing import Any

from fsl_duck.errors import FslDuckError
from fsl_duck.search.objective import BudgetSpent
from fsl_duck.subsets import Space


class CountedObjective:
    """A stored landscape as a function: `objective(mask)` gives a fitness, and counts it.

    Bit i of a mask stands for `feature_names[i]`. A mask is feasible if it has `min_features` to
    `max_features` of the `n_features`. Every call is one of the `evaluations`, a repeat too.
    `trace` has the evaluations and the fitness at each improvement; the latest is `best_mask`.
    """

    def __init__(
        self,
        look_up: Callable[[int], float],
        space: Space,
        feature_names: Sequence[str],
        budget: float = math.inf,
    ) -> None:
        self._look_up, self.feature_names, self.budget = look_up, list(feature_names), budget
        self.n_features = space.n_features
        self.min_features, self.max_features = space.min_features, space.max_features
        self._stop = 1 << space.n_features
        self.evaluations = 0
        self.best_mask: int | None = None
        self.best_fitness = -math.inf
        self.trace: list[tuple[int, float]] = []

    def __call__(self, mask: int) -> float:
        if self.evaluations >= self.budget:
            raise BudgetSpent
        if type(mask) is not int:
            mask = self._whole(mask)
        if not self.is_feasible(mask):
            raise FslDuckError(
                f"The mask {mask} is infeasible. It must have {self.min_features} to "
                f"{self.max_features} of the lowest {self.n_features} bits; "
                "objective.is_feasible(mask) tells."
            )
        fitness = self._look_up(mask)
        self.evaluations += 1
        if fitness > self.best_fitness:
            self.best_mask, self.best_fitness = mask, fitness
            self.trace.append((self.evaluations, fitness))
        return fitness

    def is_feasible(self, mask: int) -> bool:
        return 0 <= mask < self._stop and (
            self.min_features <= mask.bit_count() <= self.max_features
        )

    def mask_of(self, flags: Iterable[Any]) -> int:
        """Return the mask of a true or a false for each feature."""
        return sum(1 << bit for bit, flag in enumerate(flags) if flag)

    def _whole(self, mask: Any) -> int:
        try:
            return index(mask)
        except TypeError:
            raise FslDuckError(
                f"A mask is a whole number, and this is a {type(mask).__name__}. "
                "objective.mask_of(flags) makes one from a flag for each feature."
            ) from None
