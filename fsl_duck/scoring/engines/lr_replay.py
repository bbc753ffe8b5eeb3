"""L-BFGS-B without bounds, as scikit-learn calls it: the same iterates, but for rounding.

Whether rounding mattered is measured, not proven. Each fit runs twice, the second time shaken by
noise far above rounding, and counts only if the shaking came nowhere near changing a decision.
"""

import math
from typing import NamedTuple

import numpy as np
from numba import njit

from fsl_duck.scoring.engines.lr_loss import Problem, loss_and_gradient, score
from fsl_duck.scoring.engines.lr_search import (
    LONGEST_STEP,
    Trial,
    advance,
    at_most,
    begin,
    is_acceptable,
)
from fsl_duck.scoring.engines.svc_lanes import (
    WIDTH,
    inlined,
    keep_apart,
    outlined,
    padded,
    load,
    multiply_add,
    spread,
    store,
    total,
)

MEMORY = 10
LEAST_PROGRESS = 64 * np.finfo(float).eps

# About a thousand roundings.
NOISE = 1e-13
# A decision must clear this multiple of what the shaking did to it.
SAFETY = 100.0
# Beyond this change in a score the shaking may have saturated, and then measures nothing.
LARGEST_DRIFT = 1e-4
_LEAST_MARGIN = 1e-9
_MOST_TRIALS = 30
_JITTER = np.random.default_rng(0).uniform(-1, 1, 2**12)

# The rows of the optimizer's vectors. MEMORY moves follow, then as many changes of gradient.
_POINT, _GRADIENT, _LAST_POINT, _LAST_GRADIENT, _DIRECTION, _MOVES = range(6)
_CHANGES = _MOVES + MEMORY


class Task(NamedTuple):
    """What all the subsets of a fold share.

    `magnitudes` is the mean magnitude of each training column. `tests` is laid out like one block
    of the problem. `gaps` and `test_scores` have room for the calm run and then the shaken one.
    """

    problem: Problem
    tolerance: float
    max_iter: int
    magnitudes: np.ndarray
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
def _jitter(turn: int, index: int) -> float:
    return _JITTER[(turn * 1237 + index) % _JITTER.size]


@inlined
def _dot(vectors: np.ndarray, a: int, b: int) -> float:
    size, summed = vectors.shape[1], spread(0.0)
    for at in range(0, size, WIDTH):
        summed = multiply_add(load(vectors, a * size + at), load(vectors, b * size + at), summed)
    return total(summed)


@inlined
def _combine(vectors: np.ndarray, into: int, a: int, factor: float, b: int) -> None:
    """Set the row `into` to row a + factor * row b."""
    size = vectors.shape[1]
    for at in range(0, size, WIDTH):
        summed = multiply_add(factor, load(vectors, b * size + at), load(vectors, a * size + at))
        store(vectors, into * size + at, summed)


@outlined
def _choose_direction(state: State, n_moves: int) -> None:
    """Apply the inverse Hessian that the latest moves imply to the negative gradient."""
    keep_apart()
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


@outlined
def _evaluate(task: Task, columns: np.ndarray, state: State, noise: float, turn: int) -> float:
    """Return the loss and write the gradient, shaken as rounding would, only harder."""
    keep_apart()
    loss = loss_and_gradient(task.problem, columns, state.weights, state.gradient)
    if noise:
        for output in range(len(state.weights)):
            for term in range(columns.size):
                index = 2 * (output * columns.size + term) + 1
                state.weights[output, term] *= 1 + noise * _jitter(turn, index)
                magnitude = task.magnitudes[columns[term]]
                state.gradient[output, term] += noise * magnitude * _jitter(turn, index + 1)
    return loss + noise * (1 + loss) * _jitter(turn, 0)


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
        loss = _evaluate(task, columns, state, run * NOISE, int(gaps[0]))
        trial = Trial(step, loss, _dot(state.vectors, _GRADIENT, _DIRECTION))
        if not math.isfinite(trial.loss + trial.slope):
            break
        if is_acceptable(origin, trial, gaps):
            return loss
        search, step = advance(search, origin, trial, gaps)
    return np.nan


@outlined
def _minimize(task: Task, columns: np.ndarray, state: State, run: int) -> bool:
    """Fit calmly (run 0) or shaken (1). Say whether the gradient met the tolerance in time."""
    keep_apart()
    vectors, gaps = state.vectors, task.gaps[run]
    gaps[0] = 0
    for at in range(vectors.shape[1]):
        vectors[_POINT, at] = vectors[_GRADIENT, at] = 0.0
    loss = _evaluate(task, columns, state, run * NOISE, 0)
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
def _took_the_same_path(gaps: np.ndarray) -> bool:
    """Say whether each comparison of the calm run was far from what the shaking could turn."""
    same = gaps[0, 0] == gaps[1, 0]
    for call in range(1, int(gaps[0, 0]) + 1):
        same &= abs(gaps[0, call]) > SAFETY * abs(gaps[0, call] - gaps[1, call])
    return same


@inlined
def _pick_clear_winners(scores: np.ndarray, winners: np.ndarray) -> bool:
    """Write each row's best score in the calm run, and say whether all of them lead safely."""
    drift, least_lead, n_scores = 0.0, np.inf, scores.shape[1]
    for row in range(winners.size):
        best, second = -np.inf, -np.inf
        for index in range(n_scores):
            value = scores[0, index, row]
            change = abs(value - scores[1, index, row])
            if not change <= LARGEST_DRIFT:
                return False
            drift = max(drift, change)
            if value > best:
                winners[row] = 1 - index if n_scores == 2 else index
            best, second = max(best, value), max(second, min(best, value))
        least_lead = min(least_lead, best - second)
    return least_lead > SAFETY * drift + _LEAST_MARGIN


@njit(cache=True, nogil=True, error_model="numpy")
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
    for run in range(2):
        if not _minimize(task, columns, state, run):
            return False
        score(weights, task.tests, columns, task.test_scores[run])
    return _took_the_same_path(task.gaps) and _pick_clear_winners(task.test_scores, winners)
