"""One subset's support vector machine: a fit for each pair of classes, then their vote."""

from typing import NamedTuple

import numpy as np
from numba import njit

from fsl_duck.scoring.engines.svc_kernel import (
    ROUNDING,
    Kernel,
    Points,
    fast_values,
    lay_out,
    predicting_value,
    relative_error,
)
from fsl_duck.scoring.engines.svc_lanes import WIDTH, inlined, load, multiply_add, outlined, store
from fsl_duck.scoring.engines.svc_solver import Dual, pair_of, row_at, solve

BLOCK = 256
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
    """What all the subsets of a fold share. `Kernel` describes the arrays."""

    starts: np.ndarray
    sizes: np.ndarray
    costs: np.ndarray
    tolerance: float
    pool: np.ndarray
    cached: np.ndarray
    reserved: int
    line: np.ndarray
    dual: Dual
    machine: Machine


@inlined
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
            store(decisions, pair * BLOCK + at, machine.intercepts[pair])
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
                        weight, load(kernel.line, at), load(decisions, first + at)
                    )
                    store(decisions, first + at, summed)


@outlined
def _exact_decision(
    kernel: Kernel, machine: Machine, positive: int, negative: int, point: np.ndarray
) -> float:
    """Return libsvm's decision value to the last bit, by summing in its order."""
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


@outlined
def _fit_and_predict(kernel: Kernel, work: Workspace, test: Points, winners: np.ndarray) -> None:
    machine = work.machine
    kernel.cached[:] = 0
    kernel.used[0] = kernel.reserved
    _fit(kernel, work)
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


@njit(cache=True, nogil=True)
def fit_and_predict(
    work: Workspace, x_train: np.ndarray, x_test: np.ndarray, gamma: float, winners: np.ndarray
) -> bool:
    """Write the index of each test row's class to `winners`, or return False and do nothing.

    Both matrices are padded to whole lanes, the training rows class by class.
    """
    n_columns = x_train.shape[1]
    train = Points(x_train, np.empty((n_columns, len(x_train))), np.empty(len(x_train)))
    test = Points(x_test, np.empty((n_columns, len(x_test))), np.empty(len(x_test)))
    error = relative_error(max(lay_out(train, gamma), lay_out(test, gamma)), n_columns)
    if not error <= _LARGEST_ERROR:
        return False
    kernel = Kernel(
        train,
        work.starts,
        work.sizes,
        gamma,
        error,
        work.pool,
        work.cached,
        work.reserved,
        np.empty(1, np.int64),
        work.line,
        np.empty(n_columns),
        np.empty(n_columns, np.int64),
    )
    _fit_and_predict(kernel, work, test, winners)
    return True
