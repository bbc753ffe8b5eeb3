"""How the installed scikit-learn was built, as far as that decides between tied neighbors.

Each probe asks its public `KDTree` about points that were made to tell the possibilities apart.
"""

import math
from functools import cache

import numpy as np
from sklearn.neighbors import KDTree

from fsl_duck.engines.blocks import Blocks
from fsl_duck.engines.knn.halving import LIBRARIES
from fsl_duck.engines.knn.neighbors import UNDECIDED, Queries
from fsl_duck.engines.knn.tree import Build, levels_of, ranks_of, search_trees

UNKNOWN = -1

# The last is more than any tree has columns, so that every term is fused.
GROUPS = (1, 2, 4, 8, 16, 2**30)


@cache
def installed_build() -> Build:
    """Return what the probes find. `library` or `group` is UNKNOWN if nothing we know matches."""
    library = _first_match(tied_points(), [Build(each, 1, 0.0) for each in LIBRARIES]).library
    group = _first_match(rounded_points(), [Build(0, each, 0.0) for each in GROUPS]).group
    return Build(library, group, 2.0 if _bounds_with_pow() else 0.0)


def tied_points() -> tuple[np.ndarray, np.ndarray, int, int]:
    """Return rows, queries, k and a leaf size, for which the order within the leaves matters."""
    x = np.random.default_rng(0).integers(0, 3, (424, 2)) / 1.0
    return x[24:], (x[:24] + np.arange(24)[:, None] % 2) / 2, 7, 30


def rounded_points() -> tuple[np.ndarray, np.ndarray, int, int]:
    """Return the like for one leaf of rows that only rounding makes nearer or farther."""
    # Any one column may make up most of a row's length, so that its rounding shows.
    x = np.random.default_rng(0).standard_cauchy((512, 31))
    return x / np.linalg.norm(x, axis=1, keepdims=True), np.zeros((1, 31)), 256, len(x)


def neighbors_under(
    build: Build, x: np.ndarray, points: np.ndarray, k: int, leaf_size: int
) -> np.ndarray:
    """Return the sorted rows that our tree finds for each point."""
    widths, bits = np.ones(x.shape[1], np.int64), np.zeros(x.shape[1], np.int64)
    blocks = Blocks(widths, bits, x.T.copy(), points.T.copy())
    answers = np.full((1, len(points), k), UNDECIDED, np.int32)
    queries = Queries(blocks, np.arange(len(x)), np.array([1]), np.array([False]), k, answers)
    search_trees(queries, np.array([0]), ranks_of(blocks), levels_of(len(x), leaf_size), build)
    return np.sort(answers[0])


def _first_match(probe: tuple[np.ndarray, np.ndarray, int, int], builds: list[Build]) -> Build:
    x, points, k, leaf_size = probe
    expected = np.sort(KDTree(x, leaf_size).query(points, k, return_distance=False))
    matches = (each for each in builds if (neighbors_under(each, *probe) == expected).all())
    return next(matches, Build(UNKNOWN, UNKNOWN, 0.0))


def _bounds_with_pow() -> bool:
    """Say whether the distance to a box is summed from `pow(gap, 2)`, and not from products.

    (-5t, 0) and (3t, 4t) are equally far from the origin, so the leaf that seems nearer wins. For
    these odd t, 25t² lies halfway between two floats. A product rounds it down, and `pow` either
    way. A `pow` that never rounds it up is as good as a product.
    """
    for t in map(float, range(20_000_001, 20_000_201, 2)):
        if math.pow(5 * t, 2) > 25 * t * t:
            tree = KDTree(t * np.array([[-5, 0], [3, 4], [4, 5]]), leaf_size=1)
            return bool(tree.query([[0, 0]], return_distance=False)[0, 0])
    return False
