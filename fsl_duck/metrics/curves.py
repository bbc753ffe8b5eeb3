"""Areas under ROC and precision-recall curves, for WIDTH subsets at a time.

Each lane holds one subset's values. A sorting network orders all lanes at once, with no branch
that depends on the data, and one sweep then sums the areas.
"""

import numpy as np

from fsl_duck.simd.bits import as_bits
from fsl_duck.simd.compiling import inlined, kernel, span
from fsl_duck.simd.lanes import WIDTH, Lanes, greater, lesser, load, spread, store, where
from fsl_duck.simd.layout import aligned, padded, transpose_between
from fsl_duck.simd.powers import ROUNDER, look_up

_MOST_ROWS = 2**32


@inlined
def _exchange(values: np.ndarray, rows: np.ndarray, upper: int, lower: int) -> None:
    first, second = load(values, upper), load(values, lower)
    first_row, second_row = load(rows, upper), load(rows, lower)
    swap = first < second
    store(values, upper, where(swap, second, first))
    store(values, lower, where(swap, first, second))
    store(rows, upper, where(swap, second_row, first_row))
    store(rows, lower, where(swap, first_row, second_row))


@inlined
def sort_lanes(values: np.ndarray, rows: np.ndarray) -> None:
    """Sort each lane of `values[row, lane]`, largest first, by Batcher's merge exchange.

    `rows` gets ROUNDER plus the row that each value came from.
    """
    n_rows, top = len(values), 1
    for row in range(n_rows):
        store(rows, row * WIDTH, spread(ROUNDER + row))
    while 2 * top < n_rows:
        top *= 2
    bit = top
    while bit:
        reach, wanted, distance = top, 0, bit
        while distance:
            row = wanted
            while row + distance < n_rows:
                _exchange(values, rows, row * WIDTH, (row + distance) * WIDTH)
                row += 1
                row += (row & bit) ^ wanted
            reach, wanted, distance = reach // 2, bit, reach - bit
        bit //= 2


@inlined
def sweep(
    values: np.ndarray, rows: np.ndarray, weights: np.ndarray, is_precision: bool
) -> tuple[Lanes, Lanes]:
    """Return the area of each sorted lane, NaN if a value is not finite, and its narrowest gap."""
    area = own = rivals = own_above = rivals_above = spread(0.0)
    narrowest, n_rows = spread(np.inf), len(values)
    for row in range(n_rows):
        value = load(values, row * WIDTH)
        gap = value - load(values, (row + 1) * WIDTH) if row + 1 < n_rows else spread(np.inf)
        weight = look_up(weights, load(rows, row * WIDTH), _MOST_ROWS)
        own, rivals = own + greater(weight, 0.0), rivals - lesser(weight, 0.0)
        if is_precision:
            strip = where(own > own_above, (own - own_above) * own / (own + rivals), 0.0)
        else:
            strip = (rivals - rivals_above) * (own + own_above) * 0.5
        ends_tie = gap > 0.0
        area = area + (where(ends_tie, strip, 0.0) + (value - value))
        own_above, rivals_above = (
            where(ends_tie, own, own_above),
            where(ends_tie, rivals, rivals_above),
        )
        narrowest = lesser(gap, narrowest)
    return area, narrowest


@inlined
def _is_settled(ranked: tuple[np.ndarray, ...], is_precision: bool, reach: np.ndarray) -> bool:
    """Say whether one sorted lane's area holds wherever its values lie within their errors.

    Rows whose intervals overlap form a cluster. It is harmless if it is a sure tie, or if no order
    within it changes the area. `reach` is room for the highest that any later value may be.
    """
    values, rows, errors, keys, weights = ranked
    n_rows, stride = len(values), errors.size > 1
    reach[n_rows] = -np.inf
    for at in range(n_rows - 1, -1, -1):
        reach[at] = max(reach[at + 1], values[at] + errors[int(rows[at] - ROUNDER) * stride])
    floor, first = np.inf, 0
    has_own = has_rival = inexact = strangers = False
    for at in range(n_rows):
        row = int(rows[at] - ROUNDER)
        floor = min(floor, values[at] - errors[row * stride])
        has_own, has_rival = has_own | (weights[row] > 0), has_rival | (weights[row] < 0)
        inexact |= errors[row * stride] > 0
        if at > first:
            strangers |= keys.size == 0 or keys[row] != keys[int(rows[first] - ROUNDER)]
        if floor > reach[at + 1]:
            if has_own and has_rival and (values[at] != values[first] or (inexact and strangers)):
                return False
            first, has_own, inexact, strangers = at + 1, False, False, False
            # Below any rival, precision depends even on how the class's own rows tie.
            has_rival &= is_precision
    return True


def areas(
    values: np.ndarray,
    errors: np.ndarray,
    keys: np.ndarray,
    weights: np.ndarray,
    is_precision: bool,
) -> np.ndarray:
    """Sum the areas of `values[subset, output, row]` over the outputs, or give NaN if in doubt.

    The last two axes of `errors` may have length 1. `keys[subset, row]` may have no rows.
    """
    (n_subsets, n_outputs, n_rows), size = values.shape, padded(len(values))
    scores, margins = np.zeros(size), np.full((n_outputs, size), -1.0)
    if errors.any():
        widest = errors[..., 0] if errors.shape[-1] == 1 else errors.max(axis=-1)
        margins[:, :n_subsets] = np.where(widest == 0, -1.0, 2 * widest).T
    room = *aligned((2, n_rows, WIDTH)), np.empty(n_rows + 1)
    _add_areas(values, errors, margins, keys, weights, is_precision, scores, room)
    return scores[:n_subsets]


@inlined
def _fill(tile: np.ndarray, values: np.ndarray, start: int, output: int) -> None:
    """Put a subset in each lane. Copies of the last one fill any that are left."""
    n_subsets, n_outputs, n_rows = values.shape
    if n_rows >= WIDTH and start + WIDTH <= n_subsets:
        for band in range(0, n_rows, WIDTH):
            row = min(band, n_rows - WIDTH)
            at = (start * n_outputs + output) * n_rows + row
            transpose_between(values, at, n_outputs * n_rows, tile, row * WIDTH, WIDTH)
    else:
        for lane in span(0, WIDTH):
            for row in span(0, n_rows):
                tile[row, lane] = values[min(start + lane, n_subsets - 1), output, row]


@kernel
def _add_areas(
    values: np.ndarray,
    errors: np.ndarray,
    margins: np.ndarray,
    keys: np.ndarray,
    weights: np.ndarray,
    is_precision: bool,
    scores: np.ndarray,
    room: tuple[np.ndarray, ...],
) -> None:
    """A subset gets a closer look unless its gaps exceed `margins[output, subset]`."""
    tile, rows, reach = room
    for start in range(0, len(values), WIDTH):
        for output in span(0, len(weights)):
            _fill(tile, values, start, output)
            sort_lanes(tile, rows)
            area, narrowest = sweep(tile, rows, weights[output], is_precision)
            store(scores, start, load(scores, start) + area)
            close = ~as_bits(narrowest > load(margins, output * scores.size + start))
            for lane in span(0, min(WIDTH, len(values) - start) if close & 2**WIDTH - 1 else 0):
                subset = start + lane
                if close >> lane & 1:
                    own = errors[subset, min(output, errors.shape[1] - 1)]
                    ranked = tile[:, lane], rows[:, lane], own, keys[subset], weights[output]
                    settled = margins[output, subset] < np.inf and _is_settled(
                        ranked, is_precision, reach
                    )
                    scores[subset] += 0.0 if settled else np.nan
