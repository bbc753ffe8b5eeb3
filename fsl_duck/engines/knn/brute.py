"""Neighbors as scikit-learn's brute force finds them, ties included.

It takes a squared distance as |x|² - 2 x·y + |y|², with a matrix product for each pair of chunks
of rows. The rounding of a product depends on its shape, so the same products are made here.
"""

from typing import NamedTuple

import numpy as np

from fsl_duck.engines.knn.neighbors import (
    LANES,
    Neighbors,
    Queries,
    commonest,
    offer,
    open_question,
)
from fsl_duck.engines.knn.routines import AS_IS, ROW_MAJOR, TRANSPOSED, dot, gemm
from fsl_duck.simd.compiling import allocating, allocating_kernel, inlined


class Part(NamedTuple):
    """Some rows and columns of a matrix, and the squared length of each of those rows."""

    values: np.ndarray
    norms: np.ndarray


@allocating_kernel
def search_brute_force(queries: Queries, subsets: np.ndarray, chunk: int) -> None:
    """Label the undecided rows of some subsets."""
    fold = queries.fold
    all_train, all_test = np.arange(fold.y_train.size), np.arange(fold.y_test.size)
    votes = np.zeros(fold.n_classes, np.int64)
    for subset in subsets:
        rows, columns = open_question(queries, subset)
        # Where nothing rounds, shapes do not matter, and the other test rows can be left out.
        kept, places = (rows, all_test[: rows.size]) if queries.exact[subset] else (all_test, rows)
        train, test = _part(fold.x_train, all_train, columns), _part(fold.x_test, kept, columns)
        labels = _neighbor_labels(train, fold.y_train, test, places, queries.k, chunk)
        for query, row in enumerate(rows):
            queries.predictions[subset, row] = commonest(labels[query], votes)


@allocating
def _neighbor_labels(
    train: Part, y_train: np.ndarray, test: Part, places: np.ndarray, k: int, chunk: int
) -> np.ndarray:
    """Return the labels of the k nearest training rows, for the test rows at ascending `places`."""
    distances, labels = np.empty((places.size, k)), np.empty((places.size, k), np.intp)
    distances[:] = np.inf
    products = np.empty(min(chunk, test.norms.size) * min(chunk, y_train.size))
    squares = np.empty(min(chunk, y_train.size) + 2 * LANES)
    last = 0
    while last < places.size:
        first, top = last, places[last] // chunk * chunk
        while last < places.size and places[last] < top + chunk:
            last += 1
        for start in range(0, y_train.size, chunk):
            norms = train.norms[start : start + chunk]
            _multiply(test.values[top : top + chunk], train.values[start : start + chunk], products)
            for query in range(first, last):
                own_norm = test.norms[places[query]]
                middle = products[(places[query] - top) * norms.size :]
                for row in range(norms.size):
                    squares[row] = max(0.0, own_norm + middle[row] + norms[row])
                heap = Neighbors(distances[query], labels[query])
                offer(heap, squares, y_train, start, start + norms.size)
    return labels


@allocating
def _part(x: np.ndarray, rows: np.ndarray, columns: np.ndarray) -> Part:
    values, norms = np.empty((rows.size, columns.size)), np.empty(rows.size)
    for place in range(rows.size):
        for column in range(columns.size):
            values[place, column] = x[np.uint64(rows[place]), np.uint64(columns[column])]
    for place in range(rows.size):
        address = values.ctypes.data + place * values.strides[0]
        norms[place] = dot(columns.size, address, 1, address, 1)
    return Part(values, norms)


@inlined
def _multiply(test: np.ndarray, train: np.ndarray, products: np.ndarray) -> None:
    """Write `-2 * test @ train.T` into the start of a flat array."""
    (m, width), n = test.shape, len(train)
    a, b, c = test.ctypes.data, train.ctypes.data, products.ctypes.data
    gemm(ROW_MAJOR, AS_IS, TRANSPOSED, m, n, width, -2.0, a, width, b, width, 0.0, c, n)
