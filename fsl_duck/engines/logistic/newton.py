"""Newton's method for the multinomial log-loss, over an orthonormal basis, with rows in lanes.

The first class has a logit of zero, and each of the other, free classes has a row of logits.
"""

import math
from typing import NamedTuple

import numpy as np

from fsl_duck.engines.likelihoods import CONVERGED, MANY_STEPS, MOST_STEPS, ROUNDING, STALLED
from fsl_duck.simd.compiling import Pointer, inlined, keep_apart, maybe_inlined, pointer, span
from fsl_duck.simd.lanes import (
    WIDTH,
    greater,
    lane_sum,
    largest,
    load,
    multiply_add,
    spread,
    store,
    where,
)
from fsl_duck.simd.powers import power_of_two

# Rows come in whole blocks, wide enough for sums that do not wait for each other.
BLOCK = 4 * WIDTH
# Added to the curvature, alone and times its trace, since separated rows leave it none.
DAMPING = 2.0**-50

_SHORT, _DOUBT = 0.01, 1e-11
_LOG2_E = math.log2(math.e)
_power_of_two = power_of_two(11)


class Sample(NamedTuple):
    """`labels[free class, row]` is 1 or 0. The rows that pad the last block weigh nothing."""

    labels: np.ndarray
    weights: np.ndarray
    is_unweighted: bool
    # With a loss below this, every row is on its own side, and scaling up takes the loss to zero.
    separated: float


class Scratch(NamedTuple):
    """Rows of values for the sample's rows, and the Hessian with the gradient as its last row."""

    basis: np.ndarray
    start: np.ndarray
    change: np.ndarray
    chances: np.ndarray
    misses: np.ndarray
    curvatures: np.ndarray
    system: np.ndarray


@inlined
def dot(left: Pointer, right: Pointer, length: int) -> float:
    total = spread(0.0, BLOCK)
    for block in span(0, length // BLOCK):
        total = multiply_add(
            load(left, block * BLOCK, BLOCK), load(right, block * BLOCK, BLOCK), total
        )
    return lane_sum(total)


@inlined
def multiply(target: Pointer, left: Pointer, right: Pointer, length: int) -> None:
    for block in span(0, length // BLOCK):
        at = block * BLOCK
        store(target, at, load(left, at, BLOCK) * load(right, at, BLOCK))


@inlined
def add_multiple(
    target: Pointer, base: Pointer, factor: float, source: Pointer, length: int
) -> None:
    for block in span(0, length // BLOCK):
        at = block * BLOCK
        store(target, at, multiply_add(load(source, at, BLOCK), factor, load(base, at, BLOCK)))


@maybe_inlined
def minimize(sample: Sample, scratch: Scratch, logits: Pointer, rank: int) -> float:
    """Move the logits within the basis to their least loss and return it, or NaN on failure.

    A short step gains what the quadratic model says, to within a share that is the largest change
    of a logit. The fit may end once that doubt is negligible.
    """
    keep_apart()
    size, change = sample.labels.size, pointer(scratch.change, 0)
    start, best, share, reach = pointer(scratch.start, 0), np.inf, 1.0, 0.0
    for n_steps in span(0, MOST_STEPS):
        loss = _evaluate(sample, scratch, logits)
        if not loss <= best + ROUNDING * max(1.0, best):
            # Where curvature has all but vanished, a step may be many powers of ten too long.
            share /= max(2.0, np.sqrt(share * reach / 16))
            add_multiple(logits, start, share, change, size)
            continue
        if loss < sample.separated:
            return 0.0
        _differentiate(sample, scratch, rank)
        gain = _solve(scratch.system, rank * len(sample.labels))
        if not gain >= 0:
            break
        reach = _change_logits(scratch, rank)
        unit, enough = max(1.0, loss), CONVERGED if n_steps < MANY_STEPS else STALLED
        if gain <= enough * unit or (reach < _SHORT and gain * reach <= _DOUBT * unit):
            return loss - gain
        best, share = loss, 1.0
        for at in range(size):
            start[at] = logits[at]
        add_multiple(logits, start, 1.0, change, size)
    return np.nan


@inlined
def _evaluate(sample: Sample, scratch: Scratch, logits: Pointer) -> float:
    """Return the loss, and write each free class's chances and weighted misses."""
    n_free, length = sample.labels.shape
    totals, behind = pointer(scratch.curvatures, 0), spread(0.0)
    for part in span(0, length // WIDTH):
        row = part * WIDTH
        top = own = spread(0.0)
        for free in span(0, n_free):
            logit = load(logits, free * length + row)
            top = greater(logit, top)
            own = multiply_add(load(sample.labels, free * length + row), logit, own)
        if n_free == 1:
            # One of the two powers is 1.
            power = _power_of_two((load(logits, row) - top - top) * _LOG2_E)
            total = power + 1.0
            store(scratch.chances, row, where(top == 0.0, power, 1.0))
        else:
            total = _power_of_two(top * -_LOG2_E)
            for free in span(0, n_free):
                power = _power_of_two((load(logits, free * length + row) - top) * _LOG2_E)
                store(scratch.chances, free * length + row, power)
                total = total + power
        weight, inverse = load(sample.weights, row), 1.0 / total
        behind = multiply_add(weight, top - own, behind)
        store(totals, row, where(weight > 0.0, total, 1.0))
        for free in span(0, n_free):
            at = free * length + row
            chance = load(scratch.chances, at) * inverse
            store(scratch.chances, at, chance)
            store(scratch.misses, at, weight * (load(sample.labels, at) - chance))
    return lane_sum(behind) + _sum_of_logs(sample, totals)


@inlined
def _sum_of_logs(sample: Sample, totals: Pointer) -> float:
    """Without weights, one logarithm serves the product of many totals, since each is small."""
    loss, length = 0.0, sample.weights.size
    if not sample.is_unweighted:
        for row in span(0, length):
            loss += sample.weights[row] * np.log(totals[row])
        return loss
    for start in range(0, length, WIDTH * BLOCK * 2):
        product = spread(1.0)
        for part in span(start // WIDTH, min(start // WIDTH + BLOCK * 2, length // WIDTH)):
            product = product * load(totals, part * WIDTH)
        store(totals, start, product)
        for lane in span(0, WIDTH):
            loss += np.log(totals[start + lane])
    return loss


@inlined
def _differentiate(sample: Sample, scratch: Scratch, rank: int) -> None:
    """Write the Hessian's lower triangle and the descending gradient, by (free class, column)."""
    n_free, length = sample.labels.shape
    curvatures, scaled = pointer(scratch.curvatures, 0), pointer(scratch.curvatures, length)
    for one in span(0, n_free):
        misses = pointer(scratch.misses, one * length)
        for other in span(0, one + 1):
            for part in span(0, length // WIDTH):
                row = part * WIDTH
                rest = (1.0 if one == other else 0.0) - load(scratch.chances, other * length + row)
                chance = load(scratch.chances, one * length + row)
                store(curvatures, row, load(sample.weights, row) * chance * rest)
            for i in span(0, rank):
                multiply(scaled, curvatures, pointer(scratch.basis, i * length), length)
                for k in span(0, i + 1):
                    value = dot(scaled, pointer(scratch.basis, k * length), length)
                    scratch.system[one * rank + i, other * rank + k] = value
                    scratch.system[one * rank + k, other * rank + i] = value
        for i in span(0, rank):
            slope = dot(misses, pointer(scratch.basis, i * length), length)
            scratch.system[n_free * rank, one * rank + i] = slope


@inlined
def _solve(system: np.ndarray, size: int) -> float:
    """Turn the gradient in row `size` into the Newton step. Return its gain, or NaN.

    This is the factorization L D L', with L below the diagonal and L D mirrored above it.
    """
    floor = DAMPING
    for i in span(0, size):
        floor += DAMPING * system[i, i]
    system[size, size] = 0.0
    for i in span(0, size + 1):
        pivot = system[i, i] + (floor if i < size else 0.0)
        for k in span(0, i):
            value = system[i, k]
            for earlier in span(0, k):
                value -= system[earlier, i] * system[k, earlier]
            system[k, i], system[i, k] = value, value / system[k, k]
            pivot -= value * system[i, k]
        system[i, i] = pivot
        if i < size and not pivot > 0:
            return np.nan
    for back in span(0, size):
        i = size - 1 - back
        for k in span(0, i):
            system[size, k] -= system[size, i] * system[i, k]
    return -system[size, size] / 2


@inlined
def _change_logits(scratch: Scratch, rank: int) -> float:
    """Write what the step does to the logits, and return the largest change."""
    n_free, length = scratch.change.shape
    reach = spread(0.0, BLOCK)
    for free in span(0, n_free):
        step = pointer(scratch.system, n_free * rank * len(scratch.system) + free * rank)
        for block in span(0, length // BLOCK):
            change = spread(0.0, BLOCK)
            for i in span(0, rank):
                column = load(scratch.basis, i * length + block * BLOCK, BLOCK)
                change = multiply_add(column, step[i], change)
            store(scratch.change, free * length + block * BLOCK, change)
            reach = greater(greater(change, 0.0 - change), reach)
    return largest(reach)
