"""Arrays laid out for lanes."""

import math
from typing import Any

import numpy as np
from numba import types

from fsl_duck.simd.compiling import inlined
from fsl_duck.simd.lanes import WIDTH
from fsl_duck.simd.lowering import Call, emits, shuffle

_CACHE_LINE = 64


def aligned(shape: int | tuple[int, ...], dtype: type = np.float64) -> np.ndarray:
    """Return zeros that start on a cache line, so that no load of lanes straddles two."""
    size = (shape if isinstance(shape, int) else math.prod(shape)) * np.dtype(dtype).itemsize
    raw = np.zeros(size + _CACHE_LINE, dtype=np.uint8)
    skip = -raw.ctypes.data % _CACHE_LINE
    return raw[skip : skip + size].view(dtype).reshape(shape)


@inlined
def padded(count: int, width: int = WIDTH) -> int:
    """Round a count up to whole lanes."""
    return (count + width - 1) // width * width


def transpose_between(
    source: np.ndarray, at: int, stride: int, target: np.ndarray, to: int, target_stride: int
) -> None:
    """Copy a square of WIDTH rows, each a stride after the last, between flat indices, transposed.

    The target's rows are written in order, so they may overlap.
    """
    lanes = np.arange(WIDTH)
    for index, row in enumerate(source.reshape(-1)[at + stride * lanes + lanes[:, None]]):
        target.reshape(-1)[to + target_stride * index + lanes] = row


@inlined
def transpose_tile(array: np.ndarray, source: int, target: int, stride: int) -> None:
    """Do as `transpose_between` within one array."""
    transpose_between(array, source, stride, array, target, stride)


@emits(transpose_between, lambda source, at, stride, target, to, target_stride: types.none)
def _transpose_between(call: Call) -> None:
    builder = call.builder

    def row(array: int, index: int) -> Any:
        corner, stride = call.scalar(array + 1), call.scalar(array + 2)
        return call.cells(
            array, builder.add(corner, builder.mul(stride, stride.type(index))), WIDTH
        )

    rows = [builder.load(row(0, index), align=1) for index in range(WIDTH)]
    # Each round swaps one bit of a cell's row number with that bit of its column number.
    for bit in (1, 2, 4):
        low = [WIDTH + lane - bit if lane & bit else lane for lane in range(WIDTH)]
        high = [lane + bit for lane in low]
        rows = [
            shuffle(builder, rows[index & ~bit], rows[index | bit], high if index & bit else low)
            for index in range(WIDTH)
        ]
    for index in range(WIDTH):
        builder.store(rows[index], row(3, index), align=1)
