"""The score of a cut, rounded as the installed scikit-learn rounds it.

Cuts often tie in exact arithmetic, and then the last digit chooses. Some compilers, Apple's among
them, fuse one of the score's two products with its subtraction, which changes that digit.
"""

import functools
from typing import Any, NamedTuple

import numpy as np
from sklearn.tree import DecisionTreeClassifier

from fsl_duck.simd.compiling import inlined
from fsl_duck.simd.lanes import fused_multiply_add, where

NO_CUT = -np.inf
# In place of a cut: scikit-learn might make a leaf instead, or is sure to.
DOUBTFUL, USELESS = -1, -2
ROUNDINGS = UNFUSED, RIGHT_FUSED, LEFT_FUSED = range(3)
UNKNOWN = -1

# The weights of two classes at each of three values. Both cuts are equally good, and no two of the
# ways to round their scores, nor extended precision, prefer the same cuts.
TIES = np.array(
    [
        [[1, 6], [2, 5], [1, 1]],
        [[1, 5], [3, 6], [3, 3]],
        [[2, 3], [1, 3], [2, 3]],
        [[4, 4], [3, 4], [1, 2]],
        [[1, 2], [1, 5], [1, 2]],
        [[2, 3], [3, 2], [4, 1]],
        [[3, 3], [3, 6], [1, 5]],
        [[1, 5], [1, 2], [3, 3]],
        [[3, 6], [2, 3], [1, 1]],
        [[1, 1], [1, 2], [1, 4]],
    ],
    dtype=np.float64,
)


class Criterion(NamedTuple):
    """The least weight that a cut must leave on each side, and one of ROUNDINGS."""

    min_leaf: int
    rounding: int


@inlined
def cut_scores(
    left: Any, left_squares: Any, right: Any, right_squares: Any, criterion: Criterion
) -> Any:
    """Score lanes of cuts, from each side's weight and the sum of its classes' squared weights."""
    left_impurity = 1.0 - left_squares / (left * left)
    right_impurity = 1.0 - right_squares / (right * right)
    left_part, right_part = left * -1.0 * left_impurity, right * -1.0 * right_impurity
    if criterion.rounding == UNFUSED:
        scores = right_part + left_part
    elif criterion.rounding == RIGHT_FUSED:
        scores = fused_multiply_add(right * -1.0, right_impurity, left_part)
    else:
        scores = fused_multiply_add(left * -1.0, left_impurity, right_part)
    return where((left >= criterion.min_leaf) & (right >= criterion.min_leaf), scores, NO_CUT)


@functools.cache
def installed_rounding() -> int:
    """Return the rounding under which TIES fall as in scikit-learn, or UNKNOWN."""
    x, y = np.repeat(np.arange(3.0), 2)[:, None], np.tile([0, 1], 3)
    stumps = (
        DecisionTreeClassifier(max_depth=1, random_state=0).fit(x, y, tie.ravel()) for tie in TIES
    )
    return rounding_that_prefers([int(stump.tree_.threshold[0]) for stump in stumps])


def rounding_that_prefers(cuts: list[int]) -> int:
    left = TIES.cumsum(axis=1)[:, :2]
    right = TIES.sum(axis=1, keepdims=True) - left
    sums = [part.sum(axis=2) for side in (left, right) for part in (side, side**2)]
    for rounding in ROUNDINGS:
        scores = cut_scores(sums[0], sums[1], sums[2], sums[3], Criterion(1, rounding))
        if scores.argmax(axis=1).tolist() == cuts:
            return rounding
    return UNKNOWN
