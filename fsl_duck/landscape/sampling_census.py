"""A census of local optima: which of some uniformly drawn subsets are the id of one?

An optimum's id is its lowest member, so each optimum is counted once whatever its size.
"""

from collections.abc import Iterator
from random import Random
from typing import NamedTuple

import numpy as np

from fsl_duck.search.objective import Objective


class Census(NamedTuple):
    """The subsets proven to be ids, and the number that the budget left in doubt.

    For every subset drawn, `passed` counts the neighbors that did not rule it out, tried in
    random order, and `ruled_out` says whether the next one did.
    """

    ids: list[int]
    undecided: int
    passed: np.ndarray
    ruled_out: np.ndarray


def take_census(
    objective: Objective, moves: list[tuple[int, int]], limit: float, rng: Random
) -> Census:
    """Probe scored subsets, each first along its given bit, up to `limit` evaluations in all.

    The probes advance together, one subset each a round, so that a round is one batch.
    """
    probes = [_Probe(objective, mask, bit, rng) for mask, bit in moves]
    waiting = probes
    while True:
        wanted = {probe: mask for probe in waiting if (mask := next(probe.needs, None)) is not None}
        waiting = list(wanted)
        if not wanted or objective.evaluations + len(wanted) > limit:
            break
        objective.fitness(list(wanted.values()))
    return Census(
        [probe.mask for probe in probes if probe.is_id],
        len(waiting),
        np.array([probe.passed for probe in probes]),
        np.array([probe.ruled_out for probe in probes]),
    )


class _Probe:
    """Surveys one subset's plateau. `needs` yields each subset that must be scored to go on.

    One fitter neighbor of the plateau, or one lower member, settles the matter, so most probes
    end within a few subsets however wide or neutral the landscape is.
    """

    def __init__(self, objective: Objective, mask: int, first_bit: int, rng: Random) -> None:
        self._objective, self._rng = objective, rng
        self.mask = mask
        self.is_id = self.ruled_out = False
        self.passed = 0
        self.needs = self._survey(first_bit)

    def _survey(self, first_bit: int) -> Iterator[int]:
        mask, scored = self.mask, self._objective.scored
        members, met = [mask], {mask}
        for member in members:
            for bit in self._shuffled_bits(first_bit):
                neighbor = member ^ 1 << bit
                if neighbor in met or not self._objective.is_feasible(neighbor):
                    continue
                if neighbor not in scored:
                    yield neighbor
                is_equal = scored[neighbor] == scored[mask]
                if scored[neighbor] > scored[mask] or (is_equal and neighbor < mask):
                    self.ruled_out = member == mask
                    return
                self.passed += member == mask
                if is_equal:
                    members.append(neighbor)
                    met.add(neighbor)
        self.is_id = True

    def _shuffled_bits(self, first: int) -> Iterator[int]:
        """Yield every bit once. They are drawn as needed, since few of thousands ever are."""
        yield first
        n, drawn = self._objective.n_features, {first}
        while len(drawn) < n:
            if (bit := self._rng.randrange(n)) not in drawn:
                drawn.add(bit)
                yield bit
