"""Which subset is best, and rank correlation."""

import numpy as np


def best_mask(fitness: np.ndarray) -> int:
    """Return the smallest subset of best fitness; among those, the lowest mask."""
    tied = np.flatnonzero(fitness == fitness.max())
    return int(tied[np.bitwise_count(tied).argmin()])


def mid_ranks(values: np.ndarray) -> np.ndarray:
    """Return ranks, ties at their mean, centered on zero."""
    _, level, counts = np.unique(values, return_inverse=True, return_counts=True)
    return (np.cumsum(counts) - (counts + values.size) / 2)[level]


def rank_correlation(a: np.ndarray, b: np.ndarray) -> float | None:
    """Return Spearman's correlation from two sets of `mid_ranks`, or None if one is constant."""
    scale = np.sqrt((a @ a) * (b @ b))
    return float(a @ b / scale) if scale else None
