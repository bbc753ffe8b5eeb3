"""L-BFGS-B without bounds, as scikit-learn calls it: the same iterates, but for rounding.

Whether rounding mattered is measured, not proven. Each fit runs again, shaken by
noise far above rounding, and counts only if the shaking came nowhere near changing a decision.
"""

import math
from typing import NamedTuple

import numpy as np

from fsl_duck.engines.lr.loss import Problem, loss_and_gradient, score
from fsl_duck.engines.lr.search import (
    LONGEST_STEP,
    Trial,
    advance,
    at_most,
    begin,
    is_acceptable,
)
from fsl_duck.simd.compiling import allocating_kernel, inlined, keep_small, maybe_inlined
from fsl_duck.simd.lanes import WIDTH, lane_sum, load, multiply_add, spread, store
from fsl_duck.simd.layout import padded

MEMORY = 10
LEAST_PROGRESS = 64 * np.finfo(float).eps

# About a thousand roundings.
NOISE = 1e-13
# Every decision must clear this multiple of what one shaken run did to it, or the smaller multiple
# of what each of two did. Two are far less likely than one to have been gentle by chance.
SAFETY_OF_ONE, SAFETY_OF_TWO = 100.0, 10.0
# Beyond this change in a score the shaking may have saturated, and then measures nothing.
LARGEST_DRIFT = 1e-3
_LEAST_DRIFT = 1e-9
_MOST_TRIALS = 30
_JITTER = np.random.default_rng(0).uniform(-1, 1, (2, 2**11))

# The rows of the optimizer's vectors. MEMORY moves follow, then as many changes of gradient.
_POINT, _GRADIENT, _LAST_POINT, _LAST_GRADIENT, _DIRECTION, _MOVES = range(6)
_CHANGES = _MOVES + MEMORY


class Task(NamedTuple):
    """What all the subsets of a fold share.

    `magnitudes` scales the noise in each column's gradient. `opening_slopes` is the intercepts'
    gradient at the start. `tests` is laid out like one block of the problem. `gaps` and
    `test_scores` have room for the calm run and then two shaken ones.
    """

    problem: Problem
    tolerance: float
    max_iter: int
    magnitudes: np.ndarray
    opening_slopes: np.ndarray
    tests: np.ndarray
    gaps: np.ndarray
    test_scores: np.ndarray


class State(NamedTuple):
    """The optimizer's memory. `weights` and `gradient` are 2-D views of their rows of `vectors`."""

    vectors: np.ndarray
    weights: np.ndarray
    gradient: np.ndarray
    curvatures: np.ndarray
    shares: np.ndarray


@inlined
def _noise(run: int, turn: int, index: int) -> float:
    return NOISE * _JITTER[run - 1, (turn * 1237 + index) % _JITTER.shape[1]]


@inlined
def _dot(vectors: np.ndarray, a: int, b: int) -> float:
    size, summed = vectors.shape[1], spread(0.0)
    for at in range(0, size, WIDTH):
        summed = multiply_add(load(vectors, a * size + at), load(vectors, b * size + at), summed)
    return lane_sum(summed)


@inlined
def _combine(vectors: np.ndarray, into: int, a: int, factor: float, b: int) -> None:
    """Set the row `into` to row a + factor * row b."""
    size = vectors.shape[1]
    for at in range(0, size, WIDTH):
        summed = multiply_add(factor, load(vectors, b * size + at), load(vectors, a * size + at))
        store(vectors, into * size + at, summed)


@maybe_inlined
def _choose_direction(state: State, n_moves: int) -> None:
    """Apply the inverse Hessian that the latest moves imply to the negative gradient."""
    keep_small()
    vectors, curvatures, shares = state.vectors, state.curvatures, state.shares
    for at in range(vectors.shape[1]):
        vectors[_DIRECTION, at] = -vectors[_GRADIENT, at]
    if n_moves == 0:
        return
    latest, oldest = (n_moves - 1) % MEMORY, max(0, n_moves - MEMORY)
    curvatures[latest] = _dot(vectors, _MOVES + latest, _CHANGES + latest)
    for move in range(n_moves - 1, oldest - 1, -1):
        slot = move % MEMORY
        shares[slot] = _dot(vectors, _MOVES + slot, _DIRECTION) / curvatures[slot]
        _combine(vectors, _DIRECTION, _DIRECTION, -shares[slot], _CHANGES + slot)
    scale = curvatures[latest] / _dot(vectors, _CHANGES + latest, _CHANGES + latest)
    for at in range(vectors.shape[1]):
        vectors[_DIRECTION, at] *= scale
    for move in range(oldest, n_moves):
        slot = move % MEMORY
        excess = _dot(vectors, _CHANGES + slot, _DIRECTION) / curvatures[slot]
        _combine(vectors, _DIRECTION, _DIRECTION, shares[slot] - excess, _MOVES + slot)


@maybe_inlined
def _evaluate(task: Task, columns: np.ndarray, state: State, run: int, turn: int) -> float:
    """Return the loss and write the gradient, shaken as rounding would, only harder."""
    keep_small()
    loss = loss_and_gradient(task.problem, columns, state.weights, state.gradient)
    if turn == 0:
        # scikit-learn adds these up row by row. At the start its terms repeat, so its roundings
        # all lean one way, and come to far more than at any later point.
        for output in range(len(state.gradient)):
            state.gradient[output, -1] = task.opening_slopes[output]
    if run:
        for output in range(len(state.weights)):
            for term in range(columns.size):
                index = 2 * (output * columns.size + term) + 1
                state.weights[output, term] *= 1 + _noise(run, turn, index)
                magnitude = task.magnitudes[columns[term]]
                state.gradient[output, term] += magnitude * _noise(run, turn, index + 1)
        loss += (1 + loss) * _noise(run, turn, 0)
    return loss


@inlined
def _steepest(vectors: np.ndarray) -> float:
    steepest = 0.0
    for at in range(vectors.shape[1]):
        steepest = max(steepest, abs(vectors[_GRADIENT, at]))
    return steepest


@inlined
def _move(
    task: Task, columns: np.ndarray, state: State, origin: Trial, step: float, run: int
) -> float:
    """Search along the direction, starting with `step`. Return the new loss, or NaN to give up."""
    search, gaps = begin(origin), task.gaps[run]
    for _ in range(_MOST_TRIALS):
        if not origin.slope < 0 < step < LONGEST_STEP:
            break
        _combine(state.vectors, _POINT, _LAST_POINT, step, _DIRECTION)
        loss = _evaluate(task, columns, state, run, int(gaps[0]))
        trial = Trial(step, loss, _dot(state.vectors, _GRADIENT, _DIRECTION))
        if not math.isfinite(trial.loss + trial.slope):
            break
        if is_acceptable(origin, trial, gaps):
            return loss
        search, step = advance(search, origin, trial, gaps)
    return np.nan


@maybe_inlined
def _minimize(task: Task, columns: np.ndarray, state: State, run: int) -> bool:
    """Fit calmly (run 0) or shaken. Say whether the gradient met the tolerance in time."""
    keep_small()
    vectors, gaps = state.vectors, task.gaps[run]
    gaps[0] = 0
    for at in range(vectors.shape[1]):
        vectors[_POINT, at] = vectors[_GRADIENT, at] = 0.0
    loss = _evaluate(task, columns, state, run, 0)
    for n_moves in range(task.max_iter):
        if at_most(_steepest(vectors), task.tolerance, gaps):
            return math.isfinite(loss) and gaps[0] < gaps.size
        _choose_direction(state, n_moves)
        _combine(vectors, _LAST_POINT, _POINT, 0.0, _POINT)
        _combine(vectors, _LAST_GRADIENT, _GRADIENT, 0.0, _GRADIENT)
        origin = Trial(0.0, loss, _dot(vectors, _GRADIENT, _DIRECTION))
        step = 1.0 if n_moves else 1 / math.sqrt(-origin.slope)
        loss = _move(task, columns, state, origin, step, run)
        # scipy also stops when the loss stalls, which rounding alone can decide.
        if not at_most(100 * LEAST_PROGRESS * max(origin.loss, 1.0), origin.loss - loss, gaps):
            break
        _combine(vectors, _MOVES + n_moves % MEMORY, _POINT, -1.0, _LAST_POINT)
        _combine(vectors, _CHANGES + n_moves % MEMORY, _GRADIENT, -1.0, _LAST_GRADIENT)
    return False


@inlined
def _path_clearance(calm: np.ndarray, shaken: np.ndarray) -> float:
    """Return the least multiple of the shaking's effect that would have turned a comparison."""
    if calm[0] != shaken[0]:
        return 0.0
    clearance = np.inf
    for call in range(1, int(calm[0]) + 1):
        ratio = abs(calm[call]) / abs(calm[call] - shaken[call])
        if math.isnan(ratio):
            return 0.0
        clearance = min(clearance, ratio)
    return clearance


@inlined
def _pick_winners(calm: np.ndarray, shaken: np.ndarray, winners: np.ndarray) -> float:
    """Write each row's winner, and return the least ratio of a row's lead to its drift."""
    clearance = np.inf
    for row in range(winners.size):
        best, second, drift = -np.inf, -np.inf, _LEAST_DRIFT
        for index in range(len(calm)):
            value = calm[index, row]
            change = abs(value - shaken[index, row])
            if not change <= LARGEST_DRIFT:
                return 0.0
            drift = max(drift, change)
            if value > best:
                winners[row] = 1 - index if len(calm) == 2 else index
            best, second = max(best, value), max(second, min(best, value))
        clearance = min(clearance, (best - second) / drift)
    return clearance


@allocating_kernel
def replay(task: Task, subset: np.ndarray, winners: np.ndarray) -> bool:
    """Write each test row's index among the training classes, and say whether to trust them."""
    columns = np.empty(subset.size + 1, np.int64)
    for term in range(subset.size):
        columns[term] = subset[term]
    columns[-1] = len(task.tests) - 1
    n_scores = len(task.problem.scores)
    shape = (1 if n_scores == 2 else n_scores), columns.size
    size = shape[0] * shape[1]
    vectors = np.empty((_CHANGES + MEMORY, padded(size)))
    weights = vectors[_POINT, :size].reshape(shape)
    gradient = vectors[_GRADIENT, :size].reshape(shape)
    scalars = np.empty((2, MEMORY))
    state = State(vectors, weights, gradient, scalars[0], scalars[1])
    for run in range(3):
        if not _minimize(task, columns, state, run):
            return False
        score(weights, task.tests, columns, task.test_scores[run])
        if run:
            clearance = min(
                _path_clearance(task.gaps[0], task.gaps[run]),
                _pick_winners(task.test_scores[0], task.test_scores[run], winners),
            )
            if not SAFETY_OF_TWO < clearance < SAFETY_OF_ONE:
                break
    return clearance > SAFETY_OF_TWO
