"""A fold's rows as the replay reads them, with wide one-hot features kept as codes."""

import math
from typing import NamedTuple

import numpy as np

from fsl_duck.data.encoding import Fold
from fsl_duck.engines.blocks import blocks_of
from fsl_duck.simd.compiling import inlined, span
from fsl_duck.simd.lanes import WIDTH
from fsl_duck.simd.layout import aligned

STRIDE = 2 * WIDTH
# Up to this many one-hot columns are multiplied faster than a code is looked up.
_WIDEST_DENSE = 16
_INSIDE_CODE = -1


class Rows(NamedTuple):
    """Rows in blocks that fit the processor's cache, padded with zeros to a multiple of STRIDE.

    `dense[block, column, row]` ends with a column of ones. `codes[block, feature, row]` is the
    place of a one-hot feature's 1, from 1 on, or else 0.
    """

    dense: np.ndarray
    codes: np.ndarray


class Layout(NamedTuple):
    """Where each column of the fold went, and the mean size of its training values.

    `places` is a dense column, or -2 less a coded feature for the first of its `widths` columns.
    """

    places: np.ndarray
    widths: np.ndarray
    magnitudes: np.ndarray


class Terms(NamedTuple):
    """A subset's weights: those of its `dense` columns, the intercept last, and then the codes'.

    The weights of `coded[i]` begin at `starts[i]` with one for the code 0, which stays zero.
    """

    dense: np.ndarray
    coded: np.ndarray
    starts: np.ndarray
    magnitudes: np.ndarray


def lay_out(fold: Fold, most_rows: int) -> tuple[Layout, Rows, Rows]:
    """Return the layout, the training rows, and the test rows as one block."""
    blocks = blocks_of(fold)
    is_coded = blocks.widths > _WIDEST_DENSE
    is_dense = ~is_coded.repeat(blocks.widths)
    places = np.where(is_dense, is_dense.cumsum() - 1, _INSIDE_CODE)
    places[(blocks.widths.cumsum() - blocks.widths)[is_coded]] = -2 - np.arange(is_coded.sum())
    layout = Layout(places, blocks.widths[is_coded], np.abs(fold.x_train).mean(axis=0))
    train = _rows(fold.x_train[:, is_dense], blocks.train[is_coded].T, most_rows)
    test = _rows(fold.x_test[:, is_dense], blocks.test[is_coded].T, len(fold.x_test))
    return layout, train, test


def _rows(x: np.ndarray, codes: np.ndarray, most_rows: int) -> Rows:
    dense = np.column_stack([x, np.ones(len(x))])
    return Rows(in_blocks(dense, most_rows, np.float64), in_blocks(codes, most_rows, np.uint32))


def in_blocks(x: np.ndarray, most_rows: int, dtype: type) -> np.ndarray:
    n_blocks = math.ceil(len(x) / most_rows)
    width = STRIDE * math.ceil(len(x) / n_blocks / STRIDE)
    blocks = aligned((n_blocks, x.shape[1], width), dtype)
    for index, block in enumerate(blocks):
        rows = x[index * width : (index + 1) * width]
        block[:, : len(rows)] = rows.T
    return blocks


@inlined
def terms_of(layout: Layout, columns: np.ndarray, ones: int, room: Terms) -> Terms:
    """Return the terms of some of the fold's columns, as views of `room`."""
    n_dense = n_coded = 0
    for column in columns:
        if layout.places[column] >= 0:
            room.dense[n_dense] = layout.places[column]
            room.magnitudes[n_dense] = layout.magnitudes[column]
            n_dense += 1
    room.dense[n_dense], size = ones, n_dense + 1
    for column in columns:
        if layout.places[column] < _INSIDE_CODE:
            feature = -2 - layout.places[column]
            room.coded[n_coded], room.starts[n_coded], room.magnitudes[size] = feature, size, 0.0
            for level in span(0, layout.widths[feature]):
                room.magnitudes[size + 1 + level] = layout.magnitudes[column + level]
            n_coded, size = n_coded + 1, size + 1 + layout.widths[feature]
    return Terms(
        room.dense[: n_dense + 1],
        room.coded[:n_coded],
        room.starts[:n_coded],
        room.magnitudes[:size],
    )
