"""Subsets of features: one (`masks`), many (`Subsets`), and all that a landscape has (`Space`)."""

from fsl_duck.subsets.batches import MASK_BITS, NONE, Batch, Subsets, subsets_of
from fsl_duck.subsets.spaces import AllSubsets, Space, UpToK, space_of

__all__ = [
    "MASK_BITS",
    "NONE",
    "AllSubsets",
    "Batch",
    "Space",
    "Subsets",
    "UpToK",
    "space_of",
    "subsets_of",
]
