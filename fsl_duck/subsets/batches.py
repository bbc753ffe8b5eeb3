"""Many distinct subsets, in the two layouts that kernels take: batches of masks, and members."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from fsl_duck.subsets.masks import features_of, mask_of

# The bits of an int64 that a kernel may use.
MASK_BITS = 62
# Fills the rows of `members` that are shorter than the longest.
NONE = -1


class Batch(NamedTuple):
    """Subsets that have the `shared` features, and `varying[i]` where their mask has bit i.

    Both lists rise. `places` says where these subsets stand among all that were asked for.
    """

    shared: np.ndarray
    varying: np.ndarray
    masks: np.ndarray
    places: np.ndarray | slice


class Subsets(ABC):
    """Distinct subsets of `n_features` features, in a fixed order. Each layout is made once."""

    n_features: int

    @abstractmethod
    def __len__(self) -> int: ...

    @abstractmethod
    def mask(self, place: int) -> int:
        """Return one of the subsets."""

    @property
    @abstractmethod
    def members(self) -> np.ndarray:
        """An int32 row for each subset: its features in rising order, and then NONE."""

    @abstractmethod
    def _batches(self) -> Iterator[Batch]: ...

    @cached_property
    def _cut(self) -> list[Batch]:
        return list(self._batches())

    def batches(self) -> list[Batch]:
        """Return batches that hold each subset once. A narrow table has one, with no `shared`."""
        return self._cut

    @cached_property
    def sizes(self) -> np.ndarray:
        sizes = np.zeros(len(self), np.int32)
        for column in self.members.T:
            sizes += column != NONE
        return sizes


class NarrowMasks(Subsets):
    """Subsets of a table whose masks fit an int64."""

    def __init__(self, masks: np.ndarray, n_features: int) -> None:
        self.masks, self.n_features = masks, n_features

    def __len__(self) -> int:
        return self.masks.size

    def mask(self, place: int) -> int:
        return int(self.masks[place])

    @cached_property
    def sizes(self) -> np.ndarray:
        return np.bitwise_count(self.masks)

    @cached_property
    def members(self) -> np.ndarray:
        members = np.empty((len(self), self.sizes.max(initial=0)), np.int32)
        left = self.masks.copy()
        for column in members.T:
            lowest = left & -left
            column[:] = np.where(left, np.bitwise_count(lowest - 1).astype(np.int32), NONE)
            left ^= lowest
        return members

    def _batches(self) -> Iterator[Batch]:
        yield Batch(np.arange(0), np.arange(self.n_features), self.masks, slice(None))


class WideMasks(Subsets):
    """Any subsets of a wider table, such as a search asks for."""

    def __init__(self, masks: Sequence[int], n_features: int) -> None:
        self._masks, self.n_features = masks, n_features

    def __len__(self) -> int:
        return len(self._masks)

    def mask(self, place: int) -> int:
        return self._masks[place]

    @cached_property
    def members(self) -> np.ndarray:
        longest = max((mask.bit_count() for mask in self._masks), default=0)
        members = np.full((len(self), longest), NONE, np.int32)
        for row, mask in zip(members, self._masks, strict=True):
            row[: mask.bit_count()] = features_of(mask)
        return members

    def _batches(self) -> Iterator[Batch]:
        """Cut the list into runs whose subsets differ in few enough features."""
        start = differing = 0
        for place, mask in enumerate(self._masks):
            widened = differing | mask ^ self._masks[start]
            if widened.bit_count() > MASK_BITS:
                yield self._batch(slice(start, place), differing)
                start, widened = place, 0
            differing = widened
        if self._masks:
            yield self._batch(slice(start, len(self)), differing)

    def _batch(self, places: slice, differing: int) -> Batch:
        run, varying = self._masks[places], features_of(differing)
        bit_of = {feature: bit for bit, feature in enumerate(varying)}
        masks = [mask_of(map(bit_of.__getitem__, features_of(mask & differing))) for mask in run]
        shared = features_of(run[0] & ~differing)
        return Batch(
            np.array(shared, np.int64),
            np.array(varying, np.int64),
            np.array(masks, np.int64),
            places,
        )


class Combinations(Subsets):
    """Small subsets of a wider table, in the order of `UpToK`: the lowest member moves fastest."""

    def __init__(self, members: np.ndarray, n_features: int) -> None:
        self._members, self.n_features = members, n_features

    def __len__(self) -> int:
        return len(self._members)

    def mask(self, place: int) -> int:
        row = self._members[place]
        return mask_of(row[row != NONE])

    @property
    def members(self) -> np.ndarray:
        return self._members

    def _batches(self) -> Iterator[Batch]:
        """Tile the two lowest members, each over half of the bits; the others are shared."""
        tiles = self._members.copy()
        tiles[:, :2] //= MASK_BITS // 2
        order = np.lexsort(tiles.T)
        starts = np.flatnonzero((np.diff(tiles[order], axis=0) != 0).any(axis=1)) + 1
        for places in np.split(order, starts):
            first = self._members[places[0]].astype(np.int64)
            first = first[first != NONE]
            lowest = self._members[places, : min(2, first.size)]
            varying, bits = np.unique(lowest, return_inverse=True)
            masks = (1 << bits.reshape(lowest.shape).astype(np.int64)).sum(axis=1)
            yield Batch(first[2:], varying.astype(np.int64), masks, places)


def subsets_of(masks: Sequence[int] | np.ndarray, n_features: int) -> Subsets:
    """Return some distinct masks as `Subsets`."""
    if n_features <= MASK_BITS:
        return NarrowMasks(np.asarray(masks, dtype=np.int64), n_features)
    return WideMasks([int(mask) for mask in masks], n_features)
