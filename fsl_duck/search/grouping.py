"""GreedyPGG: groups of redundant features, each led by a predominant one."""

from collections.abc import Iterator, Mapping

import numpy as np

from fsl_duck.scoring.uncertainty import Uncertainty
from fsl_duck.subsets.masks import features_of, mask_of, membership


class Members(Mapping[int, float]):
    """A group's features, in rising order, and each one's SU with the predominant feature.

    Groups overlap and can total millions of members, so they are held in arrays.
    """

    def __init__(self, features: np.ndarray, uncertainty: np.ndarray) -> None:
        self._features, self._uncertainty = features, uncertainty

    def __getitem__(self, feature: int) -> float:
        place = self._features.searchsorted(feature)
        if place == len(self) or self._features[place] != feature:
            raise KeyError(feature)
        return self._uncertainty.item(place)

    def __iter__(self) -> Iterator[int]:
        return iter(self._features.tolist())

    def __len__(self) -> int:
        return self._features.size


class Grouping:
    """The predominant groups of a table's relevant features, or of any subset of them.

    `predominant` lists the leaders of all relevant features by falling SU with the class.
    """

    def __init__(self, uncertainty: Uncertainty) -> None:
        self._uncertainty = uncertainty
        self._ranking = uncertainty.ranking()
        self._place = {feature: place for place, feature in enumerate(self._ranking)}
        self._covers: dict[int, int] = {}
        self.predominant = self.predominant_in(mask_of(self._ranking))

    def predominant_in(self, mask: int) -> list[int]:
        """Take a subset's features by falling SU; each that is in no group yet leads one.

        An irrelevant feature is in no group but its own.
        """
        leaders = []
        grouped = 0
        for feature in sorted(
            features_of(mask), key=lambda f: self._place.get(f, len(self._place))
        ):
            if not grouped >> feature & 1:
                leaders.append(feature)
                grouped |= self._cover(feature)
        return leaders

    def members(self, leader: int) -> Members:
        """Return the other features of a predominant feature's group, with their SU to it."""
        others = self._cover(leader) & ~mask_of(self.predominant)
        features = np.flatnonzero(membership(others, self._uncertainty.n_features))
        return Members(features, self._uncertainty.row(leader)[features])

    def _cover(self, leader: int) -> int:
        """Return the relevant features that say as much about `leader` as about the class."""
        if leader not in self._covers:
            relevance = self._uncertainty.relevance
            covered = (self._uncertainty.row(leader) >= relevance) & (relevance > 0)
            packed = np.packbits(covered, bitorder="little").tobytes()
            self._covers[leader] = int.from_bytes(packed, "little")
        return self._covers[leader]
