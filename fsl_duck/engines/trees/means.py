"""The cuts and leaves of a regression tree, for targets whose sums are exact in any order.

With other targets, the order in which scikit-learn's sorts leave equal values decides how sums
round, and so which of two equally good columns is cut. No node could then be shared between fits.
"""

import numpy as np

from fsl_duck.engines.trees.data import Ranked, Rows, cell_of, number_of, target_of, weight_of
from fsl_duck.engines.trees.gini import DOUBTFUL, NO_CUT, UNFUSED, USELESS, Criterion
from fsl_duck.simd.compiling import Pointer, either, inlined, keep_small, signed, span

_EPSILON = 2.0**-52
# Halves, quarters and so on add up as exactly as whole numbers do.
_UNITS = 2.0 ** -np.arange(9)


def sums_are_exact(y: np.ndarray) -> bool:
    """Say whether no sum of targets or their squares rounds, and no impure node can seem pure."""
    unit = next((unit for unit in _UNITS if not (y % unit).any()), 0.0)
    largest, gap = np.abs(y).max(), np.diff(np.unique(y)).min(initial=np.inf)
    return bool(
        largest < unit * np.sqrt(2**53 / y.size)
        and gap**2 / (2 * y.size) > 4 * _EPSILON * (largest**2 + 1)
    )


@inlined
def add_mean(data: Ranked, entries: Pointer, rows: Rows, values: Pointer) -> None:
    """Add a leaf's mean to the `values` of its test rows."""
    weight, total = 0, 0.0
    for at in span(rows.start, rows.tests):
        weight += weight_of(entries[at])
        total += weight_of(entries[at]) * target_of(data, entries[at])
    for at in span(rows.tests, rows.stop):
        values[number_of(entries[at])] += total / weight


@inlined
def _impurity(weight: float, total: float, squares: float) -> float:
    return squares / weight - (total / weight) * (total / weight)


@inlined
def _gains_less_than_nothing(
    data: Ranked, entries: Pointer, size: int, ranks: Pointer, cut: int
) -> bool:
    """Say whether a cut's gain rounds so far below zero that scikit-learn makes a leaf instead."""
    weight = total = squares = left = left_total = left_squares = 0.0
    for at in span(0, size):
        entry = entries[at]
        count, target = weight_of(entry), target_of(data, entry)
        weight, total, squares = weight + count, total + count * target, squares + count * target**2
        if ranks[cell_of(entry)] <= cut:
            left, left_total = left + count, left_total + count * target
            left_squares += count * target**2
    right = weight - left
    gain = _impurity(weight, total, squares)
    gain -= right / weight * _impurity(right, total - left_total, squares - left_squares)
    gain -= left / weight * _impurity(left, left_total, left_squares)
    return weight / data.n_train * gain + _EPSILON < 0


@inlined
def best_mean_cut(
    data: Ranked,
    entries: Pointer,
    size: int,
    ranks: Pointer,
    bins: tuple[Pointer, Pointer, int],
    sums: Pointer,
    criterion: Criterion,
) -> tuple[float, int]:
    """Return a column's best score and cut. `sums` has two zeros for each bin, before and after.

    `bins` are the bin of each rank, the highest rank in each bin, and the last bin.
    """
    keep_small()
    (bin_of_rank, rank_of_bin, top), weight, total, squares = bins, 0.0, 0.0, 0.0
    for at in span(0, size):
        entry = entries[at]
        number, count = signed(bin_of_rank[ranks[cell_of(entry)]]), weight_of(entry)
        part = count * target_of(data, entry)
        sums[2 * number] += count
        sums[2 * number + 1] += part
        weight, total, squares = (
            weight + count,
            total + part,
            squares + part * target_of(data, entry),
        )
    best, best_bin, left, left_total = NO_CUT, 0, 0.0, 0.0
    for number in span(0, top + 1):
        left, left_total = left + sums[2 * number], left_total + sums[2 * number + 1]
        sums[2 * number] = sums[2 * number + 1] = 0.0
        right, right_total = weight - left, total - left_total
        score = left_total * left_total / left + right_total * right_total / right
        better = (score > best) & (min(left, right) >= criterion.min_leaf)
        best, best_bin = either(better, score, best), either(better, number, best_bin)
    cut = signed(rank_of_bin[best_bin])
    if best > NO_CUT and best - total * total / weight <= 64 * _EPSILON * squares:
        if criterion.rounding != UNFUSED:
            return best, DOUBTFUL
        if _gains_less_than_nothing(data, entries, size, ranks, cut):
            return best, USELESS
    return best, cut
