"""Powers of two in lanes of doubles, where the C library's `exp` would take one at a time."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba.core import cgutils
from numpy.polynomial import Chebyshev, Polynomial

from fsl_duck.simd.compiling import inlined
from fsl_duck.simd.lanes import WIDTH, Lanes, greater
from fsl_duck.simd.lowering import Call, emits, fuse

# Adding this rounds to a whole number, and leaves that number in the low bits.
ROUNDER = 1.5 * 2.0**52

_WORDS = ir.VectorType(ir.IntType(64), WIDTH)


def look_up(table: np.ndarray, lanes: Lanes, size: int) -> Lanes:
    """Turn ROUNDER + n into table[n % size], for a size that is a power of two."""
    return table[lanes.view(np.int64) % size]


@emits(look_up, lambda table, lanes, size: lanes)
def _look_up(call: Call) -> Any:
    builder, lanes, size = call.builder, call.args[1], call.scalar(2)
    bits, found = builder.bitcast(lanes, _WORDS), lanes.type(None)
    for lane in map(cgutils.int32_t, range(WIDTH)):
        index = builder.and_(builder.extract_element(bits, lane), builder.sub(size, size.type(1)))
        found = builder.insert_element(found, builder.load(call.cell(0, index)), lane)
    return found


def low_bits_to_power(lanes: Lanes) -> Lanes:
    """Turn ROUNDER + 1023 + n into 2**n."""
    return (lanes.view(np.int64) << 52).view(np.float64)


@emits(low_bits_to_power, lambda lanes: lanes)
def _low_bits_to_power(call: Call) -> Any:
    builder, lanes = call.builder, call.args[0]
    moved = builder.shl(builder.bitcast(lanes, _WORDS), _WORDS([52] * WIDTH))
    return builder.bitcast(moved, lanes.type)


def _series_for_power_of_two(degree: int) -> list[float]:
    """Return a polynomial for 2**x on [-1/2, 1/2]: a long Taylor series less its Chebyshev tail."""
    taylor = Polynomial([math.log(2) ** power / math.factorial(power) for power in range(18)])
    tail = taylor.convert(kind=Chebyshev, domain=[-0.5, 0.5])
    tail.coef[: degree + 1] = 0
    return (taylor - tail.convert(kind=Polynomial)).coef[: degree + 1].tolist()


def _polynomial(terms: list[float]) -> Callable[[Lanes], Lanes]:
    """Build the polynomial with these coefficients, lowest first. It rounds in no set order."""

    def evaluate(x: Lanes) -> Lanes:
        return np.polyval(terms[::-1], x)

    @emits(evaluate, lambda x: x)
    def emit(call: Call) -> Any:
        builder, x = call.builder, call.args[0]
        # Even and odd powers make two short chains of dependent operations instead of a long one.
        square, halves = builder.fmul(x, x), []
        for half in (terms[1::2], terms[::2]):
            value, *rest = (x.type([term] * WIDTH) for term in reversed(half))
            for term in rest:
                value = fuse(builder, value, square, term)
            halves.append(value)
        return fuse(builder, halves[0], x, halves[1])

    return evaluate


def power_of_two(degree: int) -> Callable[[Lanes], Lanes]:
    """Build 2**x for x below 1000. Below -1000 it gives 2**-1000.

    The relative error, rounding apart, is under 3 * 0.174**(degree + 1) / (degree + 1)!.
    """
    series = _polynomial(_series_for_power_of_two(degree))
    rounder = ROUNDER + 1023

    def power(x: Lanes) -> Lanes:
        clamped = greater(x, -1000.0)
        whole = clamped + rounder
        return series(clamped - (whole - rounder)) * low_bits_to_power(whole)

    # numba names machine code after the function, so each degree needs a name of its own.
    power.__qualname__ = f"power_of_two_{degree}"
    return inlined(power)
