"""Run any search by its name."""

import math
from random import Random

import numpy as np

from fsl_duck.errors import FslDuckError, unknown
from fsl_duck.scoring.uncertainty import Uncertainty
from fsl_duck.search.genetic import evolve
from fsl_duck.search.grouping import Grouping
from fsl_duck.search.names import ALGORITHMS
from fsl_duck.search.objective import Objective
from fsl_duck.search.result import Result
from fsl_duck.search.scatter import GroupScatterSearch, PlainScatterSearch
from fsl_duck.search.sequential import backward, forward

_UNGUIDED = {"sfs-forward": forward, "sfs-backward": backward}


def run_search(
    algorithm: str,
    objective: Objective,
    rng: Random,
    max_features: int | None = None,
    uncertainty: Uncertainty | None = None,
    budget: float = math.inf,
) -> Result:
    """Run one search, whose result has at most `max_features` features.

    `uncertainty` describes the objective's features, and guides the two Scatter Searches.
    They and the GA plan for a `budget` of evaluations.
    """
    if algorithm not in ALGORITHMS:
        raise unknown("algorithm", algorithm, ALGORITHMS)
    limit = objective.n_features if max_features is None else max_features
    if algorithm in _UNGUIDED:
        return _UNGUIDED[algorithm](objective, limit, rng)
    if algorithm == "ga":
        return evolve(objective, limit, rng, budget)
    if algorithm == "ss":
        ranking = _rank_alone(objective) if uncertainty is None else uncertainty.ranking()
        return PlainScatterSearch(objective, ranking, limit, rng).run(budget)
    if uncertainty is None:
        raise FslDuckError(
            "pgss groups features by what they say about a class, so it needs the rows of a "
            "table with classes. Use ss, which can do without."
        )
    return GroupScatterSearch(objective, Grouping(uncertainty), limit, rng).run(budget)


def _rank_alone(objective: Objective) -> list[int]:
    """Return all features by the falling fitness that each has alone."""
    fitness = objective.neighbor_fitness(0, np.arange(objective.n_features))
    return np.argsort(-fitness, kind="stable").tolist()
