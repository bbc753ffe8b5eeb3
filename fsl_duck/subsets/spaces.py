"""The subsets that a landscape has, numbered by rank."""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from fsl_duck.subsets.batches import MASK_BITS, NONE, Combinations, NarrowMasks, Subsets
from fsl_duck.subsets.masks import features_of

MAX_SUBSETS = 10**12
# A landscape with every subset of more features than this is too large to store and to analyze.
MAX_COMPLETE = 24
_LONG_RUN = 4096


@dataclass(frozen=True)
class Space(ABC):
    """Every subset with `min_features` to `max_features` of `n_features` features.

    Rank 0 is the empty subset's, whether or not the space has it. Among subsets of one size, a
    lower rank is a lower mask.
    """

    n_features: int
    min_features: int
    max_features: int

    @property
    def sizes(self) -> range:
        return range(self.min_features, self.max_features + 1)

    @cached_property
    def n_subsets(self) -> int:
        return sum(map(self.count, self.sizes))

    def count(self, size: int) -> int:
        return math.comb(self.n_features, size)

    @property
    def ranks(self) -> range:
        first = min(self.min_features, 1)
        return range(first, first + self.n_subsets)

    def mask(self, rank: int) -> int:
        return self.subsets(range(rank, rank + 1)).mask(0)

    @abstractmethod
    def rank(self, mask: int) -> int: ...

    @abstractmethod
    def subsets(self, ranks: range | np.ndarray) -> Subsets:
        """Return the subsets of some distinct ranks."""


class AllSubsets(Space):
    """Subsets of any size. A subset's rank is its mask."""

    def rank(self, mask: int) -> int:
        return mask

    def subsets(self, ranks: range | np.ndarray) -> Subsets:
        return NarrowMasks(_as_array(ranks), self.n_features)


class UpToK(Space):
    """Subsets by size and then by mask, which is the combinatorial number system."""

    @cached_property
    def _first_ranks(self) -> np.ndarray:
        """The first rank of each size, from `min_features` on."""
        counts = list(map(self.count, self.sizes))
        return np.cumsum([self.ranks.start, *counts[:-1]])

    @cached_property
    def _binomials(self) -> np.ndarray:
        """`[k, c]` is c choose k, capped above any rank."""
        table = np.zeros((self.max_features + 1, self.n_features), np.int64)
        table[0] = 1
        for k in range(1, len(table)):
            table[k, 1:] = np.minimum(table[k - 1, :-1].cumsum(), 2 * MAX_SUBSETS)
        return table

    def rank(self, mask: int) -> int:
        members = features_of(mask)
        within = sum(math.comb(feature, k) for k, feature in enumerate(members, 1))
        return int(self._first_ranks[len(members) - self.min_features]) + within

    def subsets(self, ranks: range | np.ndarray) -> Subsets:
        if isinstance(ranks, range) and self._is_long_run(ranks):
            from fsl_duck.subsets.successors import fill_successors

            first = self._members(np.array(ranks[:1]))
            members = np.empty((len(ranks), first.size), np.int32)
            members[:1] = first
            fill_successors(members)
        else:
            members = self._members(_as_array(ranks))
        if self.n_features > MASK_BITS:
            return Combinations(members, self.n_features)
        return NarrowMasks(masks_of(members), self.n_features)

    def _is_long_run(self, ranks: range) -> bool:
        """Say whether these subsets have one size, and are enough to repay a compiled loop."""
        steps = self._first_ranks.searchsorted([ranks.start, ranks.stop - 1], "right")
        return len(ranks) >= _LONG_RUN and steps[0] == steps[1]

    def _members(self, ranks: np.ndarray) -> np.ndarray:
        ends = [ranks.min(), ranks.max()] if ranks.size else [self.ranks.start] * 2
        first, last = self._first_ranks.searchsorted(ends, "right") - 1
        members = np.full((ranks.size, max(1, self.sizes[last])), NONE, np.int32)
        for step in range(first, last + 1):
            size, left = self.sizes[step], ranks - self._first_ranks[step]
            rows: np.ndarray | slice = slice(None)
            if first < last:
                rows = (left >= 0) & (left < self.count(size))
                left = left[rows]
            for k in range(size, 1, -1):
                member = self._binomials[k].searchsorted(left, "right") - 1
                members[rows, k - 1] = member
                left -= self._binomials[k][member]
            if size:
                members[rows, 0] = left
        return members


def space_of(n_features: int, min_features: int = 1, max_features: int | None = None) -> Space:
    """Return the space of these sizes; without `max_features`, of all from `min_features` on."""
    largest = n_features if max_features is None else min(max_features, n_features)
    kind = AllSubsets if largest == n_features and min_features <= 1 else UpToK
    return kind(n_features, min_features, largest)


def masks_of(members: np.ndarray) -> np.ndarray:
    """Return the int64 masks of rows of members below 63."""
    # NONE looks up the last entry.
    bits = np.append(1 << np.arange(63), 0)
    masks = np.zeros(len(members), np.int64)
    for column in members.T:
        masks |= bits[column]
    return masks


def _as_array(ranks: range | np.ndarray) -> np.ndarray:
    if isinstance(ranks, range):
        return np.arange(ranks.start, ranks.stop, dtype=np.int64)
    return ranks.astype(np.int64, copy=False)
