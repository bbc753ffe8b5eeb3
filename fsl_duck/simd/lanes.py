"""Short vectors of numbers that kernels keep in SIMD registers, on any processor.

LLVM vectorizes only loops that are long and simple. Lanes make the width explicit: WIDTH, or a
constant power of two given to `load` or `spread`. Arithmetic and comparisons work lane by lane, and
a scalar operand takes the lanes' type. Only the two multiply-adds are ever fused, and nothing is
reordered, so floats round as scalars do.
"""

import operator
from collections.abc import Callable
from fractions import Fraction
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils

from fsl_duck.simd.lowering import (
    Call,
    LanesType,
    common_lanes,
    emits,
    fuse,
    shuffle,
)

WIDTH = 8

# An array in Python, and a `LanesType` in a kernel.
Lanes = Any


def _sized(dtype: types.Type, width: types.Type | None) -> LanesType | None:
    if width is None:
        return LanesType(dtype, WIDTH)
    return LanesType(dtype, width.literal_value) if isinstance(width, types.Literal) else None


def load(array: np.ndarray, start: int, width: int = WIDTH) -> Lanes:
    """Read from a flat index of a C-ordered array or a pointer, with no bounds check."""
    return array.reshape(-1)[start : start + width].copy()


@emits(load, lambda array, start, width=None: _sized(array.dtype, width))
def _load(call: Call) -> Any:
    return call.builder.load(call.cells(0, call.scalar(1), call.result.width), align=1)


def store(array: np.ndarray, start: int, lanes: Lanes) -> None:
    """Write where `load` would read. Floats are rounded to the array's precision."""
    array.reshape(-1)[start : start + lanes.size] = lanes


@emits(store, lambda array, start, lanes: types.none)
def _store(call: Call) -> None:
    lanes, kind, dtype = call.args[2], call.kinds[2], call.kinds[0].dtype
    if kind.dtype == types.boolean:
        lanes = call.builder.zext(lanes, ir.VectorType(cgutils.int8_t, kind.width))
    elif isinstance(dtype, types.Float):
        lanes = _to_floats(call, 2, dtype)
    call.builder.store(lanes, call.cells(0, call.scalar(1), kind.width), align=1)


def spread(value: Any, width: int = WIDTH) -> Lanes:
    """Put one number in every lane."""
    return np.full(width, value)


@emits(spread, lambda value, width=None: _sized(types.unliteral(value), width))
def _spread(call: Call) -> Any:
    return call.lanes(0, call.result)


def with_lane(lanes: Lanes, index: int, value: Any) -> Lanes:
    return np.where(np.arange(lanes.size) == index, value, lanes).astype(lanes.dtype)


@emits(with_lane, lambda lanes, index, value: lanes)
def _with_lane(call: Call) -> Any:
    value = call.scalar(2, call.result.dtype)
    return call.builder.insert_element(call.args[0], value, call.args[1])


def last(lanes: Lanes) -> Any:
    return lanes[-1]


@emits(last, lambda lanes: lanes.dtype)
def _last(call: Call) -> Any:
    return call.builder.extract_element(call.args[0], cgutils.int32_t(call.kinds[0].width - 1))


def floats(lanes: Lanes) -> Lanes:
    """Convert to float64."""
    return lanes.astype(np.float64)


def singles(lanes: Lanes) -> Lanes:
    """Convert to float32."""
    return lanes.astype(np.float32)


@emits(floats, lambda lanes: lanes.of(types.float64))
@emits(singles, lambda lanes: lanes.of(types.float32))
def _convert(call: Call) -> Any:
    return _to_floats(call, 0, call.result.dtype)


def _to_floats(call: Call, position: int, dtype: Any) -> Any:
    builder, kind = call.builder, call.kinds[position]
    if isinstance(kind.dtype, types.Float):
        convert = builder.fpext if kind.dtype.bitwidth < dtype.bitwidth else builder.fptrunc
    else:
        convert = builder.sitofp if kind.dtype.signed else builder.uitofp
    return convert(call.args[position], call.context.get_value_type(kind.of(dtype)))


def where(condition: Lanes, lanes: Lanes, other: Any) -> Lanes:
    return np.where(condition, lanes, other).astype(lanes.dtype)


@emits(where, lambda condition, lanes, other: lanes)
def _where(call: Call) -> Any:
    return call.builder.select(call.args[0], call.args[1], call.lanes(2, call.result))


def multiply_add(a: Any, b: Any, c: Any) -> Lanes:
    """Return a * b + c in float64, rounded once or twice, whichever is faster."""
    return a * b + c


@emits(multiply_add, lambda a, b, c: common_lanes(a, b, c))
def _multiply_add(call: Call) -> Any:
    return fuse(call.builder, *(call.lanes(position, call.result) for position in range(3)))


def fused_multiply_add(a: Any, b: Any, c: Any) -> Any:
    """Return a * b + c in float64, rounded once on any processor. It takes plain numbers too."""

    def exactly(a: float, b: float, c: float) -> float:
        rough = a * b + c
        return float(Fraction(a) * Fraction(b) + Fraction(c)) if np.isfinite(rough) else rough

    return np.vectorize(exactly, [np.float64])(a, b, c)[()]


@emits(fused_multiply_add, lambda a, b, c: common_lanes(a, b, c) or types.float64)
def _fused_multiply_add(call: Call) -> Any:
    operand = call.lanes if isinstance(call.result, LanesType) else call.scalar
    return fuse(call.builder, *(operand(at, call.result) for at in range(3)), always=True)


def running_sum(lanes: Lanes) -> Lanes:
    """Return the cumulative sums of eight integers."""
    return lanes.cumsum(dtype=lanes.dtype)


@emits(running_sum, lambda lanes: lanes)
def _running_sum(call: Call) -> Any:
    lanes, zero = call.args[0], call.args[0].type(None)
    # Sum within each half first: shuffles that cross the middle of a register are slower.
    for picks in ([8, 0, 1, 2, 8, 4, 5, 6], [8, 8, 0, 1, 8, 8, 4, 5], [8, 8, 8, 8, 3, 3, 3, 3]):
        lanes = call.builder.add(lanes, shuffle(call.builder, lanes, zero, picks))
    return lanes


def greater(lanes: Lanes, other: Any) -> Lanes:
    """Return the greater of each pair, or `other` if either is NaN."""
    return where(lanes > other, lanes, other)


def lesser(lanes: Lanes, other: Any) -> Lanes:
    """Return the lesser of each pair, or `other` if either is NaN."""
    return where(lanes < other, lanes, other)


def largest(lanes: Lanes) -> Any:
    return _fold(greater, lanes)


def smallest(lanes: Lanes) -> Any:
    return _fold(lesser, lanes)


def lane_sum(lanes: Lanes) -> Any:
    return _fold(operator.add, lanes)


def _fold(combine: Callable, lanes: Lanes) -> Any:
    """Reduce lanes to a number, half onto half. The order decides how a sum rounds."""
    while lanes.size > 1:
        lanes = combine(*np.split(lanes, 2))
    return lanes[0]


# A step emits the instructions that combine two vectors of `dtype`. There are three kinds.


def _arithmetic(instruction: str, builder: Any, dtype: Any, left: Any, right: Any) -> Any:
    prefix = "f" if isinstance(dtype, types.Float) else ""
    return getattr(builder, prefix + instruction)(left, right)


def _compare(symbol: str, builder: Any, dtype: Any, left: Any, right: Any) -> Any:
    if isinstance(dtype, types.Float):
        # NaN is unequal to everything, and fails every other comparison.
        compare = builder.fcmp_unordered if symbol == "!=" else builder.fcmp_ordered
    else:
        compare = builder.icmp_signed if dtype in types.signed_domain else builder.icmp_unsigned
    return compare(symbol, left, right)


def _extreme(symbol: str, builder: Any, dtype: Any, left: Any, right: Any) -> Any:
    return builder.select(_compare(symbol, builder, dtype, left, right), left, right)


def _define_lanewise(function: Callable, step: Callable, name: str) -> None:
    """Compile a function of two operands, either of which may be a scalar, as one step."""

    def result(left: Any, right: Any) -> LanesType | None:
        kind = common_lanes(left, right)
        return kind.of(types.boolean) if kind is not None and step is _compare else kind

    overloads = [(LanesType, LanesType), (LanesType, types.Any), (types.Any, LanesType)]

    @emits(function, result, overloads)
    def emit(call: Call) -> Any:
        kind: Any = common_lanes(*call.kinds)
        return step(name, call.builder, kind.dtype, call.lanes(0, kind), call.lanes(1, kind))


def _define_fold(function: Callable, step: Callable, name: str) -> None:
    """Compile a function as `_fold` over a step."""

    @emits(function, lambda lanes: lanes.dtype)
    def emit(call: Call) -> Any:
        lanes, width = call.args[0], call.kinds[0].width
        half = width
        while half := half // 2:
            other = shuffle(call.builder, lanes, lanes, [lane ^ half for lane in range(width)])
            lanes = step(name, call.builder, call.result, lanes, other)
        return call.builder.extract_element(lanes, cgutils.int32_t(0))


for _name in ("add", "sub", "mul", "and_", "or_", "xor"):
    _define_lanewise(getattr(operator, _name), _arithmetic, _name)
for _name, _symbol in {
    "eq": "==",
    "ne": "!=",
    "lt": "<",
    "le": "<=",
    "gt": ">",
    "ge": ">=",
}.items():
    _define_lanewise(getattr(operator, _name), _compare, _symbol)
_define_lanewise(operator.truediv, _arithmetic, "div")
_define_lanewise(greater, _extreme, ">")
_define_lanewise(lesser, _extreme, "<")
_define_fold(largest, _extreme, ">")
_define_fold(smallest, _extreme, "<")
_define_fold(lane_sum, _arithmetic, "add")
