"""A fold's columns, made ready for elimination: of unit length, and no feature repeating itself."""

import math
from itertools import combinations
from typing import NamedTuple

import numpy as np
from scipy.sparse.csgraph import connected_components

from fsl_duck.data.encoding import ALWAYS
from fsl_duck.engines.gram.elimination import HUGE, NOISE

# Among columns of unit length, a singular value below this is zero but for rounding.
EXACTLY_ZERO = 1e-12
# Wider matrices are not worth factorizing in advance.
MOST_FACTORIZED = 512
_MOST_COMBINATIONS = 2000
_SHORTEST = 1e-50


class Columns(NamedTuple):
    """Centered columns in the estimator's own units, which decide its solution of least norm.

    Each training row is scaled by the root of its share of the weight. `magnitudes` are the largest
    absolute values before centering, and `features` says whose each column is, or ALWAYS.
    """

    train: np.ndarray
    test: np.ndarray
    magnitudes: np.ndarray
    features: np.ndarray


class Design(NamedTuple):
    """Columns of unit length, penalty included, by feature. The first is all zeros.

    `lengths` are what they were divided by. An offset is a column's magnitude over its length.
    """

    train: np.ndarray
    test: np.ndarray
    starts: np.ndarray
    lengths: np.ndarray
    offsets: np.ndarray


def design_of(columns: Columns, penalty: float) -> Design:
    """Replace each feature's columns by a basis of what varies among them in the training rows.

    The solution of least norm, and ridge's, give no weight to any other direction, so this changes
    no prediction, not even for a level that only the test rows have. A constant becomes zeros.
    """
    n_features = columns.features.max(initial=ALWAYS) + 1
    owners = np.where(columns.features == ALWAYS, n_features, columns.features)
    order = np.argsort(owners, kind="stable")
    train, test = columns.train[:, order], columns.test[:, order]
    magnitudes, owners = columns.magnitudes[order], owners[order]
    lengths = np.linalg.norm(train, axis=0)
    # What rounding leaves of a constant must be negligible beside any other column.
    residues = np.where(lengths > 0, 0, magnitudes / lengths[lengths > 0].min(initial=np.inf))

    wanted = np.ones(owners.size, bool)
    for feature in np.flatnonzero(np.bincount(owners) > 1):
        block = slice(*owners.searchsorted([feature, feature + 1]))
        basis = _row_space(train[:, block], lengths[block])
        if 0 < basis.shape[1] < basis.shape[0]:
            new = slice(block.start, block.start + basis.shape[1])
            train[:, new], test[:, new] = train[:, block] @ basis, test[:, block] @ basis
            magnitudes[new] = magnitudes[block] @ np.abs(basis)
            residues[new] = residues[block].max()
            wanted[new.stop : block.stop] = False

    lengths = np.linalg.norm(train, axis=0)
    varies = lengths > _SHORTEST
    residues[(lengths > 0) & ~varies] = HUGE
    lengths = np.where(varies, np.sqrt(lengths**2 + penalty), np.inf)
    offsets = np.minimum(magnitudes / lengths + residues, math.sqrt(HUGE))
    widths = np.bincount(owners[wanted], minlength=n_features + 1)
    return Design(
        np.insert((train / lengths)[:, wanted], 0, 0, axis=1),
        np.insert((test / lengths)[:, wanted], 0, 0, axis=1),
        np.cumsum([1, *widths]),
        np.append(np.inf, lengths[wanted]),
        np.append(0, offsets[wanted]),
    )


def compressed(rows: np.ndarray) -> np.ndarray:
    """Return no more rows than columns, with the same products between the columns."""
    is_tall = rows.shape[1] < min(len(rows), MOST_FACTORIZED)
    return np.asarray(np.linalg.qr(rows, "r")) if is_tall else rows


def _row_space(block: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    scaled = block / np.where(lengths > 0, lengths, 1)
    _, values, directions = np.linalg.svd(compressed(scaled), full_matrices=False)
    return np.linalg.qr((directions[values > EXACTLY_ZERO] * lengths).T)[0]


def repeats_are_exact(rows: np.ndarray, starts: np.ndarray, rounding: float) -> bool:
    """Say whether, in every subset, columns that look dependent to the elimination truly are.

    Gram matrices cannot tell a copy from one with 1e-8 of noise. A subset's smallest singular
    value, zeros apart, is at least the whole table's, times that of the null space as seen from
    the features left out. Independent groups of those features are all that need be tried.
    """
    owners = np.repeat(np.arange(starts.size - 1), np.diff(starts))
    varying = rows[:, 1:].any(axis=0)
    rows, owners = rows[:, 1:][:, varying], owners[varying]
    if not 0 < rows.shape[1] < min(len(rows), MOST_FACTORIZED):
        return False
    _, values, directions = np.linalg.svd(rows, full_matrices=False)
    null = directions[values <= EXACTLY_ZERO]
    least_gap = 4 * math.sqrt(NOISE * rounding) / values[values > EXACTLY_ZERO].min()
    if least_gap > 1:
        return False
    linked = (np.abs(null.T @ null) > EXACTLY_ZERO) | (owners[:, None] == owners)
    n_groups, group_of = connected_components(linked, directed=False)
    for group in range(n_groups):
        features = np.unique(owners[group_of == group])
        nullity = round(float((null[:, group_of == group] ** 2).sum()))
        sizes = range(1, min(nullity, features.size) + 1)
        if sum(math.comb(features.size, size) for size in sizes) > _MOST_COMBINATIONS:
            return False
        for left_out in (some for size in sizes for some in combinations(features, size)):
            gaps = np.linalg.svdvals(null[:, np.isin(owners, left_out)])
            if ((gaps > EXACTLY_ZERO) & (gaps < least_gap)).any():
                return False
    return True
