"""The arrays that the kernels read and write."""

from typing import NamedTuple

import numpy as np

from fsl_duck.simd.lanes import WIDTH

# What a product or a sum may be off by, relative to its terms: 16 roundings in one direction.
ROUNDOFF = 2.0**-49
# A column of zeros, which pads short subsets.
VOID = 0
ROW_BLOCK = 4 * WIDTH


class Products(NamedTuple):
    """What the first state is filled from."""

    # [column, 6]: the four diagonals, the variance and the squared offset.
    diagonals: np.ndarray
    # [column, target, 2] and [target, 3]: the first matrices' cells that involve a target.
    edges: np.ndarray
    corners: np.ndarray
    # [cell of a triangle, 2]: TRAIN and TEST. If empty, they are products of `vectors[column]`,
    # whose first `train_length` cells are for TRAIN.
    table: np.ndarray
    vectors: np.ndarray
    train_length: int


class Bounds(NamedTuple):
    """The constants of the proof."""

    # NOISE if columns that look dependent are known to be so, and otherwise negative.
    repeats: float
    # No singular value is cut off while skew * (variance + base_variance) < max_skew. That product
    # times `skew_error`, and `base_error`, add to the squared error of the predictions.
    base_variance: float
    max_skew: float
    skew_error: float
    base_error: float
    # The mean square is off by at most these multiples of that squared error and of itself.
    error_weight: float
    square_weight: float


class Rows(NamedTuple):
    """What predictions are made from.

    One is the coefficients times `values[column, test row]`, which is padded to ROW_BLOCKs, plus
    `intercepts[target]`, plus `shrinkage` times what is left of the target in TRAIN.
    """

    values: np.ndarray
    intercepts: np.ndarray
    shrinkage: float
    # Zero if no predictions are wanted.
    n_rows: int


class Workspace(NamedTuple):
    """Scratch arrays. A position is a row of the first state: a target, or a column a lane."""

    states: np.ndarray
    columns: np.ndarray
    changed: np.ndarray
    sums: np.ndarray
    multipliers: np.ndarray
    # The positions that were eliminated, ascending, and their coefficients.
    path: np.ndarray
    coefficients: np.ndarray
    # The subset in each lane, or -1.
    subsets: np.ndarray


class Output(NamedTuple):
    """`Fits`, as the kernels write them. `summary` has its first four fields, with WIDTH cells to
    spare and the errors squared. `rows` is flat, with a ROW_BLOCK to spare.
    """

    summary: np.ndarray
    rows: np.ndarray
    explained: np.ndarray


class Fits(NamedTuple):
    """What is known of each subset's fit. Bounds are infinite where nothing is proven."""

    # The first target's mean squared test error, and a bound on its error.
    squares: np.ndarray
    square_errors: np.ndarray
    ranks: np.ndarray
    # The rest is filled if predictions are wanted: a bound on their root mean square error; they,
    # by (subset, target, row); and the fitted targets' products, in a lower triangle each.
    errors: np.ndarray
    rows: np.ndarray
    explained: np.ndarray
