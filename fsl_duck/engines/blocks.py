"""A fold in which the one-hot columns of a feature are one block, so that their number is free."""

from typing import NamedTuple

import numpy as np

from fsl_duck.data.encoding import ALWAYS, Fold
from fsl_duck.engines.lattice import selects
from fsl_duck.simd.compiling import inlined, span
from fsl_duck.subsets import Batch


class Blocks(NamedTuple):
    """Runs of columns, each `widths[block]` wide and switched on by `bits[block]` of a mask.

    `train` and `test` are indexed by (block, row). A block of one column holds its values. A wider
    one has only zeros and at most one 1 a row, and holds the place of that 1, from 1 on, or else 0.
    """

    widths: np.ndarray
    bits: np.ndarray
    train: np.ndarray
    test: np.ndarray


def blocks_of(fold: Fold) -> Blocks:
    x, bits = np.vstack([fold.x_train, fold.x_test]), fold.column_bits
    opens_run = np.append(True, bits[1:] != bits[:-1])
    runs = np.flatnonzero(opens_run)
    one_hot = np.logical_and.reduceat(((x == 0) | (x == 1)).all(axis=0), runs)
    one_hot &= (np.add.reduceat(x, runs, axis=1) <= 1).all(axis=0)
    starts = np.flatnonzero(opens_run | ~one_hot[opens_run.cumsum() - 1])
    widths = np.diff(starts, append=bits.size)
    x *= np.arange(1, bits.size + 1) - starts.repeat(widths)
    train, test = np.split(np.add.reduceat(x, starts, axis=1).T, [len(fold.x_train)], axis=1)
    return Blocks(widths, bits[starts].astype(np.int64), train.copy(), test.copy())


def blocks_in(blocks: Blocks, batch: Batch, n_features: int) -> tuple[np.ndarray, Blocks]:
    """Return the places of the blocks that a batch uses, and those blocks under its bits."""
    unused = ALWAYS - 1
    # ALWAYS looks up the last entry.
    bit_of = np.append(np.full(n_features, unused), ALWAYS)
    bits = np.flatnonzero(np.bitwise_or.reduce(batch.masks) >> np.arange(batch.varying.size) & 1)
    bit_of[batch.shared], bit_of[batch.varying[bits]] = ALWAYS, bits
    used = np.flatnonzero(bit_of[blocks.bits] != unused)
    return used, Blocks(
        blocks.widths[used], bit_of[blocks.bits[used]], blocks.train[used], blocks.test[used]
    )


@inlined
def choose(blocks: Blocks, mask: int, chosen: np.ndarray) -> tuple[int, int]:
    """List the blocks of a subset in `chosen`. Return how many they are, and their columns."""
    n_blocks = n_columns = 0
    for block in span(0, blocks.bits.size):
        if selects(mask, blocks.bits[block]):
            chosen[n_blocks] = block
            n_blocks += 1
            n_columns += blocks.widths[block]
    return n_blocks, n_columns


@inlined
def write_row(
    values: np.ndarray, widths: np.ndarray, chosen: np.ndarray, row: int, cells: np.ndarray
) -> None:
    """Write a row of `train` or `test` as the model sees it, into `cells` that are all zero."""
    column = 0
    for block in chosen:
        value = values[np.uint64(block), np.uint64(row)]
        if widths[block] == 1:
            cells[np.uint64(column)] = value
        elif value:
            cells[np.uint64(column + int(value) - 1)] = 1
        column += widths[block]
