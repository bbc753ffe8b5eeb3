"""Counting subsets as they pass: a histogram for each size, and each feature's best scores."""

import numpy as np

from fsl_duck.compiling import compiled
from fsl_duck.enumeration.results import BINS_PER_UNIT, N_BINS, Census
from fsl_duck.subsets import NONE, Space, Subsets
from fsl_duck.subsets.batches import NarrowMasks


class CensusTaker:
    def __init__(self, space: Space, unit: float) -> None:
        self._unit = unit
        self._counts = np.zeros((space.max_features + 1, N_BINS), np.int64)
        self._with, self._without = np.full((2, space.n_features), -np.inf)

    def add(self, subsets: Subsets, fitness: np.ndarray) -> None:
        sizes = subsets.sizes.astype(np.int32, copy=False)
        _count(sizes, fitness, BINS_PER_UNIT / self._unit, self._counts)
        if isinstance(subsets, NarrowMasks):
            _raise_by_masks(subsets.masks, fitness, self._with, self._without)
        else:
            _raise_by_members(subsets.members, fitness, self._with, self._without)

    def census(self) -> Census:
        cells = np.flatnonzero(self._counts)
        return Census(cells, self._counts.ravel()[cells], self._with, self._without)


@compiled
def _count(sizes: np.ndarray, fitness: np.ndarray, scale: float, counts: np.ndarray) -> None:
    for place, size in enumerate(sizes):
        # Fitness is a multiple of a millionth of a bin, so this keeps an edge in its own bin.
        position = fitness[place] * scale + (N_BINS // 2 + 1e-7)
        counts[size, int(min(max(position, 0.0), N_BINS - 1.0))] += 1


@compiled
def _raise_by_masks(
    masks: np.ndarray, fitness: np.ndarray, best_with: np.ndarray, best_without: np.ndarray
) -> None:
    somewhere, everywhere = 0, -1
    for mask in masks:
        somewhere, everywhere = somewhere | mask, everywhere & mask
    lowest = -np.inf
    for place, mask in enumerate(masks):
        if fitness[place] > lowest:
            lowest = np.inf
            for bit in range(best_with.size):
                best = best_with if mask >> bit & 1 else best_without
                best[bit] = max(best[bit], fitness[place])
                if somewhere >> bit & 1:
                    lowest = min(lowest, best_with[bit])
                if not everywhere >> bit & 1:
                    lowest = min(lowest, best_without[bit])


@compiled
def _raise_by_members(
    members: np.ndarray, fitness: np.ndarray, best_with: np.ndarray, best_without: np.ndarray
) -> None:
    top, (n_subsets, width) = fitness.argmax(), members.shape
    for place in range(n_subsets):
        for k in range(width):
            member = members[place, k]
            if member != NONE:
                best_with[member] = max(best_with[member], fitness[place])
    # The fittest subset settles this for every feature but its own.
    in_top = np.zeros(best_with.size, np.bool_)
    for own in members[top]:
        if own != NONE:
            in_top[own] = True
            best_without[own] = _best_lacking(own, members, fitness, best_without[own])
    for feature in range(best_with.size):
        if not in_top[feature]:
            best_without[feature] = max(best_without[feature], fitness[top])


@compiled
def _best_lacking(feature: int, members: np.ndarray, fitness: np.ndarray, best: float) -> float:
    for place in range(fitness.size):
        if fitness[place] > best and feature not in members[place]:
            best = fitness[place]
    return best
