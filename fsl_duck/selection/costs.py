"""What subsets cost, and which of them may be chosen."""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from fsl_duck.data.raw import listed
from fsl_duck.errors import FslDuckError
from fsl_duck.subsets.batches import NarrowMasks, Subsets

# So that 0.1 and 0.2 fit within 0.3.
_DECIMALS = 9
_BITS_OF_A_BYTE = np.arange(256)[:, None] >> np.arange(8) & 1


class Prices(NamedTuple):
    """The cost of each bit, that of the kept features together, and the most to spend."""

    by_bit: np.ndarray
    kept: float = 0.0
    limit: float = math.inf

    def of(self, subsets: Subsets) -> np.ndarray:
        padded = np.append(self.by_bit, np.zeros(8))
        if isinstance(subsets, NarrowMasks):
            totals = sum(
                (_BITS_OF_A_BYTE @ padded[low : low + 8])[subsets.masks >> low & 255]
                for low in range(0, self.by_bit.size, 8)
            )
        else:
            # NONE looks up the last entry.
            totals = padded[subsets.members].sum(axis=1)
        return np.round(totals + self.kept, _DECIMALS)

    @property
    def most_features(self) -> int:
        """The size of the largest affordable subset."""
        totals = np.round(np.sort(self.by_bit).cumsum() + self.kept, _DECIMALS)
        return int(np.count_nonzero(totals <= self.limit))


class Budget(NamedTuple):
    """A user's costs by name, and the most to spend. Without costs, each feature costs 1."""

    costs: Mapping[str, float] | None = None
    limit: float | None = None

    def prices(
        self, features: Sequence[str], kept: Sequence[str], bundles: Mapping[str, Sequence[str]]
    ) -> Prices:
        """Price a landscape's features. A bundle without a cost of its own costs its columns'."""
        costs = dict.fromkeys([*features, *kept], 1.0) if self.costs is None else self.costs
        parts = {n: [n] if n in costs else bundles.get(n, [n]) for n in (*features, *kept)}
        if lacking := [name for each in parts.values() for name in each if name not in costs]:
            unused = [name for name in costs if not any(name in each for each in parts.values())]
            raise FslDuckError(
                f"The costs lack {listed(lacking)}. Give every feature a cost; 0 is free."
                + (f" They list {listed(unused)}, which no feature is called." if unused else "")
            )
        total = {name: sum(costs[part] for part in each) for name, each in parts.items()}
        prices = Prices(
            np.array([total[name] for name in features]),
            sum(total[name] for name in kept),
            math.inf if self.limit is None else self.limit,
        )
        least = round(prices.kept if kept else prices.by_bit.min(), _DECIMALS)
        if not least <= prices.limit:
            what = "the kept features cost" if kept else "the cheapest feature costs"
            raise FslDuckError(f"--max-cost is {prices.limit:g}, and {what} {least:g}. Raise it.")
        return prices
