"""The likeliest class of every test row, for subsets that share their smoothed variances."""

from typing import NamedTuple

import numpy as np

from fsl_duck.engines import HITS, PREDICTED
from fsl_duck.engines.lattice import UNFINISHED, step_at
from fsl_duck.simd.bits import as_bits
from fsl_duck.simd.compiling import allocating, allocating_kernel, inlined
from fsl_duck.simd.lanes import WIDTH, greater, lesser, load, spread, store, where

EPSILON = 2.0**-52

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
