"""Counts on a narrow table, by a walk that costs one vector addition a subset.

Only the smoothing of the variances depends on the subset, through its most variable column, so
subsets are grouped by that column. Where the order of the additions could change the winner, the
subset walks again without the classes that merely repeat an earlier one, or else stays in doubt.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from fsl_duck.data.encoding import ALWAYS, Fold
from fsl_duck.engines.lattice import UNFINISHED, count_columns, plan_walk, selects, step_at
from fsl_duck.engines.nb.moments import Moments
from fsl_duck.metrics import HITS, PREDICTED
from fsl_duck.simd.bits import as_bits
from fsl_duck.simd.compiling import allocating, allocating_kernel, inlined
from fsl_duck.simd.lanes import WIDTH, greater, lesser, load, spread, store, where

EPSILON = 2.0**-52
# Above this, what underflows is far below the rounding margin.
SMALLEST_VARIANCE = 1e-100

# Below every log-likelihood, yet finite, so that a class with no rival wins by a clear margin.
HOPELESS = -1e300

# Test rows are scored in blocks whose (class, row) cells stay in the cache.
BLOCK_CELLS = 512


class Gaussians(NamedTuple):
    """A fitted model and its test values. Labels are floats, to travel in lanes beside scores.

    A value's log-likelihood is `log_peak - curvature * (value - mean) ** 2`, each indexed by
    (class, column). `largest_offset` bounds a class's summed |log prior| and |log peaks|.
    """

    values: np.ndarray
    bits: np.ndarray
    labels: np.ndarray
    log_priors: np.ndarray
    means: np.ndarray
    curvatures: np.ndarray
    log_peaks: np.ndarray
    largest_offset: float


class WalkScreen:
    def __init__(self, fold: Fold, moments: Moments, smoothing: float) -> None:
        self.fold, self.moments, self.smoothing = fold, moments, smoothing
        self.labels, sizes = np.unique(fold.y_train, return_counts=True)
        self._likenesses = list(_likenesses(fold.column_bits, sizes, moments))
        by_variance = np.argsort(-moments.overall)
        firsts = np.unique(fold.column_bits[by_variance], return_index=True)[1]
        self._most_variable = by_variance[np.sort(firsts)]

    def counts(self, masks: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return each subset's counts, and whether they are in doubt."""
        found = np.zeros((masks.size, 2, self.fold.n_classes), np.int32), np.ones(masks.size, bool)
        several = count_columns(self.fold, masks) > 1
        self._screen(masks, np.flatnonzero(several), np.arange(self.labels.size), *found)
        again = np.flatnonzero(found[1] & several)
        if again.size and self._likenesses:
            repeats = np.zeros((again.size, self.labels.size), bool)
            for later, differences in self._likenesses:
                repeats[:, later] |= masks[again] & differences == 0
            patterns, pattern_of = np.unique(repeats, axis=0, return_inverse=True)
            for number in np.flatnonzero(patterns.any(axis=1)):
                rivals = np.flatnonzero(~patterns[number])
                self._screen(masks, again[pattern_of == number], rivals, *found)
        return found

    def _screen(
        self,
        masks: np.ndarray,
        wanted: np.ndarray,
        rivals: np.ndarray,
        counts: np.ndarray,
        doubtful: np.ndarray,
    ) -> None:
        fold, y_test = self.fold, np.array(self.fold.y_test)
        for subsets, top in self._by_largest_variance(masks, wanted):
            columns = fold.columns(np.bitwise_or.reduce(masks[subsets]))
            variances = self.moments.variances[rivals][:, columns] + self.smoothing * top
            if variances.min() >= SMALLEST_VARIANCE:
                gaussians = self._gaussians(columns, rivals, variances)
                counts[subsets], doubtful[subsets] = count_winners(
                    gaussians, y_test, plan_walk(masks[subsets]), fold.n_classes
                )

    def _by_largest_variance(
        self, masks: np.ndarray, wanted: np.ndarray
    ) -> Iterator[tuple[np.ndarray, float]]:
        """Yield the wanted subsets that share a largest variance, in mask order, with it."""
        left = wanted[np.argsort(masks[wanted], kind="stable")]
        for column in self._most_variable:
            if left.size == 0:
                return
            chosen = selects(masks[left], self.fold.column_bits[column])
            if chosen.any():
                yield left[chosen], self.moments.overall[column]
                left = left[~chosen]

    def _gaussians(
        self, columns: np.ndarray, rivals: np.ndarray, variances: np.ndarray
    ) -> Gaussians:
        log_peaks, log_priors = (
            -0.5 * np.log(2 * np.pi * variances),
            self.moments.log_priors[rivals],
        )
        return Gaussians(
            values=self.fold.x_test.take(columns, axis=1),
            bits=self.fold.column_bits[columns].astype(np.int64),
            labels=self.labels[rivals].astype(np.float64),
            log_priors=log_priors,
            means=self.moments.means[rivals].take(columns, axis=1),
            curvatures=np.ascontiguousarray(0.5 / variances),
            log_peaks=np.ascontiguousarray(log_peaks),
            largest_offset=(np.abs(log_peaks).sum(axis=1) - log_priors).max(),
        )


def _likenesses(
    column_bits: np.ndarray, sizes: np.ndarray, moments: Moments
) -> Iterator[tuple[int, int]]:
    """Yield each class that has an earlier one's size, with the mask of features that differ.

    In a subset with none of them it repeats the earlier class, and never wins.
    """
    for later, size in enumerate(sizes):
        earlier = np.flatnonzero(sizes[:later] == size)
        differs = (moments.means[earlier] != moments.means[later]) | (
            moments.variances[earlier] != moments.variances[later]
        )
        for columns in differs[~differs.all(axis=1) & ~differs[:, column_bits == ALWAYS].any(1)]:
            yield later, np.bitwise_or.reduce(1 << column_bits[columns])


@allocating_kernel
def count_winners(
    model: Gaussians, y_test: np.ndarray, steps: np.ndarray, n_classes: int
) -> tuple[np.ndarray, np.ndarray]:
    """Return each subset's counts, and whether rounding could have changed one of its winners."""
    n_subsets, n_seen = steps[-1, 2] + 1, model.labels.size
    counts = np.zeros((n_subsets, 2, n_classes), np.int32)
    doubtful = np.zeros(n_subsets, np.bool_)
    n_terms = 1
    for bit in steps[:, 1]:
        n_terms = max(n_terms, bit + 2)

    block = WIDTH * max(1, BLOCK_CELLS // (WIDTH * n_seen))
    winners = np.empty(block)
    for start in range(0, y_test.size, block):
        truth = y_test[start : start + block]
        terms = _terms(model, start, truth.size, n_terms)
        sums = np.zeros((n_terms + 1, terms.shape[1]))
        for step in range(len(steps)):
            depth, bit, subset = step_at(steps, step)
            close = _add_and_rank(model, sums, depth, terms, bit if depth else n_terms - 1, winners)
            if subset != UNFINISHED:
                doubtful[subset] |= close
                for row in range(truth.size):
                    label = np.uint32(np.int32(winners[row]))
                    counts[subset, PREDICTED, label] += 1
                    counts[subset, HITS, label] += label == truth[row]
    return counts, doubtful


@allocating
def _terms(model: Gaussians, start: int, n_rows: int, n_terms: int) -> np.ndarray:
    """Return each bit's log-likelihoods for a block of rows, ordered by (row group, class, lane).

    The priors join the ALWAYS columns. Copies of the last row fill the last group.
    """
    n_groups, n_seen = -(-n_rows // WIDTH), model.labels.size
    terms = np.zeros((n_terms, n_groups * n_seen * WIDTH))
    for cell in range(0, terms.shape[1], WIDTH):
        store(terms[-1], cell, spread(model.log_priors[cell // WIDTH % n_seen]))
    values = np.empty(n_groups * WIDTH)
    for column, bit in enumerate(model.bits):
        term = terms[bit]
        for row in range(values.size):
            values[row] = model.values[start + min(row, n_rows - 1), column]
        for seen in range(n_seen):
            mean = spread(model.means[seen, column])
            curvature = spread(model.curvatures[seen, column])
            log_peak = spread(model.log_peaks[seen, column])
            for group in range(n_groups):
                cell = (group * n_seen + seen) * WIDTH
                gap = load(values, group * WIDTH) - mean
                store(term, cell, load(term, cell) + (log_peak - curvature * gap * gap))
    return terms


@inlined
def _add_and_rank(
    model: Gaussians, sums: np.ndarray, depth: int, terms: np.ndarray, bit: int, winners: np.ndarray
) -> bool:
    """Take a step of the walk and write each row's likeliest label. Say whether a lead is narrow.

    In any order of addition, a score is off by at most half an epsilon of its terms' magnitudes
    for each operation. Those magnitudes sum to at most |score| + 2 * largest_offset, as all other
    terms are negative. A lead is narrow if our errors and scikit-learn's together could undo it.
    """
    tolerance = spread(2 * EPSILON * (model.bits.size + 8))
    # No score exceeds the offset, so this less the two best scores bounds their magnitudes.
    ceiling = spread(8 * model.largest_offset + 1)
    size, n_seen = terms.shape[1], model.labels.size
    cell = row = narrow = 0
    while cell < size:
        best = second = winner = spread(HOPELESS)
        for seen in range(n_seen):
            score = load(sums, depth * size + cell) + load(terms, bit * size + cell)
            store(sums, (depth + 1) * size + cell, score)
            winner = where(best < score, spread(model.labels[seen]), winner)
            second = greater(second, lesser(score, best))
            best = greater(score, best)
            cell += WIDTH
        narrow |= as_bits(best - second <= tolerance * (ceiling - best - second))
        store(winners, row, winner)
        row += WIDTH
    return narrow != 0
