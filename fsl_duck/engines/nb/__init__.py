"""Gaussian naive Bayes: log-likelihoods add over features.

Only the smoothing of the variances depends on the subset, through its most variable column, so
subsets are grouped by that column. Where the order of the additions could change the winner, the
subset is scored again: without the classes that merely repeat an earlier one, and if the doubt
remains, in scikit-learn's order.
"""

from collections.abc import Iterator
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from fsl_duck.data.encoding import ALWAYS, Fold
from fsl_duck.engines import Tallies, count_predictions, only_changes
from fsl_duck.engines.lattice import count_columns, narrowed, plan_walk, selects
from fsl_duck.engines.nb.kernel import Gaussians, count_winners

CHUNK = 8192

# Within these limits no term overflows, and what underflows is far below the rounding margin.
LARGEST_VALUE = 1e50
SMALLEST_VARIANCE = 1e-100

CELLS_AT_ONCE = 2**20


class Moments(NamedTuple):
    """Each training class's means and unsmoothed variances, and the variances of all rows."""

    means: np.ndarray
    variances: np.ndarray
    overall: np.ndarray

    def of_columns(self, columns: np.ndarray) -> "Moments":
        return Moments(*(values.take(columns, axis=-1) for values in self))


def covers(estimator: Any, fold: Fold) -> bool:
    smoothing = estimator.var_smoothing
    return (
        only_changes(estimator, "var_smoothing")
        and isinstance(smoothing, Real)
        and 0 <= float(smoothing) <= LARGEST_VALUE
        and all(x.size and np.abs(x).max() <= LARGEST_VALUE for x in (fold.x_train, fold.x_test))
    )


def tally(estimator: Any, fold: Fold, masks: np.ndarray, seeds: np.ndarray) -> Tallies:
    counts = np.zeros((masks.size, 2, fold.n_classes), np.int32)
    fold = narrowed(fold, masks)
    labels, sizes = np.unique(fold.y_train, return_counts=True)
    log_priors = np.log(sizes / sizes.sum())
    moments = _moments(fold.x_train, fold.y_train, labels)

    # NumPy sums a lone column pairwise and several columns row by row, so its moments differ.
    alone = count_columns(fold, masks) == 1
    doubtful = np.ones(masks.size, bool)

    def screen(wanted: np.ndarray, rivals: np.ndarray) -> None:
        for subsets, top in _by_largest_variance(masks, wanted, fold.column_bits, moments.overall):
            columns = fold.columns(np.bitwise_or.reduce(masks[subsets]))
            variances = moments.variances[rivals][:, columns] + estimator.var_smoothing * top
            if variances.min() >= SMALLEST_VARIANCE:
                classes = labels[rivals], log_priors[rivals], moments.means[rivals], variances
                gaussians, steps = _gaussians(fold, columns, *classes), plan_walk(masks[subsets])
                counts[subsets], doubtful[subsets] = count_winners(
                    gaussians, fold.y_test, steps, fold.n_classes
                )

    screen(np.flatnonzero(~alone), np.arange(labels.size))
    if (again := np.flatnonzero(doubtful & ~alone)).size:
        repeats = _repeats(masks[again], fold.column_bits, sizes, moments)
        patterns, pattern_of = np.unique(repeats, axis=0, return_inverse=True)
        for number in np.flatnonzero(patterns.any(axis=1)):
            screen(again[pattern_of == number], np.flatnonzero(~patterns[number]))

    for subset in np.flatnonzero(doubtful):
        columns = fold.columns(masks[subset])
        own = (
            _moments(fold.x_train.take(columns, axis=1), fold.y_train, labels)
            if alone[subset]
            else moments.of_columns(columns)
        )
        x_test = fold.x_test.take(columns, axis=1)
        winners = _winners_in_order(x_test, own, log_priors, estimator.var_smoothing)
        counts[subset] = count_predictions(fold, labels[winners])
    return Tallies(counts[:, None].repeat(seeds.size, axis=1), np.ones(masks.size, bool))


def _moments(x: np.ndarray, y: np.ndarray, labels: np.ndarray) -> Moments:
    by_class = [x[y == label] for label in labels]
    return Moments(
        np.array([rows.mean(axis=0) for rows in by_class]),
        np.array([rows.var(axis=0) for rows in by_class]),
        x.var(axis=0),
    )


def _repeats(
    masks: np.ndarray, column_bits: np.ndarray, sizes: np.ndarray, moments: Moments
) -> np.ndarray:
    """Mark, by subset, the classes with an earlier one's size and moments. They never win."""
    repeats = np.zeros((masks.size, sizes.size), bool)
    for later, size in enumerate(sizes):
        earlier = np.flatnonzero(sizes[:later] == size)
        differs = (moments.means[earlier] != moments.means[later]) | (
            moments.variances[earlier] != moments.variances[later]
        )
        for columns in differs[~differs.all(axis=1) & ~differs[:, column_bits == ALWAYS].any(1)]:
            repeats[:, later] |= masks & np.bitwise_or.reduce(1 << column_bits[columns]) == 0
    return repeats


def _by_largest_variance(
    masks: np.ndarray, wanted: np.ndarray, column_bits: np.ndarray, variances: np.ndarray
) -> Iterator[tuple[np.ndarray, float]]:
    """Yield the wanted subsets that share a largest variance, in mask order, with that variance."""
    left = wanted[np.argsort(masks[wanted], kind="stable")]
    for column in np.argsort(-variances):
        if left.size == 0:
            return
        chosen = selects(masks[left], column_bits[column])
        if chosen.any():
            yield left[chosen], variances[column]
            left = left[~chosen]


def _gaussians(
    fold: Fold,
    columns: np.ndarray,
    labels: np.ndarray,
    log_priors: np.ndarray,
    means: np.ndarray,
    variances: np.ndarray,
) -> Gaussians:
    log_peaks = -0.5 * np.log(2 * np.pi * variances)
    return Gaussians(
        values=fold.x_test.take(columns, axis=1),
        bits=fold.column_bits[columns],
        labels=labels.astype(np.float64),
        log_priors=log_priors,
        means=means.take(columns, axis=1),
        curvatures=np.ascontiguousarray(0.5 / variances),
        log_peaks=np.ascontiguousarray(log_peaks),
        largest_offset=(np.abs(log_peaks).sum(axis=1) - log_priors).max(),
    )


def _winners_in_order(
    x_test: np.ndarray, moments: Moments, log_priors: np.ndarray, smoothing: float
) -> np.ndarray:
    """Return each row's likeliest class, with every operation rounded as in scikit-learn.

    The first of tied classes wins. So does the first whose likelihood is NaN, which is what a
    variance of zero gives.
    """
    variances = moments.variances + smoothing * moments.overall.max()
    n_parts = 1 + len(x_test) * variances.size // CELLS_AT_ONCE
    winners = []
    with np.errstate(all="ignore"):
        log_peaks = -0.5 * np.log(2 * np.pi * variances).sum(axis=1)
        for rows in np.array_split(x_test, n_parts):
            deviations = ((rows[:, None] - moments.means) ** 2 / variances).sum(axis=2)
            winners.append((log_priors + (log_peaks - 0.5 * deviations)).argmax(axis=1))
    return np.concatenate(winners)
