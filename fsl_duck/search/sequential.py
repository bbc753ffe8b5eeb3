"""Sequential feature selection, forward and backward."""

from collections.abc import Iterator
from random import Random

import numpy as np

from fsl_duck.search.objective import Objective
from fsl_duck.search.result import Progress, Result, Solution
from fsl_duck.subsets.masks import membership


def solution_at(objective: Objective, mask: int) -> Solution:
    return Solution(mask, objective.fitness([mask])[0])


def best_flip(
    objective: Objective, mask: int, features: np.ndarray, rng: Random | None = None
) -> Solution:
    """Return the fittest neighbor over `features`. Without `rng`, the first wins a tie."""
    fitness = objective.neighbor_fitness(mask, features)
    winner = fitness.argmax()
    if rng is not None:
        winner = rng.choice((fitness == fitness[winner]).nonzero()[0].tolist())
    return Solution(mask ^ (1 << features.item(winner)), fitness.item(winner))


def additions(
    objective: Objective,
    start: Solution,
    features: np.ndarray,
    max_features: int,
    rng: Random | None = None,
) -> Iterator[Solution]:
    """Yield the steps of forward selection from `start`, while a step strictly improves."""
    current = start
    while current.mask.bit_count() < max_features:
        features = features[~membership(current.mask, objective.n_features)[features]]
        if features.size == 0:
            return
        step = best_flip(objective, current.mask, features, rng)
        if step.fitness <= current.fitness:
            return
        current = step
        yield current


def forward(objective: Objective, max_features: int, rng: Random | None = None) -> Result:
    """Select forward from the empty subset. Without `rng`, the lowest feature wins a tie."""
    best = solution_at(objective, 0)
    trace = []
    steps = additions(objective, best, np.arange(objective.n_features), max_features, rng)
    for number, best in enumerate(steps, 1):
        trace.append(Progress(number, objective.evaluations, best.fitness))
    return Result(best, trace)


def backward(objective: Objective, max_features: int, rng: Random | None = None) -> Result:
    """Select backward from the full set. Above `max_features` even a losing step is taken."""
    best = solution_at(objective, (1 << objective.n_features) - 1)
    trace = [Progress(0, objective.evaluations, best.fitness)]
    while best.mask:
        members = membership(best.mask, objective.n_features).nonzero()[0]
        step = best_flip(objective, best.mask, members, rng)
        if step.fitness <= best.fitness and members.size <= max_features:
            break
        best = step
        trace.append(Progress(len(trace), objective.evaluations, best.fitness))
    return Result(best, trace)


def success_chance(fitness: np.ndarray, start: int) -> float:
    """Return the exact chance that selection from the empty or full `start` finds a best subset.

    A run that evaluates a best subset also moves to one, so it is enough to follow the chance
    of standing on each subset, one size at a time, and to add up what stops on a best one.
    """
    bits = [1 << bit for bit in range(fitness.size.bit_length() - 1)]
    best = fitness.max()
    reach = np.zeros(fitness.size)
    reach[start] = 1.0
    frontier = np.array([start])
    success = failure = 0.0
    while frontier.size:
        top, ties = _best_steps(fitness, frontier, start, bits)
        moving = top > fitness[frontier]
        ends = frontier[~moving]
        success += reach[ends[fitness[ends] == best]].sum()
        failure += reach[ends[fitness[ends] < best]].sum()
        frontier, ties = frontier[moving], ties[moving]
        share = reach[frontier] / np.bitwise_count(ties)
        reached = []
        for bit in bits:
            taken = np.flatnonzero(ties & bit)
            targets = frontier[taken] ^ bit
            reached.append(targets[reach[targets] == 0])
            reach[targets] += share[taken]
        frontier = np.sort(np.concatenate(reached))
    # The two add up to 1 only within rounding, and a certain success must be exactly 1.
    return float(success / (success + failure))


def _best_steps(
    fitness: np.ndarray, masks: np.ndarray, start: int, bits: list[int]
) -> tuple[np.ndarray, np.ndarray]:
    """Return the fitness of each mask's best step away from `start`, and the bits that tie."""
    top = np.full(masks.size, -np.inf)
    ties = np.zeros_like(masks)
    for bit in bits:
        rows = np.flatnonzero((masks & bit) == (start & bit))
        step, known = fitness[masks[rows] ^ bit], top[rows]
        ties[rows] = ties[rows] * (step <= known) | bit * (step >= known)
        top[rows] = np.maximum(step, known)
    return top, ties
