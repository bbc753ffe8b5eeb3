"""Votes that no tie and no rounding can change, from distances shared between subsets.

Squared distances add over features, so each test row walks the subsets with one float32 vector
addition a subset. Subsets that differ only in a few minor features form a family. None of them has
its k-th neighbor farther off than with all those features, and no row is nearer than with none of
them. So a family looks at every training row once, and its members only at a shortlist.
"""

from typing import NamedTuple

import numpy as np

from fsl_duck.data.encoding import ALWAYS
from fsl_duck.engines.blocks import Blocks
from fsl_duck.engines.knn.ballot import (
    WORD,
    Ballot,
    blank_ballot,
    gather,
    kth_minimum,
    vote,
)
from fsl_duck.engines.knn.neighbors import LANES, Queries
from fsl_duck.engines.lattice import UNFINISHED, plan_walk, step_at
from fsl_duck.simd.compiling import allocating_kernel, inlined, span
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

    `steps` walks the families and `member_steps` the `n_minor` bits within one. `members` gives the
    subset, or ABSENT, by (family, member).
    """

    bits: np.ndarray
    n_minor: int
    steps: np.ndarray
    member_steps: np.ndarray
    members: np.ndarray


class Walk(NamedTuple):
    """Squared distances to some training rows: each bit's terms, and the stack of partial sums."""

    terms: np.ndarray
    sums: np.ndarray
    labels: np.ndarray


def families_of(bits: np.ndarray, variances: np.ndarray, masks: np.ndarray) -> Families:
    """Group subsets. The minor features are the least variable, which keeps shortlists short."""
    varying = np.bitwise_or.reduce(masks) ^ np.bitwise_and.reduce(masks)
    spreads = np.bincount(bits - ALWAYS, variances)[1:]
    old = spreads.argsort(kind="stable")
    old = old[varying >> old & 1 == 1]
    new = np.full(spreads.size + 1, ALWAYS)
    new[old] = np.arange(old.size)
    renamed = (masks[:, None] >> old & 1) @ (1 << np.arange(old.size))
    heads, family = np.unique(renamed >> MINOR_BITS << MINOR_BITS, return_inverse=True)
    n_minor = MINOR_BITS
    # Where most subsets would be alone in their family, a longer shortlist buys nothing.
    if 2 * heads.size > masks.size:
        heads, family, n_minor = np.sort(renamed), renamed.argsort().argsort(), 0
    tails, member = np.unique(renamed % 2**n_minor, return_inverse=True)
    members = np.full((heads.size, tails.size), ABSENT)
    members[family, member] = np.arange(masks.size)
    return Families(new[bits], n_minor, plan_walk(heads), plan_walk(tails), members)


def screen(queries: Queries, families: Families, brute_force: np.ndarray) -> None:
    """Write the answers that neither ties nor rounding could sway.

    `brute_force` marks the subsets for which scikit-learn would use it.
    """
    labels = queries.labels.astype(np.uint32)
    size = padded(labels.size, WORD)
    everyone, shortlist = (
        Walk(
            np.zeros((bits + 2, size), np.float32),
            np.zeros((bits + 3, size), np.float32),
            labels.copy(),
        )
        for bits in (max(MINOR_BITS, families.bits.max() + 1), MINOR_BITS)
    )
    everyone.sums[0, labels.size :] = np.inf
    ballot = blank_ballot(size, queries.k, int(labels.max()) + 1, queries.answers.shape[2] > 1)
    _screen(queries.blocks, families, brute_force, everyone, shortlist, ballot, queries.answers)


@allocating_kernel
def _screen(
    blocks: Blocks,
    families: Families,
    brute_force: np.ndarray,
    everyone: Walk,
    shortlist: Walk,
    ballot: Ballot,
    answers: np.ndarray,
) -> None:
    # Each margin is twice what two distances can be off by together. Ours is rounded to float32
    # once a block and once a step. Brute force loses digits of (|x| + |y|)², which is at most
    # 8 |x|² plus twice the distance.
    relative = 2 * EPSILON_32 * (len(blocks.train) + len(everyone.terms) + 2)
    cancellation = 16 * EPSILON_64 * (len(blocks.train) + 4)
    norm_terms, norms = np.empty(len(everyone.terms)), np.zeros(len(everyone.sums))

    for row in range(answers.shape[1]):
        _measure(blocks, row, families, everyone.terms, norm_terms)
        for step in range(len(families.steps)):
            depth, bit, family = step_at(families.steps, step)
            _add(everyone, depth, bit, everyone.sums.shape[1], ballot.minima)
            norms[depth + 1] = norms[depth] + norm_terms[bit]
            if family != UNFINISHED:
                margins = (relative, cancellation * (norms[depth + 1] + norm_terms[ALL_MINOR]))
                size = _draw_shortlist(
                    everyone, depth + 1, families.n_minor, shortlist, ballot, margins
                )
                labels = answers[:, row]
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
    """Walk a family's members over its shortlist, and write each one's answer."""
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
            labels[subset, 0] = vote(ballot, distances, shortlist.labels, relative, absolute, crowd)
            for place in span(1, labels.shape[1]):
                labels[subset, place] = ballot.chosen[place]


@inlined
def _measure(
    blocks: Blocks, test_row: int, families: Families, terms: np.ndarray, norms: np.ndarray
) -> None:
    """Write each bit's share of a test row's squared distances, and of its squared length."""
    for bit in range(len(terms)):
        terms[bit][:], norms[bit] = 0, 0
    for block, bit in enumerate(families.bits):
        term, values, value = terms[bit], blocks.train[block], blocks.test[block, test_row]
        if blocks.widths[block] == 1:
            norms[bit] += value * value
            for row in range(values.size):
                term[row] += np.float32((values[row] - value) * (values[row] - value))
        else:
            own = np.float32(value != 0)
            norms[bit] += own
            for row in range(values.size):
                apart = own + np.float32(1) if values[row] else own
                term[row] += apart if values[row] != value else np.float32(0)
    for bit in range(families.n_minor):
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
    everyone: Walk,
    depth: int,
    n_minor: int,
    shortlist: Walk,
    ballot: Ballot,
    margins: tuple[float, float],
) -> int:
    """Copy the rows that a family's members could choose, and return their padded number.

    The family's own distances, at `depth`, become the shortlist's ALWAYS term.
    """
    own = everyone.sums[depth]
    if n_minor:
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
