"""Estimates of a landscape that is too large to enumerate.

The budget goes first to independent pairs of neighbors, then to a census of how many of those
subsets are local optima, and what is left to hill climbs.
"""

from dataclasses import dataclass
from random import Random

import numpy as np
import pandas as pd

from fsl_duck.errors import FslDuckError
from fsl_duck.landscape.sampling_census import take_census
from fsl_duck.landscape.sampling_climbs import Budgeted, Climber
from fsl_duck.landscape.sampling_intervals import optimum_count, rank_correlation, share
from fsl_duck.search.genetic import random_subset
from fsl_duck.search.objective import Objective

MIN_BUDGET = 100
# A climb scores every neighbor at each step. Below this many evaluations a feature, it would
# rarely finish, and the budget is better spent on pairs.
CLIMB_BUDGET_PER_FEATURE = 10


@dataclass(frozen=True, eq=False)
class Sample:
    """What a budget of evaluations showed.

    `scored` maps the mask of each scored subset to its fitness. `estimates` has `measure`,
    `estimate`, and the `low` and `high` ends of a 95% interval; a null estimate is unknown, and
    a null `high` is open. `optima` holds proven local optima only: `optimum_id`, `subset` (the
    features of the lowest member), `fitness`, `hits` (climbs that ended there) and
    `plateau_size`. `edges` has `source`, `target`, `climbs` and `weight`, which sums to 1 for a
    source. `unfinished_climbs` proved no optimum.
    """

    scored: dict[int, float]
    estimates: pd.DataFrame
    optima: pd.DataFrame
    edges: pd.DataFrame
    unfinished_climbs: int


def sample_landscape(objective: Objective, budget: int, seed: int) -> Sample:
    """Estimate neutrality, ruggedness and the number of local optima from `budget` subsets."""
    _check_budget(objective, budget)
    rng = Random(seed)
    budgeted = Budgeted(objective, budget)
    can_climb = budget >= CLIMB_BUDGET_PER_FEATURE * objective.n_features
    n_pairs, census_limit = (budget // 8, budget * 0.6) if can_climb else (budget // 4, budget)

    draws = [_draw_move(objective, rng) for _ in range(n_pairs)]
    ends = [end for mask, bit in draws for end in (mask, mask ^ 1 << bit)]
    pairs = np.reshape(budgeted.fitness(ends), (-1, 2))
    census = take_census(budgeted, draws, census_limit, rng)

    climber = Climber(budgeted, rng)
    for mask in census.ids:
        climber.climb(mask)
    if can_climb:
        climber.explore()

    estimates = {
        "neutrality": share(int((pairs[:, 0] == pairs[:, 1]).sum()), n_pairs),
        "ruggedness": rank_correlation(pairs, np.random.default_rng(rng.getrandbits(64))),
        "n_local_optima": optimum_count(census, objective.n_features, len(climber.plateaus)),
    }
    frame = pd.DataFrame(
        map(tuple, estimates.values()), columns=["estimate", "low", "high"], dtype=float
    )
    frame.insert(0, "measure", list(estimates))
    return Sample(budgeted.scored, frame, *climber.network(), climber.unfinished)


def _check_budget(objective: Objective, budget: int) -> None:
    n_subsets = 2**objective.n_features - (not objective.empty_is_feasible)
    if n_subsets <= max(budget, MIN_BUDGET):
        raise FslDuckError(
            f"There are only {n_subsets:,} subsets, too few to sample with a budget of "
            f"{max(budget, MIN_BUDGET):,}. Score them all with: fsl-duck enumerate"
        )
    if budget < MIN_BUDGET:
        raise FslDuckError(
            f"A budget of {budget} is too small to estimate from. Give --budget {MIN_BUDGET} "
            "or more."
        )


def _draw_move(objective: Objective, rng: Random) -> tuple[int, int]:
    """Draw a subset uniformly, and the bit that leads to one of its neighbors."""
    mask = random_subset(objective, rng)
    while not objective.is_feasible(mask ^ 1 << (bit := rng.randrange(objective.n_features))):
        pass
    return mask, bit
