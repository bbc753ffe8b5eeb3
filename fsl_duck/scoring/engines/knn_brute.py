"""Neighbors as scikit-learn's brute force finds them, ties included.

It takes a squared distance as |x|² - 2 x·y + |y|², with a matrix product for each pair of chunks
of rows. The rounding of a product depends on its shape, so the same products are made here.
"""

import numpy as np
from numba import njit

from fsl_duck.scoring.engines.knn_neighbors import LANES, Neighbors, commonest, offer
from fsl_duck.scoring.engines.knn_routines import AS_IS, ROW_MAJOR, TRANSPOSED, dot, gemm


@njit(cache=True, nogil=True)
def brute_force_predictions(
    x_train: np.ndarray,
    y_train: np.ndarray,
    x_test: np.ndarray,
    columns: np.ndarray,
    rows: np.ndarray,
    k: int,
    n_classes: int,
    exact: bool,
    chunk: int,
) -> np.ndarray:
    """Return the label of some test rows, given in ascending order."""
    train, train_norms = _with_norms(x_train, np.arange(len(x_train)), columns)
    # Where nothing rounds, shapes do not matter, and the other test rows can be left out.
    test, test_norms = _with_norms(x_test, rows if exact else np.arange(len(x_test)), columns)
    places = np.arange(rows.size) if exact else rows

    distances, labels = np.full((rows.size, k), np.inf), np.empty((rows.size, k), np.intp)
    products = np.empty(min(chunk, len(test)) * min(chunk, len(train)))
    squares = np.empty(min(chunk, len(train)) + 2 * LANES)
    first = last = 0
    while last < rows.size:
        first, top = last, places[last] // chunk * chunk
        while last < rows.size and places[last] < top + chunk:
            last += 1
        for start in range(0, len(train), chunk):
            norms = train_norms[start : start + chunk]
            _multiply(test[top : top + chunk], train[start : start + chunk], products)
            for query in range(first, last):
                own_norm = test_norms[places[query]]
                middle = products[(places[query] - top) * norms.size :]
                for row in range(norms.size):
                    squares[row] = max(0.0, own_norm + middle[row] + norms[row])
                heap = Neighbors(distances[query], labels[query])
                offer(heap, squares, y_train, start, start + norms.size)

    votes, predictions = np.zeros(n_classes, np.int64), np.empty(rows.size, np.int64)
    for query in range(rows.size):
        predictions[query] = commonest(labels[query], votes)
    return predictions


@njit
def _with_norms(
    x: np.ndarray, rows: np.ndarray, columns: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return part of a matrix, and the squared length of each of its rows."""
    part, norms = np.empty((rows.size, columns.size)), np.empty(rows.size)
    for place in range(rows.size):
        for column in range(columns.size):
            part[place, column] = x[np.uint64(rows[place]), np.uint64(columns[column])]
    for place in range(rows.size):
        address = part.ctypes.data + place * part.strides[0]
        norms[place] = dot(columns.size, address, 1, address, 1)
    return part, norms


@njit(inline="always")
def _multiply(test: np.ndarray, train: np.ndarray, products: np.ndarray) -> None:
    """Write `-2 * test @ train.T` into the start of a flat array."""
    (m, width), n = test.shape, len(train)
    a, b, c = test.ctypes.data, train.ctypes.data, products.ctypes.data
    gemm(ROW_MAJOR, AS_IS, TRANSPOSED, m, n, width, -2.0, a, width, b, width, 0.0, c, n)
