"""A stack of nested logistic models, each with one feature more than its parent."""

from typing import NamedTuple

import numpy as np

from fsl_duck.engines.logistic.newton import Sample, Scratch, add_multiple, dot, minimize, multiply
from fsl_duck.simd.compiling import allocating_kernel, inlined, pointer, span


class Features(NamedTuple):
    """Feature f has `columns[starts[f] : starts[f + 1]]`. The last feature is in every subset.

    A column is aliased if the earlier ones leave less of its length than `noise`, and counts if
    they leave more than `clear`.
    """

    columns: np.ndarray
    starts: np.ndarray
    noise: np.ndarray
    clear: np.ndarray


@allocating_kernel
def maximize(
    members: np.ndarray, features: Features, sample: Sample, scratch: Scratch, logits: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return each subset's least loss, or NaN, and its rank. `logits` has a layer a depth."""
    losses, ranks = np.empty(len(members)), np.empty(len(members))
    path, rank_at, loss_at = (
        np.empty(len(logits), np.int64),
        np.empty(len(logits), np.int64),
        np.empty(len(logits)),
    )
    n_known, layer = 0, sample.labels.size
    for subset in range(len(members)):
        size = 0
        while size < members.shape[1] and members[subset, size] >= 0:
            size += 1
        for depth in span(0, size + 1):
            feature = members[subset, size - depth] if depth else features.starts.size - 2
            if depth < n_known and path[depth] == feature:
                continue
            path[depth], n_known = feature, depth + 1
            before, loss = (rank_at[depth - 1], loss_at[depth - 1]) if depth else (0, np.inf)
            own, parents = (
                pointer(logits, depth * layer),
                pointer(logits, max(depth - 1, 0) * layer),
            )
            for at in range(layer):
                own[at] = parents[at]
            rank = _extend(features, feature, sample, scratch, before) if loss >= 0 else -1
            if rank < 0:
                loss = np.nan
            # Classes that the parent separates stay separated.
            elif rank > before and loss > 0:
                for _ in span(0, 2):
                    loss = minimize(sample, scratch, own, rank)
                    if loss >= 0:
                        break
                    # A parent that nearly separates can be too sure of itself to start from.
                    for at in range(layer):
                        own[at] = 0.0
            rank_at[depth], loss_at[depth] = rank, loss
        losses[subset], ranks[subset] = loss_at[size], rank_at[size]
    return losses, ranks


@inlined
def _extend(features: Features, feature: int, sample: Sample, scratch: Scratch, rank: int) -> int:
    """Add a feature to the orthonormal basis. Return its new rank, or -1 if that is in doubt."""
    length, weights = sample.weights.size, pointer(sample.weights, 0)
    weighed = pointer(scratch.curvatures, 0)
    for column in span(features.starts[feature], features.starts[feature + 1]):
        new, source = (
            pointer(scratch.basis, rank * length),
            pointer(features.columns, column * length),
        )
        for row in range(length):
            new[row] = source[row]
        # The second pass removes what rounding left in the first, if much was taken away.
        multiply(weighed, weights, new, length)
        left = dot(weighed, new, length)
        for _ in span(0, 2):
            for earlier in span(0, rank):
                old = pointer(scratch.basis, earlier * length)
                add_multiple(new, new, -dot(weighed, old, length), old, length)
            multiply(weighed, weights, new, length)
            whole, left = left, dot(weighed, new, length)
            if left > 1e-4 * whole:
                break
        left = np.sqrt(left)
        if left > features.noise[column]:
            rank += 1
            if left < features.clear[column] or rank == len(scratch.basis):
                return -1
            scale = 1 / left
            for row in range(length):
                new[row] *= scale
    return rank
