"""What a search hands back."""

from typing import NamedTuple


class Solution(NamedTuple):
    mask: int
    fitness: float

    def rank(self) -> tuple[float, int, int]:
        """Sort fittest first; among equals the smallest, then the lowest mask."""
        return -self.fitness, self.mask.bit_count(), self.mask


class Progress(NamedTuple):
    """The best merit after a step or round, and the evaluations spent by then."""

    step: int
    evaluations: int
    merit: float


class Result(NamedTuple):
    best: Solution
    trace: list[Progress]
