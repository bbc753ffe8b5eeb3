"""`GaussianNB` to the last bit, for any subsets: each operation is rounded as in scikit-learn.

Logarithms and exponentials are left to NumPy, whose routines differ from one processor to another.
"""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np
from sklearn.naive_bayes import GaussianNB

from fsl_duck.engines.nb.moments import Moments, moments_of
from fsl_duck.simd.compiling import inlined, kernel, pointer, span
from fsl_duck.simd.lanes import WIDTH, Lanes, load, spread, store
from fsl_duck.simd.layout import aligned, padded

# NumPy adds up to this many terms in eight interleaved sums, and halves anything longer.
_LONGEST_LEAF = 128
_DEEPEST = 32


class ExactModel:
    """The moments of a fold and its test rows."""

    def __init__(self, moments: Moments, x_test: np.ndarray, smoothing: float) -> None:
        self.moments, self.smoothing, self.n_rows = moments, smoothing, len(x_test)
        self._by_column = aligned((x_test.shape[1], padded(self.n_rows)))
        self._by_column[:, : self.n_rows] = x_test.T
        self._room = aligned((_DEEPEST, WIDTH)), np.empty(_DEEPEST, np.int64)

    def joint(self, columns: np.ndarray, bounds: np.ndarray) -> np.ndarray:
        """Return joint log-likelihoods by (subset, class, test row), for `ColumnIndex.of`."""
        shape = bounds.size - 1, self.moments.log_priors.size, self.n_rows
        variances = np.empty(columns.size * shape[1])
        _smooth(self.moments, self.smoothing, columns, bounds, variances)
        logs, joint = np.log(2.0 * np.pi * variances), np.empty(np.prod(shape) + WIDTH)
        tests = self._by_column, self.n_rows
        _join(self.moments, *tests, columns, bounds, variances, logs, joint, self._room)
        return joint[:-WIDTH].reshape(shape)


def probabilities(joint: np.ndarray, outputs: np.ndarray) -> np.ndarray:
    """Return the probabilities of the classes at `outputs`: one of two classes, or all."""
    if joint.shape[1] == 2:
        first, second = joint[:, :1], joint[:, 1:]
        top, rest = np.maximum(first, second), np.minimum(first, second)
        rest -= top
        tied = rest == 0
        total = np.log1p(np.exp(rest, out=rest), out=rest)
        total[tied] = np.log(2.0)
        total += top
        return np.exp(np.subtract(second if outputs[0] else first, total, out=total), out=total)
    top = joint.max(axis=1, keepdims=True)
    rest = joint - top
    leads = rest == 0
    np.exp(rest, out=rest)
    rest -= leads
    total = rest.sum(axis=1, keepdims=True)
    if np.count_nonzero(leads) == top.size and not np.isnan(top).any():
        total = np.log1p(total)
    else:
        n_leaders = leads.sum(axis=1, keepdims=True, dtype=np.float64)
        total = np.log1p(total / n_leaders) + np.log(n_leaders)
    return np.exp(np.subtract(joint, total + top, out=rest), out=rest)


@kernel
def _smooth(
    moments: Moments, smoothing: float, columns: np.ndarray, bounds: np.ndarray, out: np.ndarray
) -> None:
    """Write the smoothed variances by (subset, class, column)."""
    cell = 0
    for subset in span(0, bounds.size - 1):
        largest = 0.0
        for at in span(bounds[subset], bounds[subset + 1]):
            largest = max(largest, moments.overall[np.uint64(columns[at])])
        for seen in span(0, len(moments.variances)):
            for at in span(bounds[subset], bounds[subset + 1]):
                variance = moments.variances[seen, np.uint64(columns[at])]
                out[np.uint64(cell)] = variance + smoothing * largest
                cell += 1


def _summed_as_numpy(term: Callable[[Any, int], Lanes]) -> Callable[..., Lanes]:
    """Build `sum(source, count, room)`, which adds `term(source, 0)` and on in NumPy's order."""

    def leaf(source: Any, start: int, stop: int) -> Lanes:
        total = spread(0.0)
        if stop - start >= 8:
            a = b = c = d = e = f = g = h = total
            while start + 8 <= stop:
                a, b = a + term(source, start), b + term(source, start + 1)
                c, d = c + term(source, start + 2), d + term(source, start + 3)
                e, f = e + term(source, start + 4), f + term(source, start + 5)
                g, h = g + term(source, start + 6), h + term(source, start + 7)
                start += 8
            total = ((a + b) + (c + d)) + ((e + f) + (g + h))
        for at in span(start, stop):
            total = total + term(source, at)
        return total

    # numba names machine code after the function, so each term needs names of its own.
    leaf.__qualname__ = f"leaf{term.__name__}"
    compiled_leaf = inlined(leaf)

    def halving(source: Any, count: int, room: tuple[np.ndarray, np.ndarray]) -> Lanes:
        # At each depth: the second half's length, or 0 once the first half's sum is in `firsts`.
        (firsts, waiting), depth, start = room, 0, 0
        while True:
            while count > _LONGEST_LEAF:
                half = count // 16 * 8
                waiting[depth], count = count - half, half
                depth += 1
            total = compiled_leaf(source, start, start + count)
            start += count
            while depth and not waiting[depth - 1]:
                depth -= 1
                total = load(firsts, depth * WIDTH) + total
            if not depth:
                return total
            store(firsts, (depth - 1) * WIDTH, total)
            count, waiting[depth - 1] = waiting[depth - 1], 0

    halving.__qualname__ = f"halving{term.__name__}"
    return inlined(halving)


@inlined
def _log(logs: Any, at: int) -> Lanes:
    return spread(logs[at])


@inlined
def _deviation(source: Any, at: int) -> Lanes:
    tests, stride, columns, means, variances = source
    gap = load(tests, columns[at] * stride) - means[columns[at]]
    return gap * gap / variances[at]


_sum_logs, _sum_deviations = _summed_as_numpy(_log), _summed_as_numpy(_deviation)


@kernel
def _join(
    moments: Moments,
    tests: np.ndarray,
    n_rows: int,
    columns: np.ndarray,
    bounds: np.ndarray,
    variances: np.ndarray,
    logs: np.ndarray,
    joint: np.ndarray,
    room: tuple[np.ndarray, np.ndarray],
) -> None:
    """Write `joint`, which has WIDTH cells to spare: the last lanes of each class run over."""
    cell = out = 0
    for subset in span(0, bounds.size - 1):
        own, count = pointer(columns, bounds[subset]), bounds[subset + 1] - bounds[subset]
        for seen in span(0, len(moments.means)):
            peak = _sum_logs(pointer(logs, cell), count, room) * -0.5
            means = pointer(moments.means, seen * len(tests))
            for row in range(0, n_rows, WIDTH):
                source = pointer(tests, row), tests.shape[1], own, means, pointer(variances, cell)
                likelihood = peak - _sum_deviations(source, count, room) * 0.5
                store(joint, out + row, likelihood + moments.log_priors[seen])
            cell, out = cell + count, out + n_rows


@functools.cache
def rounds_like_scikit_learn() -> bool:
    """Say whether trial fits match to the last bit, at each width that is summed another way."""
    rng = np.random.default_rng(0)
    for width, n_classes in ((1, 2), (5, 9), (21, 2), (300, 3)):
        x, y = rng.normal(size=(270, width)) * 3, np.arange(270) % n_classes
        expected = GaussianNB().fit(x, y)
        model = ExactModel(moments_of(x, y, alone=width == 1), x, expected.var_smoothing)
        joint = model.joint(np.arange(width), np.array([0, width]))
        outputs = np.arange(n_classes)[n_classes == 2 :]
        if not (
            np.array_equal(joint[0].T, expected.predict_joint_log_proba(x))
            and np.array_equal(
                probabilities(joint, outputs)[0].T, expected.predict_proba(x)[:, outputs]
            )
        ):
            return False
    return True
