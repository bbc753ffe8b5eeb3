"""The penalized logistic loss and its gradient, fast, with rounding of its own."""

import math
from typing import NamedTuple

import numpy as np

from fsl_duck.engines.lr.design import STRIDE, Rows, Terms, in_blocks
from fsl_duck.simd.compiling import inlined, keep_small, maybe_inlined, pointer, span
from fsl_duck.simd.lanes import (
    WIDTH,
    greater,
    lane_sum,
    lesser,
    load,
    multiply_add,
    spread,
    store,
    where,
)
from fsl_duck.simd.layout import aligned
from fsl_duck.simd.powers import power_of_two

# The most rows of a block. Of two classes, a product of one factor up to 2 a row must not overflow.
BLOCK_OF_TWO, BLOCK_OF_MANY = 768, 176
_LOG2_E = 1 / math.log(2)
_exp2 = power_of_two(10)


class Problem(NamedTuple):
    """A fold's training rows and labels.

    `scores` is room for a block, with a row for each class, or one in all for two classes.
    `labels[block, row]` is the flat cell of it that belongs to a row's own class. Of two classes,
    `signs[block, row]` is 1 for the second, -1 for the first and 0 for padding.
    """

    rows: Rows
    labels: np.ndarray
    signs: np.ndarray
    n_rows: int
    penalty: float
    scores: np.ndarray
    products: np.ndarray


def problem_of(rows: Rows, y: np.ndarray, n_classes: int, penalty: float) -> Problem:
    width = rows.dense.shape[2]
    labels, signs = (in_blocks(x[:, None], width, np.float64)[:, 0] for x in (y, 2 * y - 1))
    cells = (labels * width + np.arange(width)).astype(np.uint32)
    scores = aligned((1 if n_classes == 2 else n_classes, width))
    return Problem(rows, cells, signs, y.size, penalty, scores, aligned(WIDTH))


@maybe_inlined
def score(weights: np.ndarray, rows: Rows, block: int, terms: Terms, scores: np.ndarray) -> None:
    """Write a block's decision values, by (output, row)."""
    dense, width = pointer(rows.dense, block * rows.dense[0].size), scores.shape[1]
    # Tiles of two outputs share their loads.
    for at in range(0, width, STRIDE):
        for upper in range(0, len(weights), 2):
            lower = min(upper + 1, len(weights) - 1)
            a = b = c = d = spread(0.0)
            for term in range(terms.dense.size):
                cell = terms.dense[term] * width + at
                first, second = load(dense, cell), load(dense, cell + WIDTH)
                weight = weights[upper, term]
                a, b = multiply_add(weight, first, a), multiply_add(weight, second, b)
                weight = weights[lower, term]
                c, d = multiply_add(weight, first, c), multiply_add(weight, second, d)
            store(scores, upper * width + at, a)
            store(scores, upper * width + at + WIDTH, b)
            store(scores, lower * width + at, c)
            store(scores, lower * width + at + WIDTH, d)
    for coded in span(0, terms.coded.size):
        codes = rows.codes[block, terms.coded[coded]]
        for output in span(0, len(weights)):
            levels = pointer(weights, output * weights.shape[1] + terms.starts[coded])
            own = pointer(scores, output * width)
            for row in span(0, width):
                own[row] += levels[codes[row]]


@inlined
def _add_level_slopes(
    misses: np.ndarray, codes: np.ndarray, terms: Terms, gradient: np.ndarray
) -> None:
    for coded in span(0, terms.coded.size):
        own = codes[terms.coded[coded]]
        for output in span(0, len(gradient)):
            levels = pointer(gradient, output * gradient.shape[1] + terms.starts[coded])
            for row in span(0, own.size):
                levels[own[row]] += misses[output, row]
            levels[0] = 0.0


@inlined
def _add_slopes_of_two(
    misses: np.ndarray, block: np.ndarray, columns: np.ndarray, gradient: np.ndarray
) -> None:
    """Add `misses @ block[columns].T` to a gradient of one row, two columns at a time."""
    width = block.shape[1]
    for left in range(0, columns.size, 2):
        right = min(left + 1, columns.size - 1)
        first, second = (
            pointer(block, columns[left] * width),
            pointer(block, columns[right] * width),
        )
        a = b = c = d = spread(0.0)
        for at in range(0, width, STRIDE):
            miss = load(misses, at)
            a, b = multiply_add(miss, load(first, at), a), multiply_add(miss, load(second, at), b)
            miss = load(misses, at + WIDTH)
            c = multiply_add(miss, load(first, at + WIDTH), c)
            d = multiply_add(miss, load(second, at + WIDTH), d)
        gradient[0, left] += lane_sum(a + c)
        if right > left:
            gradient[0, right] += lane_sum(b + d)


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
def _softmax(scores: np.ndarray, products: np.ndarray) -> float:
    """Turn centered scores into probabilities, and return the sum of their log-sum-exps."""
    width, product = scores.shape[1], spread(1.0)
    for at in range(0, scores.size, WIDTH):
        store(scores, at, _exp2(load(scores, at)))
    for at in range(0, width, WIDTH):
        summed = spread(0.0)
        for output in range(len(scores)):
            summed = summed + load(scores, output * width + at)
        share = 1.0 / summed
        for output in range(len(scores)):
            store(scores, output * width + at, load(scores, output * width + at) * share)
        # One logarithm serves a whole lane: its few dozen sums, each at most the number of classes.
        product = product * summed
    store(products, 0, product)
    logs = 0.0
    for lane in range(WIDTH):
        logs += math.log(products[lane])
    return logs


@inlined
def _misses_of_many(problem: Problem, block: int) -> float:
    """Replace a block's scores by probabilities less the truth, and return its summed loss."""
    scores, labels, cells = problem.scores, problem.labels[block], problem.scores.flat
    _center(scores)
    right = 0.0
    for row in range(labels.size):
        right += cells[labels[row]]
    loss = _softmax(scores, problem.products) - right / _LOG2_E
    for row in range(labels.size):
        cells[labels[row]] -= 1
    return loss


@inlined
def _misses_of_two(problem: Problem, block: int) -> float:
    """Do as `_misses_of_many` with one exponential a row, and one logarithm in all."""
    scores, signs = problem.scores, problem.signs[block]
    product, behind = spread(1.0), spread(0.0)
    for at in range(0, signs.size, WIDTH):
        sign = load(signs, at)
        lead = load(scores, at) * sign
        odds = _exp2(lesser(lead, 0.0 - lead) * _LOG2_E)
        product, behind = multiply_add(product, odds, product), behind + lesser(lead, 0.0)
        store(scores, at, where(lead > 0.0, odds, 1.0) * sign / (-1.0 - odds))
    store(problem.products, 0, product)
    whole = 1.0
    for lane in range(WIDTH):
        whole *= problem.products[lane]
    return math.log(whole) - lane_sum(behind)


@maybe_inlined
def loss_and_gradient(
    problem: Problem, terms: Terms, weights: np.ndarray, gradient: np.ndarray
) -> float:
    """Return the mean loss plus the penalty, and write its gradient. Both are output by term.

    The gradient has room up to whole lanes.
    """
    keep_small()
    rows, scores, (n_outputs, n_terms) = problem.rows, problem.scores, weights.shape
    # A row of padding scores 0 for every class.
    loss = (problem.n_rows - problem.labels.size) * math.log(max(2, n_outputs))
    for at in range(0, gradient.size, WIDTH):
        store(gradient, at, spread(0.0))
    for block in span(0, len(rows.dense)):
        score(weights, rows, block, terms, scores)
        if n_outputs == 1:
            loss += _misses_of_two(problem, block)
            _add_slopes_of_two(scores, rows.dense[block], terms.dense, gradient)
        else:
            loss += _misses_of_many(problem, block)
            _add_slopes(scores, rows.dense[block], terms.dense, gradient)
        _add_level_slopes(scores, rows.codes[block], terms, gradient)
    share, norm = 1 / problem.n_rows, 0.0
    for output in span(0, n_outputs):
        for term in span(0, n_terms):
            penalized = 0.0 if term == terms.dense.size - 1 else weights[output, term]
            gradient[output, term] = gradient[output, term] * share + problem.penalty * penalized
            norm += penalized * penalized
    return loss * share + problem.penalty * norm / 2
