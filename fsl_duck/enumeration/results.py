"""What an enumeration keeps. None of it depends on how the work was cut up."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from fsl_duck.subsets import Space

MAX_STORED = 2**24
MAX_WITH_FOLD_SCORES = 2**16
BEST_PER_SIZE = 1000
# Bins are fixed before any score is known, so that chunks can add theirs up. They reach 32 score
# units each way, and the two at the ends take what lies beyond.
BINS_PER_UNIT = 1000
N_BINS = 64 * BINS_PER_UNIT


class Keep(NamedTuple):
    """Whether to keep every fitness, how many leaders of each size, and whether a census."""

    every_fitness: bool
    per_size: int
    census: bool = False

    @classmethod
    def of(cls, space: Space) -> "Keep":
        is_small = space.n_subsets <= MAX_WITH_FOLD_SCORES
        fits = space.n_subsets <= MAX_STORED
        return cls(fits, space.n_subsets if is_small else BEST_PER_SIZE, census=not fits)


class Floors(NamedTuple):
    """By size, the fitness and rank of the last leader; -inf while there is room for more."""

    fitness: np.ndarray
    ranks: np.ndarray


class Leaders(NamedTuple):
    """Some of the best subsets of each size, with `by_fold[subset, fold]`."""

    ranks: np.ndarray
    sizes: np.ndarray
    fitness: np.ndarray
    by_fold: np.ndarray

    @classmethod
    def among(cls, parts: Sequence["Leaders"], per_size: int) -> "Leaders":
        """Return the best of each size, by size and then by falling fitness and rising rank."""
        joined = cls(*map(np.concatenate, zip(*parts, strict=True)))
        order = np.lexsort((joined.ranks, -joined.fitness, joined.sizes))
        sizes = joined.sizes[order]
        return joined.take(order[np.arange(sizes.size) - sizes.searchsorted(sizes) < per_size])

    def take(self, places: np.ndarray) -> "Leaders":
        return Leaders(*(column[places] for column in self))

    def order(self) -> np.ndarray:
        """Return places by falling fitness; of tied ones the smallest, then the lowest rank."""
        return np.lexsort((self.ranks, self.sizes, -self.fitness))

    def best(self) -> int:
        return int(self.order()[0])


class Census(NamedTuple):
    """What is known of subsets that are not kept.

    `counts[i]` subsets have the size `cells[i] // N_BINS` and a fitness in bin `cells[i] % N_BINS`.
    The best fitness with each feature, and without it, is -inf where no subset was seen.
    """

    cells: np.ndarray
    counts: np.ndarray
    best_with: np.ndarray
    best_without: np.ndarray


class Chunk(NamedTuple):
    """What is kept of consecutive ranks, and how they were scored.

    It has every `fitness` or a `census`. Scores that were made elsewhere have no `leaders`.
    """

    ranks: range
    fitness: np.ndarray | None
    engine: str
    n_unconverged: int
    seconds: float
    environment: str
    libraries: str
    leaders: Leaders | None = None
    census: Census | None = None
