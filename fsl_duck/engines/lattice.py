"""A walk through subsets for any quantity that adds over features.

Each step adds one feature's term to a partial sum on a stack. Subsets that share their high bits
share those steps, so a run of consecutive masks takes one step a mask. Nothing is subtracted, so
rounding errors do not pile up along the walk.
"""

from typing import Any

import numpy as np

from fsl_duck.data.encoding import ALWAYS, Fold
from fsl_duck.simd.compiling import allocating_kernel, inlined

UNFINISHED = -1


@allocating_kernel
def plan_walk(masks: np.ndarray) -> np.ndarray:
    """Return steps (depth, bit, subset) that visit ascending, distinct masks.

    A step means `sums[depth + 1] = sums[depth] + terms[bit]`, after which `sums[depth + 1]`
    belongs to `masks[subset]`, unless the subset is UNFINISHED. The first step adds the ALWAYS
    columns, whose bit indexes the last of the terms.
    """
    n_bits = 0
    while masks[-1] >> n_bits:
        n_bits += 1
    steps = np.empty((1 + masks.size * n_bits, 3), np.int64)
    steps[0, 0], steps[0, 1], steps[0, 2] = 0, ALWAYS, UNFINISHED
    last, previous = 0, 0
    for subset, mask in enumerate(masks):
        if subset and mask <= previous:
            raise ValueError("A walk takes ascending, distinct masks.")
        depth = 1
        for bit in range(n_bits - 1, -1, -1):
            if mask >> bit & 1:
                if mask >> bit != previous >> bit:
                    last += 1
                    steps[last, 0], steps[last, 1], steps[last, 2] = depth, bit, UNFINISHED
                depth += 1
        steps[last, 2] = subset
        previous = mask
    return steps[: last + 1]


@inlined
def step_at(steps: np.ndarray, index: int) -> tuple[int, int, int]:
    return steps[index, 0], steps[index, 1], steps[index, 2]


@inlined
def selects(mask: Any, bit: Any) -> Any:
    """Say whether a mask selects the columns of a bit. Either may be an array."""
    return (mask >> np.maximum(bit, 0) & 1 == 1) | (bit == ALWAYS)


def total_over_columns(
    masks: np.ndarray, column_bits: np.ndarray, values: np.ndarray
) -> np.ndarray:
    """Return, for each mask, the sum of `values` over the columns that it selects."""
    by_bit = np.bincount(column_bits - ALWAYS, values)
    totals = np.full(masks.size, by_bit[0])
    for bit in np.flatnonzero(by_bit[1:]):
        totals += by_bit[1 + bit] * (masks >> bit & 1)
    return totals


def count_columns(fold: Fold, masks: np.ndarray) -> np.ndarray:
    """Return the number of columns that each mask selects."""
    return total_over_columns(masks, fold.column_bits, np.ones(fold.column_bits.size))
