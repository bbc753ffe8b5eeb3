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


def transpose_tile(array: np.ndarray, source: int, target: int, stride: int) -> None:
    """Copy a square of WIDTH rows, `stride` cells apart in a flat array, transposed."""
    tile = stride * np.arange(WIDTH)[:, None] + np.arange(WIDTH)
    array[target + tile] = array[source + tile.T]


@emits(transpose_tile, lambda array, source, target, stride: types.none)
def _transpose_tile(call: Call) -> None:
    builder, (source, target, stride) = call.builder, map(call.scalar, (1, 2, 3))

    def row(corner: Any, index: int) -> Any:
        return call.cells(0, builder.add(corner, builder.mul(stride, stride.type(index))), WIDTH)

    rows = [builder.load(row(source, index), align=1) for index in range(WIDTH)]
    # Each round swaps one bit of a cell's row number with that bit of its column number.
    for bit in (1, 2, 4):
        low = [WIDTH + lane - bit if lane & bit else lane for lane in range(WIDTH)]
        high = [lane + bit for lane in low]
        rows = [
            shuffle(builder, rows[index & ~bit], rows[index | bit], high if index & bit else low)
            for index in range(WIDTH)
        ]
    for index in range(WIDTH):
        builder.store(rows[index], row(target, index), align=1)
