"""The decision values of the fitted pairs of classes on the test rows, and their vote."""

from typing import NamedTuple

import numpy as np

from fsl_duck.engines.svc.kernel import (
    ROUNDING,
    Kernel,
    Points,
    fast_values,
    predicting_value,
    spell_out,
)
from fsl_duck.engines.svc.solver import add_product
from fsl_duck.simd.compiling import inlined, inlined_early, keep_small, span
from fsl_duck.simd.lanes import WIDTH, load, multiply_add, spread, store, where

# Test rows are decided this many at once.
BLOCK = 224


class Machine(NamedTuple):
    """The fitted pairs, and room to count their votes on a block of test rows.

    `weights[row, c]` is a training row's weight in the fit of its class against class c.
    `pairs[a, b]` numbers that fit. `masses` sums each fit's absolute weights and intercept.
    `supports` lists the rows with any weight, those of class c from `support_starts[c]` on.
    """

    pairs: np.ndarray
    weights: np.ndarray
    intercepts: np.ndarray
    masses: np.ndarray
    supports: np.ndarray
    support_starts: np.ndarray
    decisions: np.ndarray
    doubts: np.ndarray
    votes: np.ndarray


@inlined_early
def predict(
    kernel: Kernel,
    machine: Machine,
    test: Points,
    group: int,
    exactly: bool,
    winners: np.ndarray,
    values: np.ndarray,
) -> float:
    """Write each test row's class, and its `decision_function` by (output, row) if there is room.

    Return a bound on the error of those values, which is zero if they were asked for `exactly`.
    """
    _list_supports(kernel, machine)
    # Kernel values are at most about 1, so a pair's mass scales both their error and the sums'.
    error = np.inf if exactly else 2 * kernel.error + 4 * machine.weights.shape[0] * ROUNDING
    for start in range(0, winners.size, BLOCK):
        count = min(BLOCK, winners.size - start)
        _decide(kernel, machine, test, start, min(start + BLOCK, test.size))
        _find_doubts(machine, error, count)
        for at in range(count):
            if machine.doubts[at] and not kernel.room.needs_gamma[0]:
                spell_out(kernel, test, start + at, kernel.room.cells[0])
                _settle(kernel, machine, at, error, group)
        _vote(machine, winners[start : start + count])
        _write_values(machine, values, start, count)
    return 0.0 if exactly else _error_of_values(machine, error)


@inlined
def _list_supports(kernel: Kernel, machine: Machine) -> None:
    keep_small()
    count = 0
    for label in range(kernel.n_classes):
        for row in span(kernel.starts[label], kernel.starts[label] + kernel.sizes[label]):
            has_weight = False
            for rival in span(0, kernel.n_classes):
                has_weight |= machine.weights[row, rival] != 0
            machine.supports[np.uint64(count)] = row
            count += has_weight
        machine.support_starts[label + 1] = count


@inlined
def _decide(kernel: Kernel, machine: Machine, test: Points, start: int, stop: int) -> None:
    """Sum weight * fast kernel value for each pair and each test row of a block."""
    keep_small()
    decisions = machine.decisions
    for pair in range(decisions.shape[0]):
        for at in range(0, stop - start, WIDTH):
            store(decisions, pair * BLOCK + at, spread(machine.intercepts[pair]))
    firsts = machine.support_starts
    for label in range(kernel.n_classes):
        for row in machine.supports[firsts[label] : firsts[label + 1]]:
            fast_values(kernel, row, test, start, stop)
            for rival in range(kernel.n_classes):
                weight = machine.weights[row, rival]
                if weight == 0:
                    continue
                first = machine.pairs[label, rival] * BLOCK
                for at in range(0, stop - start, WIDTH):
                    summed = multiply_add(
                        weight, load(kernel.room.line, at), load(decisions, first + at)
                    )
                    store(decisions, first + at, summed)


@inlined
def _find_doubts(machine: Machine, error: float, count: int) -> None:
    """Mark the test rows on which the sign of some decision is not sure."""
    keep_small()
    for at in range(0, count, WIDTH):
        store(machine.doubts, at, spread(0))
    for pair in range(machine.masses.size):
        doubt = error * machine.masses[pair]
        for at in range(0, count, WIDTH):
            decision = load(machine.decisions, pair * BLOCK + at)
            unsure = (decision <= doubt) & (decision >= -doubt)
            store(machine.doubts, at, where(unsure, spread(1), load(machine.doubts, at)))


@inlined
def _settle(kernel: Kernel, machine: Machine, at: int, error: float, group: int) -> None:
    """Replace the doubtful decisions of the row that is spelled out with libsvm's own sums."""
    keep_small()
    known, firsts = kernel.room.line, machine.support_starts
    for row in span(0, kernel.train.size):
        known[row] = -1
    for positive in range(kernel.n_classes):
        for negative in range(positive + 1, kernel.n_classes):
            pair, summed = machine.pairs[positive, negative], 0.0
            if abs(machine.decisions[pair, at]) > error * machine.masses[pair]:
                continue
            for label, rival in ((positive, negative), (negative, positive)):
                rows = machine.supports[firsts[label] : firsts[label + 1]]
                n_unfused = rows.size - rows.size % group
                for place, row in enumerate(rows):
                    weight = machine.weights[row, rival]
                    if weight != 0:
                        if known[row] < 0:
                            known[row] = predicting_value(kernel, row)
                        summed = add_product(summed, weight, known[row], place >= n_unfused)
            machine.decisions[pair, at] = summed + machine.intercepts[pair]


@inlined
def _vote(machine: Machine, winners: np.ndarray) -> None:
    keep_small()
    votes, n_classes = machine.votes, len(machine.votes)
    for at in range(0, votes.size, WIDTH):
        store(votes, at, spread(np.int32(0)))
    for positive in range(n_classes):
        for negative in range(positive + 1, n_classes):
            first = machine.pairs[positive, negative] * BLOCK
            for at in range(0, winners.size, WIDTH):
                wins = where(load(machine.decisions, first + at) > 0, spread(np.int32(1)), 0)
                store(votes, positive * BLOCK + at, load(votes, positive * BLOCK + at) + wins)
                store(votes, negative * BLOCK + at, load(votes, negative * BLOCK + at) + 1 - wins)
    for at in range(winners.size):
        winner = 0
        for label in range(1, n_classes):
            if votes[label, at] > votes[winner, at]:
                winner = label
        winners[at] = winner


@inlined
def _write_values(machine: Machine, values: np.ndarray, start: int, count: int) -> None:
    """Two classes have one value. More have one each: its votes, and under 1/3 for their margin."""
    keep_small()
    for label in range(len(values)):
        for at in range(count):
            if len(values) == 1:
                values[0, start + at] = -machine.decisions[0, at]
                continue
            n_votes, margin = 0, 0.0
            for rival in range(len(values)):
                if rival != label:
                    decision = machine.decisions[machine.pairs[label, rival], at]
                    n_votes += (decision >= 0) == (label < rival)
                    margin += decision if label < rival else -decision
            values[label, start + at] = n_votes + margin / (3 * (abs(margin) + 1))


@inlined
def _error_of_values(machine: Machine, error: float) -> float:
    keep_small()
    heaviest, n_classes = 0.0, len(machine.pairs)
    for label in range(n_classes):
        mass = 0.0
        for rival in range(n_classes):
            mass += machine.masses[machine.pairs[label, rival]] if rival != label else 0.0
        heaviest = max(heaviest, mass)
    return error * heaviest + 4 * n_classes * ROUNDING
