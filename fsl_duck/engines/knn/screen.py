"""Votes that no tie and no rounding can change, from distances shared between subsets.

Squared distances add over features, so each test row walks the subsets with one float32 vector
addition a subset. Subsets that differ only in a few minor features form a family. None of them has
its k-th neighbor farther off than with all those features, and no row is nearer than with none of
them. So a family looks at every training row once, and its members only at a shortlist.
"""

from typing import NamedTuple

import numpy as np

from fsl_duck.data.encoding import ALWAYS, Fold
from fsl_duck.engines.knn.ballot import (
    WORD,
    Ballot,
    blank_ballot,
    gather,
    kth_minimum,
    vote,
)
from fsl_duck.engines.knn.neighbors import LANES
from fsl_duck.engines.lattice import UNFINISHED, plan_walk, step_at
from fsl_duck.simd.compiling import allocating_kernel, inlined
from fsl_duck.simd.lanes import lesser, load, spread, store
from fsl_duck.simd.layout import padded

MINOR_BITS = 4
ABSENT = -1

# The term before that of the ALWAYS columns is the sum of the minor features' terms.
ALL_MINOR = ALWAYS - 1

# A tree answers sooner than the votes of this many tied rows are counted.
TREE_CROWD = 192

EPSILON_32, EPSILON_64 = 2.0**-23, 2.0**-52
UNDERFLOW = 1e-35


class Families(NamedTuple):
    """Subsets under new bits: ALWAYS for a feature in all of them, the lowest for minor features.

    `steps` walks the families and `member_steps` the minor bits within one. `members` gives the
    subset, or ABSENT, by (family, member).
    """

    column_bits: np.ndarray
    steps: np.ndarray
    member_steps: np.ndarray
    members: np.ndarray


class Walk(NamedTuple):
    """Squared distances to some training rows: each bit's terms, and the stack of partial sums."""

    terms: np.ndarray
    sums: np.ndarray
    labels: np.ndarray


def families_of(fold: Fold, masks: np.ndarray) -> Families:
    """Group subsets. The minor features are the least variable, which keeps shortlists short."""
    varying = np.bitwise_or.reduce(masks) ^ np.bitwise_and.reduce(masks)
    spreads = np.bincount(fold.column_bits - ALWAYS, fold.x_train.var(axis=0))[1:]
    column_bits, renamed = np.full_like(fold.column_bits, ALWAYS), np.zeros_like(masks)
    bits = [bit for bit in set(fold.column_bits) if bit != ALWAYS and varying >> bit & 1]
    for new, old in enumerate(sorted(bits, key=lambda bit: spreads[bit])):
        column_bits[fold.column_bits == old] = new
        renamed |= (masks >> old & 1) << new
    heads, family = np.unique(renamed >> MINOR_BITS << MINOR_BITS, return_inverse=True)
    tails, member = np.unique(renamed % 2**MINOR_BITS, return_inverse=True)
    members = np.full((heads.size, tails.size), ABSENT)
    members[family, member] = np.arange(masks.size)
    return Families(column_bits, plan_walk(heads), plan_walk(tails), members)


def screen(
    fold: Fold,
    by_column: np.ndarray,
    families: Families,
    brute_force: np.ndarray,
    k: int,
    predictions: np.ndarray,
) -> None:
    """Write labels by (subset, test row), and UNDECIDED where ties or rounding could sway a vote.

    `by_column` is the transposed training matrix, and `brute_force` marks the subsets for which
    scikit-learn would use it.
    """
    size = padded(fold.y_train.size, WORD)
    n_bits = max(MINOR_BITS, families.column_bits.max() + 1)
    everyone, shortlist = (
        Walk(
            np.zeros((bits + 2, size), np.float32),
            np.zeros((bits + 3, size), np.float32),
            fold.y_train.astype(np.uint32),
        )
        for bits in (n_bits, MINOR_BITS)
    )
    everyone.sums[0, fold.y_train.size :] = np.inf
    ballot = blank_ballot(size, k, fold.n_classes)
    _screen(by_column, fold.x_test, families, brute_force, everyone, shortlist, ballot, predictions)


@allocating_kernel
def _screen(
    by_column: np.ndarray,
    x_test: np.ndarray,
    families: Families,
    brute_force: np.ndarray,
    everyone: Walk,
    shortlist: Walk,
    ballot: Ballot,
    predictions: np.ndarray,
) -> None:
    # Each margin is twice what two distances can be off by together. Ours is rounded to float32
    # once a column and once a step. Brute force loses digits of (|x| + |y|)², which is at most
    # 8 |x|² plus twice the distance.
    relative = 2 * EPSILON_32 * (len(by_column) + len(everyone.terms) + 2)
    cancellation = 16 * EPSILON_64 * (len(by_column) + 4)
    norm_terms, norms = np.empty(len(everyone.terms)), np.zeros(len(everyone.sums))

    for row in range(len(x_test)):
        _measure(by_column, x_test[row], families.column_bits, everyone.terms, norm_terms)
        for step in range(len(families.steps)):
            depth, bit, family = step_at(families.steps, step)
            _add(everyone, depth, bit, everyone.sums.shape[1], ballot.minima)
            norms[depth + 1] = norms[depth] + norm_terms[bit]
            if family != UNFINISHED:
                margins = (relative, cancellation * (norms[depth + 1] + norm_terms[ALL_MINOR]))
                size = _draw_shortlist(everyone, depth + 1, shortlist, ballot, margins)
                labels = predictions[:, row]
                _poll(families, family, brute_force, shortlist, size, ballot, margins, labels)


@inlined
def _poll(
    families: Families,
    family: int,
    brute_force: np.ndarray,
    shortlist: Walk,
    size: int,
    ballot: Ballot,
    margins: tuple[float, float],
    labels: np.ndarray,
) -> None:
    """Walk a family's members over its shortlist, and write each one's label."""
    relative, lost = margins
    for step in range(len(families.member_steps)):
        depth, bit, member = step_at(families.member_steps, step)
        _add(shortlist, depth, bit, size, ballot.minima)
        subset = ABSENT if member == UNFINISHED else families.members[family, member]
        if subset != ABSENT:
            absolute, crowd = (
                (lost + UNDERFLOW, size) if brute_force[subset] else (UNDERFLOW, TREE_CROWD)
            )
            distances = shortlist.sums[depth + 1][:size]
            labels[subset] = vote(ballot, distances, shortlist.labels, relative, absolute, crowd)


@inlined
def _measure(
    by_column: np.ndarray, point: np.ndarray, bits: np.ndarray, terms: np.ndarray, norms: np.ndarray
) -> None:
    """Write each bit's share of a point's squared distances, and of its squared length."""
    for bit in range(len(terms)):
        terms[bit][:], norms[bit] = 0, 0
    for column, bit in enumerate(bits):
        term, values, value = terms[bit], by_column[column], point[column]
        norms[bit] += value * value
        for row in range(values.size):
            term[row] += np.float32((values[row] - value) * (values[row] - value))
    for bit in range(MINOR_BITS):
        total, term = terms[ALL_MINOR], terms[bit]
        norms[ALL_MINOR] += norms[bit]
        for row in range(term.size):
            total[row] += term[row]


@inlined
def _add(walk: Walk, depth: int, bit: int, size: int, minima: np.ndarray) -> None:
    """Take a step over `size` rows, and keep the least distance that passed through each lane."""
    partial, term, totals = walk.sums[depth], walk.terms[bit], walk.sums[depth + 1]
    least = spread(np.float32(np.inf), LANES)
    for word in range(0, size, WORD):
        for row in range(word, word + WORD, LANES):
            total = load(partial, row, LANES) + load(term, row, LANES)
            store(totals, row, total)
            least = lesser(least, total)
    store(minima, 0, least)


@inlined
def _draw_shortlist(
    everyone: Walk, depth: int, shortlist: Walk, ballot: Ballot, margins: tuple[float, float]
) -> int:
    """Copy the rows that a family's members could choose, and return their padded number.

    The family's own distances, at `depth`, become the shortlist's ALWAYS term.
    """
    own = everyone.sums[depth]
    _add(everyone, depth, ALL_MINOR, own.size, ballot.minima)
    # One margin covers a member's k-th distance rounding above this one, and one is its own.
    relative, lost = margins
    count = gather(ballot, own, kth_minimum(ballot) * (1 + relative) ** 2 + lost + 3 * UNDERFLOW)
    for place in range(count):
        row = ballot.candidates[place]
        shortlist.labels[place] = everyone.labels[row]
        shortlist.terms[ALWAYS, place] = own[row]
        for bit in range(MINOR_BITS):
            shortlist.terms[bit, place] = everyone.terms[bit, row]
    size = padded(count, WORD)
    shortlist.terms[ALWAYS][count:size] = np.inf
    return size
