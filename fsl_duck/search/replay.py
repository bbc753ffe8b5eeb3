"""Searches replayed on an enumerated landscape, where the best fitness is known."""

import math
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from random import Random
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from fsl_duck.errors import FslDuckError
from fsl_duck.scoring.uncertainty import Uncertainty
from fsl_duck.search.algorithms import run_search
from fsl_duck.search.counted import CountedObjective
from fsl_duck.search.objective import BudgetSpent, KnownObjective
from fsl_duck.search.result import Solution
from fsl_duck.search.sequential import success_chance
from fsl_duck.subsets import Space, space_of

OwnSearch = Callable[[CountedObjective, np.random.Generator], Any]
_COLUMNS = {
    "run": "int64",
    "final_mask": "Int64",
    "final_fitness": "float64",
    "evaluations": "int64",
    "evaluations_to_best": "Int64",
    "success": "bool",
}


@dataclass(frozen=True, eq=False)
class Terrain:
    """A landscape as searches need it. `score` takes distinct, feasible masks.

    `by_mask` is the fitness of a complete landscape, and `uncertainty` guides Scatter Search.
    """

    space: Space
    feature_names: Sequence[str]
    score: Callable[[list[int]], list[float]]
    best_fitness: float
    by_mask: np.ndarray | None = None
    uncertainty: Uncertainty | None = None

    @classmethod
    def complete(cls, fitness: np.ndarray, names: Sequence[str] = (), **rest: Any) -> "Terrain":
        """`fitness` is by mask, with -inf at 0 where that is infeasible."""
        space, item = (
            space_of(fitness.size.bit_length() - 1, int(np.isinf(fitness[0]))),
            fitness.item,
        )
        return cls(
            space, names, lambda masks: list(map(item, masks)), fitness.max(), fitness, **rest
        )

    def counted(self, budget: float = math.inf) -> CountedObjective:
        look_up = (
            (lambda mask: self.score([mask])[0]) if self.by_mask is None else self.by_mask.item
        )
        return CountedObjective(look_up, self.space, self.feature_names, budget)


class Replay(NamedTuple):
    """A row for each run, and one for each improvement in a run."""

    runs: pd.DataFrame
    traces: pd.DataFrame


class _Run(NamedTuple):
    final: Solution
    evaluations: int
    trace: list[tuple[int, float]]


def replay(
    terrain: Terrain,
    algorithm: str | OwnSearch,
    runs: int = 31,
    seed: int = 0,
    budget: int | None = None,
) -> Replay:
    """Run a built-in search, or a user's function, `runs` times.

    Without a `budget` a built-in search runs to its own end, and a function gets n squared. A run
    that evaluates nothing ends on mask 0, with a null fitness.
    """
    rows, points = [], []
    for number in range(runs):
        if isinstance(algorithm, str):
            run = _built_in(terrain, algorithm, Random(f"{seed}:{number}"), budget or math.inf)
        else:
            rng = np.random.default_rng([seed % 2**64, number])
            run = _own(terrain, algorithm, rng, budget or terrain.space.n_features**2)
        to_best = next((at for at, fitness in run.trace if fitness >= terrain.best_fitness), None)
        mask = run.final.mask if terrain.space.n_features < 64 else None
        final = run.final.fitness if math.isfinite(run.final.fitness) else None
        rows.append((number, mask, final, run.evaluations, to_best, to_best is not None))
        points += [(number, *point) for point in run.trace]
    return Replay(
        pd.DataFrame(rows, columns=list(_COLUMNS), dtype=object).astype(_COLUMNS),
        pd.DataFrame(points, columns=["run", "evaluations", "best_fitness"]),
    )


def _built_in(terrain: Terrain, algorithm: str, rng: Random, budget: float) -> _Run:
    space, final = terrain.space, None
    objective = KnownObjective(space, terrain.score, budget)
    with suppress(BudgetSpent):
        final = run_search(
            algorithm, objective, rng, space.max_features, terrain.uncertainty, budget
        ).best
    trace, best = [], Solution(0, -math.inf)
    for evaluations, (mask, fitness) in enumerate(objective.scored.items(), 1):
        if fitness > best.fitness:
            best = Solution(mask, fitness)
            trace.append((evaluations, fitness))
    return _Run(final or best, objective.evaluations, trace)


def _own(terrain: Terrain, function: OwnSearch, rng: np.random.Generator, budget: int) -> _Run:
    objective = terrain.counted(budget)
    try:
        with suppress(BudgetSpent):
            function(objective, rng)
    except (Exception, SystemExit) as error:
        cause = error if isinstance(error, FslDuckError) else f"{type(error).__name__}: {error}"
        raise FslDuckError(
            f"It failed after {objective.evaluations:,} evaluations. {str(cause).rstrip('.')}."
        ) from error
    final = Solution(objective.best_mask or 0, objective.best_fitness)
    return _Run(final, objective.evaluations, objective.trace)


def success_probability(fitness: np.ndarray, algorithm: str) -> float | None:
    """Return the exact chance that a run of SFS succeeds, or None for any other search."""
    starts = {"sfs-forward": 0, "sfs-backward": fitness.size - 1}
    return success_chance(fitness, starts[algorithm]) if algorithm in starts else None
