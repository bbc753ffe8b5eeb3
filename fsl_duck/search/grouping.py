"""GreedyPGG: groups of redundant features, each led by a predominant one."""

import numpy as np

from fsl_duck.scoring.uncertainty import Uncertainty
from fsl_duck.search.masks import features_of, mask_of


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
        """Take a subset's features by falling SU; each that is in no group yet leads one."""
        leaders = []
        grouped = 0
        for feature in sorted(features_of(mask), key=self._place.__getitem__):
            if not grouped >> feature & 1:
                leaders.append(feature)
                grouped |= self._cover(feature)
        return leaders

    def members(self, leader: int) -> dict[int, float]:
        """Return the other features of a predominant feature's group, with their SU to it."""
        features = features_of(self._cover(leader) & ~mask_of(self.predominant))
        return dict(zip(features, self._uncertainty.row(leader)[features].tolist(), strict=True))

    def _cover(self, leader: int) -> int:
        """Return the relevant features that say as much about `leader` as about the class."""
        if leader not in self._covers:
            relevance = self._uncertainty.relevance
            covered = (self._uncertainty.row(leader) >= relevance) & (relevance > 0)
            packed = np.packbits(covered, bitorder="little").tobytes()
            self._covers[leader] = int.from_bytes(packed, "little")
        return self._covers[leader]
