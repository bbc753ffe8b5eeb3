"""The C library's `exp`, to the last bit, for many arguments at once.

glibc's `exp` errs by at most 0.511 of a unit in the last place. So it rounds correctly unless the
true value is within 0.011 units of halfway between two doubles. Lanes work out the true value to
0.005 units, and only the arguments that come too close to halfway go to the library.
"""

import math
import platform
from decimal import Context, Decimal, localcontext
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types

from fsl_duck.simd.bits import append_positions, as_bits
from fsl_duck.simd.compiling import inlined, keep_small, maybe_inlined
from fsl_duck.simd.lanes import WIDTH, Lanes, load, multiply_add, store, where
from fsl_duck.simd.lowering import Call, emits
from fsl_duck.simd.powers import ROUNDER, look_up, low_bits_to_power

_STEPS = 256
_LOWEST = -700.0
# The bits of 1 and of 2**-12.
_ONE, _SMALL = 1023 << 52, 1011 << 52

with localcontext(Context(prec=40)):
    _step = Decimal(2).ln() / _STEPS
    _powers = [(_step * index).exp() for index in range(_STEPS)]
    # Each constant is a head and a tail. The step's head is short, so its multiples are exact.
    _STEP_HEAD = math.floor(_step * 2**42) / 2**42
    _STEP_TAIL = float(_step - Decimal(_STEP_HEAD))
    # A power's 64 bits after the point, so that one look-up brings its head and its tail.
    _FRACTIONS = np.array([round((power - 1) * 2**64) for power in _powers], np.uint64)
_TABLE = _FRACTIONS.view(np.float64)


def _unpacked(fractions: Lanes) -> tuple[Lanes, Lanes]:
    """Return 1 plus the upper 52 bits of each fraction, and 2**-12 plus its lower 12."""
    words = fractions.view(np.uint64)
    return (words >> 12 | _ONE).view(np.float64), (words & 4095 | _SMALL).view(np.float64)


@emits(_unpacked, lambda fractions: types.UniTuple(fractions, 2))
def _unpack(call: Call) -> Any:
    builder, kind = call.builder, ir.VectorType(ir.IntType(64), WIDTH)
    words = builder.bitcast(call.args[0], kind)
    upper = builder.or_(builder.lshr(words, kind([12] * WIDTH)), kind([_ONE] * WIDTH))
    lower = builder.or_(builder.and_(words, kind([4095] * WIDTH)), kind([_SMALL] * WIDTH))
    halves = [builder.bitcast(half, call.args[0].type) for half in (upper, lower)]
    return call.context.make_tuple(builder, call.result, halves)


def library_doubt() -> float:
    """Return how near halfway, relatively, the library may misround. If unknown, anywhere."""
    name, version = platform.libc_ver()
    known = name == "glibc" and [int(part) for part in version.split(".")[:2]] >= [2, 28]
    return (0.017 if known else 2.0) * 2.0**-52


@inlined
def _exp_if_sure(x: Lanes, doubt: float) -> Lanes:
    """Return exp(x) in the lanes where the library must agree, and x in the others."""
    biased = multiply_add(x, _STEPS / math.log(2), ROUNDER)
    steps = biased - ROUNDER
    rest = multiply_add(steps, -_STEP_TAIL, multiply_add(steps, -_STEP_HEAD, x))
    series = multiply_add(multiply_add(multiply_add(rest, 1 / 120, 1 / 24), rest, 1 / 6), rest, 0.5)
    head, rest_of_head = _unpacked(look_up(_TABLE, biased, _STEPS))
    growth = multiply_add(series, rest * rest, rest)
    tail = multiply_add(head, growth, rest_of_head - 2.0**-12)
    low, high = head + multiply_add(head, -doubt, tail), head + multiply_add(head, doubt, tail)
    doublings = (steps - (_STEPS - 1) / 2) * (1 / _STEPS) + (ROUNDER + 1023)
    value = where(low >= high, low * low_bits_to_power(doublings), x)
    return where(x >= _LOWEST, value, x)


@maybe_inlined
def exponentiate(values: np.ndarray, doubt: float, unsure: np.ndarray) -> None:
    """Replace whole lanes of values, none above 0, by their `exp`. `unsure` is room for indices."""
    keep_small()
    for at in range(0, values.size, WIDTH):
        store(values, at, _exp_if_sure(load(values, at), doubt))
    cells, count = values.flat, 0
    for at in range(0, values.size, WIDTH):
        count = append_positions(unsure, count, as_bits(load(values, at) <= 0.0), at)
    for index in range(count):
        cells[unsure[index]] = math.exp(cells[unsure[index]])
