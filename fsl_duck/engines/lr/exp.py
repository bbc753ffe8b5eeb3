"""The C library's `exp`, to the last bit, for many arguments at once.

glibc's `exp` errs by at most 0.511 of a unit in the last place. So it rounds correctly unless the
true value is within 0.011 units of halfway between two doubles. Lanes work out the true value to
0.005 units, and only the arguments that come too close to halfway go to the library.
"""

import math
import platform
from decimal import Context, Decimal, localcontext

import numpy as np

from fsl_duck.simd.bits import append_positions, as_bits
from fsl_duck.simd.compiling import inlined, keep_small, maybe_inlined
from fsl_duck.simd.lanes import WIDTH, Lanes, load, multiply_add, store, where
from fsl_duck.simd.powers import ROUNDER, look_up, low_bits_to_power

_STEPS = 256
_LOWEST = -700.0

with localcontext(Context(prec=40)):
    _step = Decimal(2).ln() / _STEPS
    _powers = [(_step * index).exp() for index in range(_STEPS)]
    # Each constant is a head and a tail. The step's head is short, so its multiples are exact.
    _STEP_HEAD = math.floor(_step * 2**42) / 2**42
    _STEP_TAIL = float(_step - Decimal(_STEP_HEAD))
    _HEADS = np.array([float(power) for power in _powers])
    _TAILS = np.array([float(power - Decimal(float(power))) for power in _powers])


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
    head = look_up(_HEADS, biased, _STEPS)
    growth = multiply_add(series, rest * rest, rest)
    tail = multiply_add(head, growth, look_up(_TAILS, biased, _STEPS))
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
