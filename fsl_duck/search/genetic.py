"""The steady-state genetic algorithm of the landscape paper."""

import math
from random import Random

from fsl_duck.search.objective import Objective
from fsl_duck.search.result import Progress, Result, Solution
from fsl_duck.subsets.masks import random_part


def evolve(
    objective: Objective, max_features: int, rng: Random, budget: float = math.inf
) -> Result:
    """Evolve n random subsets until n² have been tried, repeats and empty children included.

    Under a `budget` it goes on until that is spent, or ten times as many have been tried.
    A subset above `max_features` loses features at random before it is evaluated.
    """
    n = objective.n_features
    masks = [random_part(random_subset(objective, rng), max_features, rng) for _ in range(n)]
    fitness = objective.fitness(masks)
    trace = [Progress(0, objective.evaluations, max(fitness))]
    n_generations = n if math.isinf(budget) or n == 1 else math.ceil(10 * budget / n)
    for generation in range(1, n_generations):
        if objective.evaluations >= budget:
            break
        for _ in range(n):
            child = random_part(_child(masks, rng), max_features, rng)
            # An infeasible child has fitness -inf, so it is always worse.
            [child_fitness], lowest = objective.fitness([child]), min(fitness)
            if child_fitness >= lowest:
                worst = fitness.index(lowest)
                masks[worst], fitness[worst] = child, child_fitness
        trace.append(Progress(generation, objective.evaluations, max(fitness)))
    return Result(min(map(Solution, masks, fitness), key=Solution.rank), trace)


def random_subset(objective: Objective, rng: Random) -> int:
    """Draw uniformly among the feasible subsets."""
    while not objective.is_feasible(mask := rng.getrandbits(objective.n_features)):
        pass
    return mask


def _child(masks: list[int], rng: Random) -> int:
    """Cross two distinct members uniformly, then flip each bit with chance 1/n."""
    n = len(masks)
    first = rng.randrange(n)
    second = (first + rng.randrange(1, n)) % n
    from_first = rng.getrandbits(n)
    child = masks[first] & from_first | masks[second] & ~from_first
    draw, rate = rng.random, 1 / n
    for bit in range(n):
        if draw() < rate:
            child ^= 1 << bit
    return child
