"""The outcome of comparing lanes, as the bits of one integer."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils

from fsl_duck.simd.compiling import inlined
from fsl_duck.simd.lanes import Lanes
from fsl_duck.simd.lowering import Call, emits


def as_bits(flags: Lanes) -> int:
    """Return an integer whose bit i is the outcome of a comparison in lane i."""
    return int(flags @ (1 << np.arange(flags.size)))


@emits(as_bits, lambda flags: types.int64)
def _as_bits(call: Call) -> Any:
    bits = call.builder.bitcast(call.args[0], ir.IntType(call.kinds[0].width))
    return call.builder.zext(bits, ir.IntType(64))


def count_bits(bits: int) -> int:
    """Return the number of set bits in a 64-bit word."""
    return (int(bits) % 2**64).bit_count()


@emits(count_bits, lambda bits: types.int64)
def _count_bits(call: Call) -> Any:
    return call.builder.ctpop(call.scalar(0, types.int64))


def lowest_bit(bits: int) -> int:
    """Return the position of the lowest set bit in a 64-bit word, or 64 if none is set."""
    return count_bits(~int(bits) & (int(bits) - 1))


@emits(lowest_bit, lambda bits: types.int64)
def _lowest_bit(call: Call) -> Any:
    return call.builder.cttz(call.scalar(0, types.int64), cgutils.false_bit)


def without_lowest_bit(bits: int) -> int:
    """Clear the lowest set bit. In numba, `bits - 1` is undefined when only the top bit is set."""
    return (int(bits) & (int(bits) - 1)) if int(bits) != -(2**63) else 0


@emits(without_lowest_bit, lambda bits: types.int64)
def _without_lowest_bit(call: Call) -> Any:
    bits = call.scalar(0, types.int64)
    return call.builder.and_(bits, call.builder.sub(bits, bits.type(1)))


@inlined
def append_positions(found: np.ndarray, count: int, bits: int, first: int) -> int:
    """Add `first` plus the position of each set bit to `found[:count]`, and return the new count.

    `found[count]` is written even if no bit is set. That spares a branch that is hard to guess.
    """
    while True:
        found[np.uint64(count)] = first + lowest_bit(bits)
        count += bits != 0
        bits = without_lowest_bit(bits)
        if not bits:
            return count
