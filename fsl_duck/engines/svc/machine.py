"""One subset's support vector machine: a fit for each pair of classes, then their vote."""

import math
from typing import NamedTuple

import numpy as np

from fsl_duck.engines.svc.kernel import (
    ROUNDING,
    Cache,
    Kernel,
    Points,
    cache_everything,
    fast_values,
    forget,
    lay_out,
    predicting_value,
    relative_error,
)
from fsl_duck.engines.svc.solver import Dual, pair_of, row_at, solve
from fsl_duck.simd import compiling
from fsl_duck.simd.compiling import inlined, inlined_early, keep_small, maybe_inlined
from fsl_duck.simd.lanes import WIDTH, load, multiply_add, spread, store

BLOCK = 224
_LARGEST_MATRIX = 4096
# Beyond this error so many kernel values need recomputing that libsvm is faster.
_LARGEST_ERROR = 5e-9


class Machine(NamedTuple):
    """The fitted pairs, and room to count their votes on a block of test rows.

    `weights[row, c]` is a training row's weight in the fit of its class against class c.
    `pairs[a, b]` numbers that fit. `masses` sums each fit's absolute weights and intercept.
    """

    pairs: np.ndarray
    weights: np.ndarray
    intercepts: np.ndarray
    masses: np.ndarray
    decisions: np.ndarray
    votes: np.ndarray


class Workspace(NamedTuple):
    """What all the subsets of a fold share.

    The orders list the rows as `Kernel` and `Points` want them. The lanes have room for any
    subset's `Points.scaled`, and a last row for its `heights`.
    """

    starts: np.ndarray
    sizes: np.ndarray
    costs: np.ndarray
    tolerance: float
    cache: Cache
    train_order: np.ndarray
    test_order: np.ndarray
    train_lanes: np.ndarray
    test_lanes: np.ndarray
    dual: Dual
    machine: Machine


@inlined_early
def _fit(kernel: Kernel, work: Workspace) -> None:
    machine, dual = work.machine, work.dual
    for positive in range(kernel.sizes.size):
        for negative in range(positive + 1, kernel.sizes.size):
            pair = pair_of(kernel, work.costs, positive, negative)
            intercept, size = solve(kernel, pair, dual, work.tolerance)
            mass = abs(intercept)
            for position in range(size):
                place = dual.place[position]
                rival = negative if place < pair.split else positive
                machine.weights[row_at(kernel, pair, place), rival] = dual.weight[position]
                mass += abs(dual.weight[position])
            machine.intercepts[machine.pairs[positive, negative]] = intercept
            machine.masses[machine.pairs[positive, negative]] = mass


@inlined
def _decide(kernel: Kernel, machine: Machine, test: Points, start: int, stop: int) -> None:
    """Sum weight * fast kernel value for each pair and each test row of a block."""
    decisions = machine.decisions
    for pair in range(decisions.shape[0]):
        for at in range(0, stop - start, WIDTH):
            store(decisions, pair * BLOCK + at, spread(machine.intercepts[pair]))
    for label in range(kernel.sizes.size):
        for row in range(kernel.starts[label], kernel.starts[label] + kernel.sizes[label]):
            computed = False
            for rival in range(kernel.sizes.size):
                weight = machine.weights[row, rival]
                if weight == 0:
                    continue
                if not computed:
                    fast_values(kernel, row, test, start, stop)
                    computed = True
                first = machine.pairs[label, rival] * BLOCK
                for at in range(0, stop - start, WIDTH):
                    summed = multiply_add(
                        weight, load(kernel.cache.line, at), load(decisions, first + at)
                    )
                    store(decisions, first + at, summed)


@maybe_inlined
def _exact_decision(
    kernel: Kernel, machine: Machine, positive: int, negative: int, point: np.ndarray
) -> float:
    """Return libsvm's decision value to the last bit, by summing in its order."""
    keep_small()
    summed = 0.0
    for label, rival in ((positive, negative), (negative, positive)):
        for row in range(kernel.starts[label], kernel.starts[label] + kernel.sizes[label]):
            if machine.weights[row, rival] != 0:
                summed += machine.weights[row, rival] * predicting_value(kernel, row, point)
    return summed + machine.intercepts[machine.pairs[positive, negative]]


@inlined
def _vote(kernel: Kernel, machine: Machine, points: np.ndarray, start: int, count: int) -> None:
    votes = machine.votes
    votes[:] = 0
    # Kernel values are at most about 1, so a pair's mass scales both their error and the sums'.
    error = 2 * kernel.error + 4 * machine.weights.shape[0] * ROUNDING
    for positive in range(kernel.sizes.size):
        for negative in range(positive + 1, kernel.sizes.size):
            pair = machine.pairs[positive, negative]
            doubt = error * machine.masses[pair]
            for at in range(count):
                decision = machine.decisions[pair, at]
                if abs(decision) <= doubt:
                    point = points[start + at]
                    decision = _exact_decision(kernel, machine, positive, negative, point)
                votes[positive, at] += decision > 0
                votes[negative, at] += decision <= 0


@maybe_inlined
def _predict(kernel: Kernel, machine: Machine, test: Points, winners: np.ndarray) -> None:
    keep_small()
    for start in range(0, winners.size, BLOCK):
        count = min(BLOCK, winners.size - start)
        _decide(kernel, machine, test, start, min(start + BLOCK, test.heights.size))
        _vote(kernel, machine, test.rows, start, count)
        for at in range(count):
            winner = 0
            for label in range(1, kernel.sizes.size):
                if machine.votes[label, at] > machine.votes[winner, at]:
                    winner = label
            winners[start + at] = winner


@maybe_inlined
def _is_worth_caching_everything(kernel: Kernel, machine: Machine) -> bool:
    """Guess from the previous subset whether the fits will read much of the kernel matrix."""
    keep_small()
    n_rows, n_classes = machine.weights.shape
    if n_rows > min(_LARGEST_MATRIX, math.sqrt(kernel.cache.pool.size - 2 * kernel.cache.reserved)):
        return False
    n_weights = 0
    for weight in machine.weights.flat:
        n_weights += weight != 0
    return n_weights == 0 or n_weights > 0.35 * kernel.sizes.sum() * (n_classes - 1)


@compiling.kernel
def take_columns(matrix: np.ndarray, columns: np.ndarray, taken: np.ndarray) -> None:
    """Do `matrix.take(columns, axis=1, out=taken)` without a call to copy each cell."""
    for row in range(len(matrix)):
        for column in range(columns.size):
            taken[row, column] = matrix[row, np.uint64(columns[column])]


@compiling.kernel
def fit_and_predict(
    work: Workspace, x_train: np.ndarray, x_test: np.ndarray, gamma: float, winners: np.ndarray
) -> bool:
    """Write the index of each test row's class to `winners`, or return False and do nothing."""
    n_columns = x_train.shape[1]
    train = Points(x_train, work.train_order, work.train_lanes, work.train_lanes[-1])
    test = Points(x_test, work.test_order, work.test_lanes, work.test_lanes[-1])
    error = relative_error(max(lay_out(train, gamma), lay_out(test, gamma)), n_columns)
    if not error <= _LARGEST_ERROR:
        return False
    kernel = Kernel(train, work.starts, work.sizes, gamma, error, work.cache)
    forget(kernel.cache)
    if _is_worth_caching_everything(kernel, work.machine):
        cache_everything(kernel)
    _fit(kernel, work)
    _predict(kernel, work.machine, test, winners)
    return True
