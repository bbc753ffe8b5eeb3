"""L-BFGS-B without bounds, as scikit-learn calls it: the same iterates, but for rounding.

Whether rounding mattered is measured, not proven. Each fit runs again, shaken by
noise far above rounding, and counts only if the shaking came nowhere near changing a decision.
"""

import math
from typing import NamedTuple

import numpy as np

from fsl_duck.engines.lr.design import Layout, Rows, Terms, terms_of
from fsl_duck.engines.lr.loss import Problem, loss_and_gradient, score
from fsl_duck.engines.lr.search import (
    LONGEST_STEP,
    Trial,
    advance,
    at_most,
    begin,
    is_acceptable,
)
from fsl_duck.simd.compiling import (
    inlined,
    inlined_early,
    keep_small,
    kernel,
    maybe_inlined,
    signed,
    span,
)
from fsl_duck.simd.lanes import WIDTH, greater, lane_sum, largest, load, multiply_add, spread, store
from fsl_duck.simd.layout import aligned, padded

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

    `opening_slopes` is the intercepts' gradient at the start. `gaps` and `test_scores` have room
    for the calm run and then two shaken ones. `misses[0]` counts the latest subsets in a row that
    were not trusted: past `patience` of them, fewer are tried.
    """

    problem: Problem
    layout: Layout
    tests: Rows
    tolerance: float
    max_iter: int
    opening_slopes: np.ndarray
    gaps: np.ndarray
    test_scores: np.ndarray
    only_winners: bool
    patience: int
    misses: np.ndarray


class State(NamedTuple):
    """The optimizer's memory. `weights` and `gradient` are 2-D views of their rows of `vectors`."""

    vectors: np.ndarray
    weights: np.ndarray
    gradient: np.ndarray
    inverse_curvatures: np.ndarray
    shares: np.ndarray


@inlined
def _noise(run: int, turn: int, index: int) -> float:
    return NOISE * _JITTER[run - 1, (turn * 1237 + index) & (_JITTER.shape[1] - 1)]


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


@inlined
def _scale(vectors: np.ndarray, into: int, factor: float, a: int) -> None:
    size = vectors.shape[1]
    for at in range(0, size, WIDTH):
        store(vectors, into * size + at, load(vectors, a * size + at) * factor)


@maybe_inlined
def _choose_direction(state: State, n_moves: int) -> None:
    """Apply the inverse Hessian that the latest moves imply to the negative gradient."""
    keep_small()
    vectors, inverses, shares = state.vectors, state.inverse_curvatures, state.shares
    _scale(vectors, _DIRECTION, -1.0, _GRADIENT)
    if n_moves == 0:
        return
    latest, oldest = (n_moves - 1) % MEMORY, max(0, n_moves - MEMORY)
    inverses[latest] = 1 / _dot(vectors, _MOVES + latest, _CHANGES + latest)
    for move in range(n_moves - 1, oldest - 1, -1):
        slot = move % MEMORY
        shares[slot] = _dot(vectors, _MOVES + slot, _DIRECTION) * inverses[slot]
        _combine(vectors, _DIRECTION, _DIRECTION, -shares[slot], _CHANGES + slot)
    scale = 1 / (inverses[latest] * _dot(vectors, _CHANGES + latest, _CHANGES + latest))
    _scale(vectors, _DIRECTION, scale, _DIRECTION)
    for move in range(oldest, n_moves):
        slot = move % MEMORY
        excess = _dot(vectors, _CHANGES + slot, _DIRECTION) * inverses[slot]
        _combine(vectors, _DIRECTION, _DIRECTION, shares[slot] - excess, _MOVES + slot)


@maybe_inlined
def _evaluate(task: Task, terms: Terms, state: State, run: int, turn: int) -> float:
    """Return the loss and write the gradient, shaken as rounding would, only harder."""
    keep_small()
    loss = loss_and_gradient(task.problem, terms, state.weights, state.gradient)
    if turn == 0:
        # scikit-learn adds these up row by row. At the start its terms repeat, so its roundings
        # all lean one way, and come to far more than at any later point.
        for output in range(len(state.gradient)):
            state.gradient[output, terms.dense.size - 1] = task.opening_slopes[output]
    if run:
        n_terms = terms.magnitudes.size
        for output in span(0, len(state.weights)):
            for term in span(0, n_terms):
                index = 2 * (output * n_terms + term) + 1
                state.weights[output, term] *= 1 + _noise(run, turn, index)
                magnitude = terms.magnitudes[term]
                state.gradient[output, term] += magnitude * _noise(run, turn, index + 1)
        loss += (1 + loss) * _noise(run, turn, 0)
    return loss


@inlined
def _steepest(vectors: np.ndarray) -> float:
    size, steepest = vectors.shape[1], spread(0.0)
    for at in range(0, size, WIDTH):
        slope = load(vectors, _GRADIENT * size + at)
        steepest = greater(greater(slope, 0.0 - slope), steepest)
    return largest(steepest)


@inlined_early
def _move(task: Task, terms: Terms, state: State, origin: Trial, step: float, run: int) -> float:
    """Search along the direction, starting with `step`. Return the new loss, or NaN to give up."""
    search, gaps = begin(origin), task.gaps[run]
    for _ in range(_MOST_TRIALS):
        if not origin.slope < 0 < step < LONGEST_STEP:
            break
        _combine(state.vectors, _POINT, _LAST_POINT, step, _DIRECTION)
        loss = _evaluate(task, terms, state, run, int(gaps[0]))
        trial = Trial(step, loss, _dot(state.vectors, _GRADIENT, _DIRECTION))
        if not math.isfinite(trial.loss + trial.slope):
            break
        if is_acceptable(origin, trial, gaps):
            return loss
        search, step = advance(search, origin, trial, gaps)
    return np.nan


@maybe_inlined
def _minimize(task: Task, terms: Terms, state: State, run: int) -> bool:
    """Fit calmly (run 0) or shaken. Say whether the gradient met the tolerance in time."""
    keep_small()
    vectors, gaps = state.vectors, task.gaps[run]
    gaps[0] = 0
    for at in span(0, vectors.shape[1]):
        vectors[_POINT, at] = vectors[_GRADIENT, at] = 0.0
    loss = _evaluate(task, terms, state, run, int(gaps[0]))
    for n_moves in range(task.max_iter):
        if at_most(_steepest(vectors), task.tolerance, gaps):
            return math.isfinite(loss) and gaps[0] < gaps.size
        _choose_direction(state, n_moves)
        _scale(vectors, _LAST_POINT, 1.0, _POINT)
        _scale(vectors, _LAST_GRADIENT, 1.0, _GRADIENT)
        origin = Trial(0.0, loss, _dot(vectors, _GRADIENT, _DIRECTION))
        step = 1.0 if n_moves else 1 / math.sqrt(-origin.slope)
        loss = _move(task, terms, state, origin, step, run)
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
def _drift(calm: np.ndarray, shaken: np.ndarray, n_rows: int) -> tuple[float, float]:
    """Return the largest change in a test score, and the least ratio of a row's lead to its own."""
    widest, clearance = 0.0, np.inf
    for row in span(0, n_rows):
        # Of two classes, the first scores 0.
        best, second, drift = 0.0 if len(calm) == 1 else -np.inf, -np.inf, 0.0
        for output in span(0, len(calm)):
            value = calm[output, row]
            change = abs(value - shaken[output, row])
            if not change <= LARGEST_DRIFT:
                return np.inf, 0.0
            drift = max(drift, change)
            best, second = max(best, value), max(second, min(best, value))
        widest = max(widest, drift)
        clearance = min(clearance, (best - second) / max(drift, _LEAST_DRIFT))
    return widest, clearance


@inlined_early
def _replay(task: Task, terms: Terms, state: State, n_rows: int) -> float:
    """Write the calm test scores. Return how far scikit-learn's may be from them, or infinity.

    Where only the winners matter, and they are safe, that is 0.
    """
    widest = 0.0
    for run in range(3):
        if not _minimize(task, terms, state, run):
            break
        score(state.weights, task.tests, signed(0), terms, task.test_scores[run])
        if run:
            drift, leads = _drift(task.test_scores[0], task.test_scores[run], n_rows)
            clearance = _path_clearance(task.gaps[0], task.gaps[run])
            clearance = min(clearance, leads) if task.only_winners else clearance
            safety, widest = SAFETY_OF_ONE if run == 1 else SAFETY_OF_TWO, max(widest, drift)
            if clearance > safety:
                return 0.0 if task.only_winners else safety * max(widest, NOISE)
            if not clearance > SAFETY_OF_TWO:
                break
    return np.inf


def replay(
    task: Task, columns: np.ndarray, bounds: np.ndarray, n_rows: int
) -> tuple[np.ndarray, np.ndarray]:
    """Return test scores by (subset, output, row) and each subset's error, for `ColumnIndex.of`.

    Where the error is infinite, the scores mean nothing.
    """
    n_subsets, n_outputs = bounds.size - 1, len(task.problem.scores)
    values, errors = np.empty((n_subsets, n_outputs, n_rows)), np.full(n_subsets, np.inf)
    most = 2 * int(np.diff(bounds).max()) + 1
    dense, coded, starts = np.empty((3, most), np.int64)
    terms = Terms(dense, coded, starts, np.empty(most))
    vectors = aligned((_CHANGES + MEMORY) * padded(n_outputs * most))
    _replay_each(task, columns, bounds, values, errors, (terms, vectors, np.empty((2, MEMORY))))
    return values, errors


@kernel
def _replay_each(
    task: Task,
    columns: np.ndarray,
    bounds: np.ndarray,
    values: np.ndarray,
    errors: np.ndarray,
    room: tuple[Terms, np.ndarray, np.ndarray],
) -> None:
    (n_subsets, n_outputs, n_rows), (terms_room, cells, scalars) = values.shape, room
    ones, misses = task.tests.dense.shape[1] - 1, task.misses
    for subset in span(0, n_subsets):
        # On badly scaled data nearly every replay fails, so a run of misses makes them rarer.
        if misses[0] < task.patience or misses[0] % (4 if misses[0] < 32 else 16) == 0:
            terms = terms_of(
                task.layout, columns[bounds[subset] : bounds[subset + 1]], ones, terms_room
            )
            # The rounding in a sum taken row by row, as for the intercepts, grows with the rows.
            terms.magnitudes[terms.dense.size - 1] = 1 + task.problem.n_rows * 2.0**-55 / NOISE
            shape = n_outputs, terms.magnitudes.size
            size = padded(shape[0] * shape[1])
            vectors = cells[: (_CHANGES + MEMORY) * size].reshape((_CHANGES + MEMORY, size))
            weights = vectors[_POINT, : shape[0] * shape[1]].reshape(shape)
            gradient = vectors[_GRADIENT, : shape[0] * shape[1]].reshape(shape)
            state = State(vectors, weights, gradient, scalars[0], scalars[1])
            errors[subset] = _replay(task, terms, state, n_rows)
        misses[0] = 0 if errors[subset] < np.inf else misses[0] + 1
        for output in span(0, 0 if misses[0] else n_outputs):
            for row in span(0, n_rows):
                values[subset, output, row] = task.test_scores[0, output, row]
