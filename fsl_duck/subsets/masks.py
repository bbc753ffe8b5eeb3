"""One subset is a mask: a Python integer, which holds any number of features."""

from collections.abc import Iterable
from random import Random

import numpy as np


def mask_of(features: Iterable[int]) -> int:
    """Return the mask of some distinct features."""
    return sum(1 << int(feature) for feature in features)


def membership(mask: int, n_features: int) -> np.ndarray:
    """Return, for each feature, whether it is in the subset."""
    packed = np.frombuffer(
        mask.to_bytes((max(n_features, mask.bit_length()) + 7) // 8, "little"), np.uint8
    )
    return np.unpackbits(packed, count=n_features, bitorder="little").view(bool)


def features_of(mask: int) -> list[int]:
    """Return a subset's features in rising order."""
    return membership(mask, mask.bit_length()).nonzero()[0].tolist()


def random_part(mask: int, size: int, rng: Random) -> int:
    """Return `size` of a subset's features drawn uniformly, or all if it has no more."""
    return mask if mask.bit_count() <= size else mask_of(rng.sample(features_of(mask), size))
