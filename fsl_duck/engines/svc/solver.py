"""Sequential minimal optimization for two classes, through the very iterates that libsvm takes.

The method is that of Fan, Chen and Lin (2005), with shrinking. It is written in signed terms, which
need no case for each label and round the same: a row's `weight` is label * alpha, and its
`residual` is its label minus its decision value without the intercept. A step raises the weight of
the row with the largest residual and lowers another's by as much. The last position wins ties.
"""

from typing import Any, NamedTuple

import numpy as np

from fsl_duck.engines.svc.kernel import Kernel, make_room, values_against
from fsl_duck.simd.compiling import Pointer, inlined, inlined_early, keep_small
from fsl_duck.simd.lanes import (
    WIDTH,
    Lanes,
    floats,
    fused_multiply_add,
    greater,
    largest,
    lesser,
    load,
    multiply_add,
    smallest,
    spread,
    store,
    where,
)
from fsl_duck.simd.layout import padded

SHRINK_PERIOD = 1000
_LEAST_CURVATURE = 1e-12
_OFFSETS = np.arange(float(WIDTH))


class Dual(NamedTuple):
    """The solver's state, by position. Shrinking moves rows that have settled to the back.

    A row's `place` is its first position: the positive class, padded to whole lanes, then the
    negative. `no_rise` and `no_fall` are infinite where a weight cannot move that way, else 0.
    `capped` sums weight * kernel value over the rows at their cost, by place. Few fits need it,
    so its updates wait in `pending`, as pairs of a place and a change.
    """

    place: Pointer
    weight: Pointer
    residual: Pointer
    no_rise: Pointer
    no_fall: Pointer
    capped: Pointer
    pending: Pointer


class Pair(NamedTuple):
    """Two classes and their costs. The negative class has the places from `split` to `end`.

    `fused` says that libsvm rounds a product only together with the sum that it goes into.
    """

    positive: int
    negative: int
    positive_cost: float
    negative_cost: float
    split: int
    end: int
    fused: bool


@inlined
def pair_of(kernel: Kernel, costs: np.ndarray, positive: int, negative: int, fused: bool) -> Pair:
    split = padded(kernel.sizes[positive])
    end = split + padded(kernel.sizes[negative])
    return Pair(positive, negative, costs[positive], costs[negative], split, end, fused)


@inlined
def add_product(total: Any, a: Any, b: Any, fused: bool) -> Any:
    """Return `total + a * b` for numbers or lanes, rounded once if `fused` and otherwise twice."""
    return fused_multiply_add(a, b, total) if fused else total + a * b


@inlined
def row_at(kernel: Kernel, pair: Pair, place: int) -> int:
    if place < pair.split:
        return kernel.starts[pair.positive] + place
    return kernel.starts[pair.negative] + place - pair.split


@inlined
def _limits(pair: Pair, place: int) -> tuple[float, float]:
    return (0.0, pair.positive_cost) if place < pair.split else (-pair.negative_cost, 0.0)


@inlined
def _line(kernel: Kernel, pair: Pair, place: int) -> tuple[int, int]:
    """Locate a row's kernel values in the pool, for `_cell`."""
    row = row_at(kernel, pair, place)
    positive = values_against(kernel, row, pair.positive)
    return positive, values_against(kernel, row, pair.negative) - pair.split


@inlined
def _cell(pair: Pair, line: tuple[int, int], place: int) -> int:
    return place + (line[0] if place < pair.split else line[1])


@inlined
def _gathered_line(
    kernel: Kernel, pair: Pair, dual: Dual, position: int, active: int, into: int
) -> tuple[int, int]:
    """Copy a row's values to the reserved cells, in the order that shrinking has left."""
    keep_small()
    line = _line(kernel, pair, dual.place[position])
    for at in range(padded(active)):
        kernel.cache.pool[into + at] = kernel.cache.pool[
            _cell(pair, line, dual.place[min(at, active - 1)])
        ]
    return into, into


@inlined
def _mark(pair: Pair, dual: Dual, position: int) -> None:
    low, high = _limits(pair, dual.place[position])
    dual.no_rise[position] = np.inf if dual.weight[position] >= high else 0.0
    dual.no_fall[position] = np.inf if dual.weight[position] <= low else 0.0


@inlined
def _activate(pair: Pair, dual: Dual, active: int) -> None:
    """Let the first `active` positions be chosen, and no other in their last lanes."""
    keep_small()
    for position in range(active):
        _mark(pair, dual, position)
    for position in range(active, padded(active)):
        dual.no_rise[position] = dual.no_fall[position] = np.inf


@inlined
def _start(kernel: Kernel, pair: Pair, dual: Dual) -> None:
    for place in range(pair.end):
        dual.place[place] = place
    for place in range(0, pair.end, WIDTH):
        positive = place < pair.split
        last = kernel.sizes[pair.positive] if positive else pair.split + kernel.sizes[pair.negative]
        padding = where(load(_OFFSETS, 0) >= last - place, spread(np.inf), 0.0)
        store(dual.weight, place, spread(0.0))
        store(dual.capped, place, spread(0.0))
        store(dual.residual, place, spread(1.0 if positive else -1.0))
        store(dual.no_rise, place, padding if positive else spread(np.inf))
        store(dual.no_fall, place, spread(np.inf) if positive else padding)


@inlined
def _last_best(best: Lanes, firsts: Lanes) -> int:
    """Return the last position with the best value, given each lane's best and where it was."""
    return int(largest(where(best >= largest(best), firsts + load(_OFFSETS, 0), 0.0)))


@inlined
def _extremes(dual: Dual, active: int) -> tuple[int, float, float]:
    """Find the rising row, its residual, and the lowest residual of a row that can fall."""
    keep_small()
    riser, top, bottom = 0, -np.inf, np.inf
    for position in range(active):
        if dual.no_rise[position] == 0 and dual.residual[position] >= top:
            riser, top = position, dual.residual[position]
        if dual.no_fall[position] == 0:
            bottom = min(bottom, dual.residual[position])
    return riser, top, bottom


@inlined
def _choose_faller(
    pool: Pointer, pair: Pair, dual: Dual, line: tuple[int, int], top: float, active: int
) -> tuple[int, float]:
    """Return the partner that gains the most, and how far the fit is from optimal."""
    best, firsts, first, bottom = spread(0.0), spread(0.0), spread(0.0), spread(np.inf)
    for at in range(0, active, WIDTH):
        residual = load(dual.residual, at) + load(dual.no_fall, at)
        bottom = lesser(bottom, residual)
        slope = greater(top - residual, 0.0)
        curvature = multiply_add(floats(load(pool, _cell(pair, line, at))), -2.0, 2.0)
        gain = slope * slope / greater(curvature, _LEAST_CURVATURE)
        firsts = where(gain >= best, first, firsts)
        best = greater(best, gain)
        first = first + float(WIDTH)
    return _last_best(best, firsts), top - smallest(bottom)


@inlined
def _clipped(
    up: float, down: float, both: float, high: float, low: float, up_on_ties: bool
) -> tuple[float, float]:
    """Keep `up` at most `high` and `down` at least `low`, with `both` as their sum."""
    if both > high + low or (both == high + low and up_on_ties):
        return (high, both - high) if up > high else (up, down)
    return (both - low, low) if down < low else (up, down)


@inlined
def _moved(pair: Pair, dual: Dual, riser: int, faller: int, value: float) -> tuple[float, float]:
    """Return the best weights for two rows whose kernel value is `value`."""
    step = (dual.residual[riser] - dual.residual[faller]) / max(2 - 2 * value, _LEAST_CURVATURE)
    both = dual.weight[riser] + dual.weight[faller]
    up, down = dual.weight[riser] + step, dual.weight[faller] - step
    up_low, up_high = _limits(pair, dual.place[riser])
    down_low, down_high = _limits(pair, dual.place[faller])
    # Rounding can leave a weight an ulp outside the end it moves away from. libsvm clips both
    # ends, and the labels decide in which order.
    if down_low < 0:
        down, up = _clipped(down, up, both, down_high, up_low, up_low < 0)
    up, down = _clipped(up, down, both, up_high, down_low, up_low < 0)
    if down_low == 0:
        down, up = _clipped(down, up, both, down_high, up_low, up_low < 0)
    return up, down


@inlined
def _set_weight(pair: Pair, dual: Dual, position: int, weight: float, n_pending: int) -> int:
    """Store a weight, note whether it reached or left its cost, and return the notes' count."""
    low, high = _limits(pair, dual.place[position])
    cap = low + high
    change = int(abs(weight) >= abs(cap)) - int(abs(dual.weight[position]) >= abs(cap))
    dual.pending[2 * n_pending] = dual.place[position]
    dual.pending[2 * n_pending + 1] = change * cap
    dual.weight[position] = weight
    _mark(pair, dual, position)
    return n_pending + abs(change)


@inlined
def _update_residuals(
    pool: Pointer,
    pair: Pair,
    dual: Dual,
    lines: tuple[tuple[int, int], tuple[int, int]],
    changes: tuple[float, float],
    active: int,
    fused: bool,
) -> tuple[int, float]:
    """Apply a step, and return the next rising row and its residual."""
    best, firsts, first = spread(-np.inf), spread(0.0), spread(0.0)
    for at in range(0, active, WIDTH):
        rising = floats(load(pool, _cell(pair, lines[0], at)))
        fall = floats(load(pool, _cell(pair, lines[1], at))) * changes[1]
        residual = load(dual.residual, at) - add_product(fall, rising, changes[0], fused)
        store(dual.residual, at, residual)
        residual = residual - load(dual.no_rise, at)
        firsts = where(residual >= best, first, firsts)
        best = greater(best, residual)
        first = first + float(WIDTH)
    return _last_best(best, firsts), largest(best)


@inlined
def _descend(
    kernel: Kernel, pair: Pair, dual: Dual, active: int, moved: bool, steps: int, tolerance: float
) -> tuple[bool, int]:
    """Take up to `steps` steps. Return whether the active rows are optimal, and the notes made."""
    keep_small()
    n_pending = 0
    riser, top, _ = (
        _extremes(dual, active) if moved else (kernel.sizes[pair.positive] - 1, 1.0, 0.0)
    )
    for _step in range(steps):
        make_room(kernel)
        if moved:
            rising = _gathered_line(kernel, pair, dual, riser, active, 0)
        else:
            rising = _line(kernel, pair, riser)
        faller, violation = _choose_faller(kernel.cache.pool, pair, dual, rising, top, active)
        if violation < tolerance:
            return True, n_pending
        if moved:
            falling = _gathered_line(kernel, pair, dual, faller, active, pair.end)
        else:
            falling = _line(kernel, pair, faller)
        value = np.float64(kernel.cache.pool[_cell(pair, rising, faller)])
        up, down = _moved(pair, dual, riser, faller, value)
        changes = up - dual.weight[riser], down - dual.weight[faller]
        n_pending = _set_weight(pair, dual, riser, up, n_pending)
        n_pending = _set_weight(pair, dual, faller, down, n_pending)
        # Each branch gets a loop of its own, with no choice left in it.
        pool, lines = kernel.cache.pool, (rising, falling)
        if pair.fused:
            riser, top = _update_residuals(pool, pair, dual, lines, changes, active, True)
        else:
            riser, top = _update_residuals(pool, pair, dual, lines, changes, active, False)
    return False, n_pending


@inlined
def _apply_pending(kernel: Kernel, pair: Pair, dual: Dual, n_pending: int) -> None:
    keep_small()
    for note in range(n_pending):
        make_room(kernel)
        line = _line(kernel, pair, int(dual.pending[2 * note]))
        for at in range(0, pair.end, WIDTH):
            values = floats(load(kernel.cache.pool, _cell(pair, line, at)))
            capped = add_product(
                load(dual.capped, at), values, dual.pending[2 * note + 1], pair.fused
            )
            store(dual.capped, at, capped)


@inlined
def _is_free(dual: Dual, position: int) -> bool:
    return dual.no_rise[position] + dual.no_fall[position] == 0


@inlined
def _restore(kernel: Kernel, pair: Pair, dual: Dual, active: int, size: int) -> None:
    """Bring the shrunk rows back, with their residuals up to date."""
    keep_small()
    for position in range(active, size):
        place = dual.place[position]
        dual.residual[position] = (1.0 if place < pair.split else -1.0) - dual.capped[place]
    for free in range(active):
        if _is_free(dual, free):
            make_room(kernel)
            line = _line(kernel, pair, dual.place[free])
            for position in range(active, size):
                value = np.float64(kernel.cache.pool[_cell(pair, line, dual.place[position])])
                residual = dual.residual[position]
                dual.residual[position] = add_product(
                    residual, -dual.weight[free], value, pair.fused
                )
    _activate(pair, dual, size)


@inlined
def _swap(dual: Dual, a: int, b: int) -> None:
    dual.place[a], dual.place[b] = dual.place[b], dual.place[a]
    dual.weight[a], dual.weight[b] = dual.weight[b], dual.weight[a]
    dual.residual[a], dual.residual[b] = dual.residual[b], dual.residual[a]


@inlined
def _has_settled(dual: Dual, position: int, top: float, bottom: float) -> bool:
    if dual.no_rise[position] != 0:
        return dual.residual[position] > top
    return dual.no_fall[position] != 0 and dual.residual[position] < bottom


@inlined
def _shrink(pair: Pair, dual: Dual, active: int, top: float, bottom: float) -> int:
    """Swap each settled row with the last unsettled one, and return how many stay active."""
    keep_small()
    position = 0
    while position < active:
        if _has_settled(dual, position, top, bottom):
            active -= 1
            while active > position and _has_settled(dual, active, top, bottom):
                active -= 1
            _swap(dual, position, active)
        position += 1
    _activate(pair, dual, active)
    return active


@inlined
def _intercept(dual: Dual, size: int) -> float:
    """Average the residuals of the free rows, or else halve the interval that the others allow."""
    keep_small()
    summed, n_free = 0.0, 0
    for position in range(size):
        if _is_free(dual, position):
            summed += dual.residual[position]
            n_free += 1
    if n_free:
        return summed / n_free
    _, top, bottom = _extremes(dual, size)
    return (top + bottom) / 2


@inlined
def _close_gap(pair: Pair, dual: Dual, n_positive: int, size: int) -> None:
    """Remove the padding between the classes, so that positions are libsvm's."""
    keep_small()
    for position in range(n_positive, size):
        _swap(dual, position, position + pair.split - n_positive)
    _activate(pair, dual, size)


@inlined_early
def solve(kernel: Kernel, pair: Pair, dual: Dual, tolerance: float) -> tuple[float, int]:
    """Fit a pair. Return its intercept and how many positions of `dual` hold its weights."""
    size = kernel.sizes[pair.positive] + kernel.sizes[pair.negative]
    _start(kernel, pair, dual)
    period = min(size, SHRINK_PERIOD)
    # Most fits end within their first period, before shrinking has moved any row.
    active, steps, moved, restored = pair.end, period, False, False
    while True:
        optimal, n_pending = _descend(kernel, pair, dual, active, moved, steps, tolerance)
        if optimal and active >= size:
            break
        if not moved:
            _close_gap(pair, dual, kernel.sizes[pair.positive], size)
            active, moved = size, True
        _apply_pending(kernel, pair, dual, n_pending)
        _, top, bottom = _extremes(dual, active)
        nearly_optimal = not optimal and not restored and top - bottom <= tolerance * 10
        if optimal or nearly_optimal:
            _restore(kernel, pair, dual, active, size)
            active, restored = size, restored or nearly_optimal
        if not optimal:
            active = _shrink(pair, dual, active, top, bottom)
        # If the restored rows reopen the fit, libsvm shrinks again after a single step.
        steps = 1 if optimal else period
    return _intercept(dual, active), active
