"""The penalized logistic loss and its gradient, fast, with rounding of its own."""

import math
from typing import NamedTuple

import numpy as np

from fsl_duck.simd.compiling import inlined, keep_small, maybe_inlined
from fsl_duck.simd.lanes import (
    WIDTH,
    greater,
    lane_sum,
    load,
    multiply_add,
    spread,
    store,
)
from fsl_duck.simd.layout import aligned
from fsl_duck.simd.powers import power_of_two

BLOCK = 176
STRIDE = 2 * WIDTH
_LOG2_E = 1 / math.log(2)
_exp2 = power_of_two(10)


class Problem(NamedTuple):
    """A fold's training rows, in blocks that fit the processor's cache.

    `blocks[block, column, row]` ends with a column of ones. Rows of zeros pad each block to a
    multiple of STRIDE. `scores` has a row for each class, and `labels[block, row]` is the flat cell
    of it that belongs to a training row's own class. Of two classes only one has weights: the other
    comes last and scores 0. `products` is room to work in.
    """

    blocks: np.ndarray
    labels: np.ndarray
    n_rows: int
    penalty: float
    scores: np.ndarray
    products: np.ndarray


def in_blocks(x: np.ndarray, most_rows: int = BLOCK) -> np.ndarray:
    """Lay a matrix out as `Problem.blocks`."""
    n_blocks = math.ceil(len(x) / most_rows)
    width = STRIDE * math.ceil(len(x) / n_blocks / STRIDE)
    blocks = aligned((n_blocks, x.shape[1] + 1, width))
    for index, block in enumerate(blocks):
        rows = x[index * width : (index + 1) * width]
        block[:-1, : len(rows)], block[-1, : len(rows)] = rows.T, 1.0
    return blocks


@maybe_inlined
def score(weights: np.ndarray, block: np.ndarray, columns: np.ndarray, scores: np.ndarray) -> None:
    """Set `scores` to `weights @ block[columns]`, in tiles of two rows that share their loads."""
    width = block.shape[1]
    for at in range(0, width, STRIDE):
        for upper in range(0, len(weights), 2):
            lower = min(upper + 1, len(weights) - 1)
            a = b = c = d = spread(0.0)
            for term in range(columns.size):
                cell = columns[term] * width + at
                first, second = load(block, cell), load(block, cell + WIDTH)
                weight = weights[upper, term]
                a, b = multiply_add(weight, first, a), multiply_add(weight, second, b)
                weight = weights[lower, term]
                c, d = multiply_add(weight, first, c), multiply_add(weight, second, d)
            store(scores, upper * width + at, a)
            store(scores, upper * width + at + WIDTH, b)
            store(scores, lower * width + at, c)
            store(scores, lower * width + at + WIDTH, d)


@inlined
def _add_slopes(
    misses: np.ndarray, block: np.ndarray, columns: np.ndarray, gradient: np.ndarray
) -> None:
    """Add `misses @ block[columns].T` to `gradient`, two rows by two columns at a time."""
    n_outputs, width = len(gradient), block.shape[1]
    for upper in range(0, n_outputs, 2):
        lower = min(upper + 1, n_outputs - 1)
        for left in range(0, columns.size, 2):
            right = min(left + 1, columns.size - 1)
            left_start, right_start = columns[left] * width, columns[right] * width
            a = b = c = d = spread(0.0)
            for at in range(0, width, WIDTH):
                first, second = load(block, left_start + at), load(block, right_start + at)
                miss = load(misses, upper * width + at)
                a, b = multiply_add(miss, first, a), multiply_add(miss, second, b)
                if lower > upper:
                    miss = load(misses, lower * width + at)
                    c, d = multiply_add(miss, first, c), multiply_add(miss, second, d)
            gradient[upper, left] += lane_sum(a)
            gradient[lower, left] += lane_sum(c)
            if right > left:
                gradient[upper, right] += lane_sum(b)
                gradient[lower, right] += lane_sum(d)


@inlined
def _center(scores: np.ndarray) -> None:
    """Subtract each column's largest score, and convert to base 2."""
    width = scores.shape[1]
    for at in range(0, width, WIDTH):
        top = load(scores, at)
        for output in range(1, len(scores)):
            top = greater(top, load(scores, output * width + at))
        for output in range(len(scores)):
            store(scores, output * width + at, (load(scores, output * width + at) - top) * _LOG2_E)


@inlined
def _softmax(scores: np.ndarray, n_outputs: int, products: np.ndarray) -> float:
    """Turn centered scores into probabilities, and return the sum of their log-sum-exps."""
    width, product = scores.shape[1], spread(1.0)
    for at in range(0, scores.size, WIDTH):
        store(scores, at, _exp2(load(scores, at)))
    for at in range(0, width, WIDTH):
        summed = spread(0.0)
        for output in range(len(scores)):
            summed = summed + load(scores, output * width + at)
        share = 1.0 / summed
        for output in range(n_outputs):
            store(scores, output * width + at, load(scores, output * width + at) * share)
        # One logarithm serves a whole lane: its few dozen sums, each at most the number of classes.
        product = product * summed
    store(products, 0, product)
    logs = 0.0
    for lane in range(WIDTH):
        logs += math.log(products[lane])
    return logs


@maybe_inlined
def loss_and_gradient(
    problem: Problem, columns: np.ndarray, weights: np.ndarray, gradient: np.ndarray
) -> float:
    """Return the mean loss plus the penalty, and write its gradient. Both are class by column."""
    keep_small()
    scores, labels = problem.scores, problem.labels
    n_outputs, n_columns = weights.shape
    cells, width = scores.flat, scores.shape[1]
    loss = (problem.n_rows - labels.size) * math.log(len(scores))
    gradient[:] = 0.0
    for block in range(len(labels)):
        score(weights, problem.blocks[block], columns, scores)
        if n_outputs == 1:
            for at in range(0, width, WIDTH):
                store(scores, width + at, spread(0.0))
        _center(scores)
        right = 0.0
        for row in range(width):
            right += cells[labels[block, row]]
        loss += _softmax(scores, n_outputs, problem.products) - right / _LOG2_E
        for row in range(width):
            cells[labels[block, row]] -= 1
        _add_slopes(scores, problem.blocks[block], columns, gradient)
    share, norm = 1 / problem.n_rows, 0.0
    for output in range(n_outputs):
        for column in range(n_columns):
            penalized = weights[output, column] if column < n_columns - 1 else 0.0
            gradient[output, column] = (
                gradient[output, column] * share + problem.penalty * penalized
            )
            norm += penalized * penalized
    return loss * share + problem.penalty * norm / 2
