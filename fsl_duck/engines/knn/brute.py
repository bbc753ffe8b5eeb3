"""Neighbors as scikit-learn's brute force finds them, ties included.

It takes a squared distance as |x|² - 2 x·y + |y|², with a matrix product for each pair of chunks
of rows. The rounding of a product depends on its shape, so the same products are made here, by the
same BLAS. Where nothing rounds, any formula will do.
"""

from typing import Any, NamedTuple

import numpy as np
from llvmlite import binding
from numba import types
from numba.extending import get_cython_function_address

from fsl_duck.engines.blocks import Blocks, write_row
from fsl_duck.engines.knn.neighbors import (
    LANES,
    Neighbors,
    Queries,
    conclude,
    offer,
    open_question,
)
from fsl_duck.simd.compiling import allocating, allocating_kernel, inlined

# numba's `np.dot` would turn to another routine for a single row. Cached kernels link by name, so
# they survive the address changing from process to process.
binding.add_symbol(
    "fsl_duck_dgemm", get_cython_function_address("scipy.linalg.cython_blas", "dgemm")
)
_dgemm: Any = types.ExternalFunction("fsl_duck_dgemm", types.void(*[types.voidptr] * 13))
_TRANSPOSED, _AS_IS = b"TN"
_FACTORS = np.array([-2.0, 0.0])


class Part(NamedTuple):
    """The columns of a subset, and the squared length of each row."""

    values: np.ndarray
    norms: np.ndarray


@allocating_kernel
def search_exactly(queries: Queries, subsets: np.ndarray) -> None:
    """Answer for the undecided rows of subsets on whose columns nothing rounds."""
    heap = Neighbors(np.empty(queries.k), np.empty(queries.k, np.int64))
    n_rows = queries.labels.size
    squares, votes = np.zeros(n_rows + 2 * LANES), np.zeros(n_rows, np.int64)
    for subset in subsets:
        rows, chosen, _ = open_question(queries, subset)
        for row in rows:
            measure(queries.blocks, chosen, row, squares)
            heap.distances[:] = np.inf
            offer(heap, squares, queries.labels, 0, n_rows)
            conclude(heap.labels, votes, queries.answers[subset, row])


@inlined
def measure(blocks: Blocks, chosen: np.ndarray, row: int, squares: np.ndarray) -> None:
    """Write a test row's squared distances, rounded as if summed column by column."""
    squares[:] = 0
    for block in chosen:
        values, value = blocks.train[block], blocks.test[block, row]
        if blocks.widths[block] == 1:
            for other in range(values.size):
                squares[other] += (values[other] - value) * (values[other] - value)
        else:
            own = np.float64(value != 0)
            for other in range(values.size):
                apart = squares[other] + own + (1.0 if values[other] else 0.0)
                squares[other] = squares[other] if values[other] == value else apart


@allocating_kernel
def search_by_products(queries: Queries, subsets: np.ndarray, chunk: int) -> None:
    """Answer for the undecided rows of any subsets."""
    blocks, votes = queries.blocks, np.zeros(queries.labels.size, np.int64)
    for subset in subsets:
        rows, chosen, n_columns = open_question(queries, subset)
        train = _part(blocks.train, blocks.widths, chosen, n_columns)
        test = _part(blocks.test, blocks.widths, chosen, n_columns)
        labels = _neighbor_labels(train, queries.labels, test, rows, queries.k, chunk)
        for query, row in enumerate(rows):
            conclude(labels[query], votes, queries.answers[subset, row])


@allocating
def _neighbor_labels(
    train: Part, y_train: np.ndarray, test: Part, rows: np.ndarray, k: int, chunk: int
) -> np.ndarray:
    """Return the labels of the k nearest training rows, for some test rows in ascending order."""
    distances, labels = np.empty((rows.size, k)), np.empty((rows.size, k), np.int64)
    distances[:] = np.inf
    products = np.empty(min(chunk, test.norms.size) * min(chunk, y_train.size))
    squares = np.empty(min(chunk, y_train.size) + 2 * LANES)
    numbers, last = np.empty(5, np.int64), 0
    while last < rows.size:
        first, top = last, rows[last] // chunk * chunk
        while last < rows.size and rows[last] < top + chunk:
            last += 1
        for start in range(0, y_train.size, chunk):
            norms = train.norms[start : start + chunk]
            some_test, some_train = test.values[top:][:chunk], train.values[start:][:chunk]
            _multiply(some_test, some_train, products, numbers)
            for query in range(first, last):
                own_norm = test.norms[rows[query]]
                middle = products[(rows[query] - top) * norms.size :]
                for row in range(norms.size):
                    squares[row] = max(0.0, own_norm + middle[row] + norms[row])
                heap = Neighbors(distances[query], labels[query])
                offer(heap, squares, y_train, start, start + norms.size)
    return labels


@allocating
def _part(values: np.ndarray, widths: np.ndarray, chosen: np.ndarray, n_columns: int) -> Part:
    part = Part(np.zeros((values.shape[1], n_columns)), np.empty(values.shape[1]))
    for row in range(values.shape[1]):
        write_row(values, widths, chosen, row, part.values[row])
    for row in range(values.shape[1]):
        part.norms[row] = np.dot(part.values[row], part.values[row])
    return part


@inlined
def _multiply(
    test: np.ndarray, train: np.ndarray, products: np.ndarray, numbers: np.ndarray
) -> None:
    """Write `-2 * test @ train.T` into the start of a flat array. `numbers` is room for five."""
    # Fortran takes every argument by address, and reads a small int64 alike as a char or an int.
    for place, number in enumerate((_TRANSPOSED, _AS_IS, len(train), len(test), test.shape[1])):
        numbers[place] = number
    at, alpha = np.int64(numbers.ctypes.data), np.int64(_FACTORS.ctypes.data)
    m, n, width = at + 16, at + 24, at + 32
    a, b, c = train.ctypes.data, test.ctypes.data, products.ctypes.data
    _dgemm(at, at + 8, m, n, width, alpha, a, width, b, width, alpha + 8, c, m)
