"""Eight doubles as one numba value, for loops that the compiler will not vectorize by itself.

It declines arg-maxima and `exp`, which are most of a kernel machine and of a softmax. Each
operation here is defined by its NumPy body, and compiles to LLVM vector instructions on any
processor. `+ - * /` round as they do on scalars and are never fused; scalars are broadcast.
"""

import functools
import math
import operator
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numpy as np
from llvmlite import ir
from numba import njit, types
from numba.core.cgutils import get_or_insert_function
from numba.extending import lower_builtin, models, register_jitable, register_model, type_callable
from numpy.polynomial import Chebyshev, Polynomial

WIDTH = 8
OFFSETS = np.arange(float(WIDTH))
# Adding this rounds to a whole number, and leaves that number in the low bits.
ROUNDER = 1.5 * 2.0**52

Lanes = Any
Function = TypeVar("Function", bound=Callable[..., Any])

_DOUBLES = ir.VectorType(ir.DoubleType(), WIDTH)
_FLOATS = ir.VectorType(ir.FloatType(), WIDTH)
_LANE_ORDER = ir.VectorType(ir.IntType(32), WIDTH)
_INTEGERS = ir.VectorType(ir.IntType(64), WIDTH)


def inlined(function: Function) -> Function:
    """Compile a helper into its callers. It cannot allocate, so it counts no references."""
    return register_jitable(_nrt=False, forceinline=True, error_model="numpy")(function)


def outlined(function: Function) -> Function:
    """Compile a helper like `inlined`, but leave it to the compiler whether to copy it."""
    return register_jitable(_nrt=False, forceinline=False, error_model="numpy")(function)


def pasted(function: Function) -> Function:
    """Merge a helper into its caller before compiling.

    numba optimizes all the code below a function again for that function, so a short helper above
    much code would otherwise cost seconds.
    """
    return cast(Function, njit(inline="always")(function))


def entry_point(function: Function) -> Function:
    """Compile a function for Python to call. It cannot allocate."""
    return cast(Any, njit)(cache=True, nogil=True, _nrt=False, error_model="numpy")(function)


def aligned(shape: int | tuple[int, ...], dtype: type = np.float64) -> np.ndarray:
    """Return zeros that start on a cache line, so that no load of lanes straddles two."""
    size = (shape if isinstance(shape, int) else math.prod(shape)) * np.dtype(dtype).itemsize
    raw = np.zeros(size + 64, dtype=np.uint8)
    skip = -raw.ctypes.data % 64
    return raw[skip : skip + size].view(dtype).reshape(shape)


class _LanesType(types.Type):
    pass


@register_model(_LanesType)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Any) -> None:
        super().__init__(manager, kind, _DOUBLES)


_LANES = _LanesType("Lanes")


def _shuffled(builder: Any, vector: Any, order: list[int]) -> Any:
    return builder.shuffle_vector(vector, vector, _LANE_ORDER(order))


def _operand(context: Any, builder: Any, kind: Any, value: Any) -> Any:
    """Lower an argument: an array to its address, and a float to lanes."""
    if isinstance(kind, types.Array):
        return context.make_array(kind)(context, builder, value).data
    if isinstance(kind, types.Float):
        double = context.cast(builder, value, kind, types.float64)
        first = builder.insert_element(_DOUBLES(None), double, ir.IntType(32)(0))
        return _shuffled(builder, first, [0] * WIDTH)
    return value


def _lowering(emit: Callable[..., Any]) -> Callable[..., Any]:
    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        pairs = zip(signature.args, values, strict=True)
        result = emit(builder, *(_operand(context, builder, *pair) for pair in pairs))
        return context.get_dummy_value() if signature.return_type == types.none else result

    return lower


def _compiled_as(emit: Callable[..., Any], result: Any = _LANES) -> Callable[[Function], Function]:
    def register(function: Function) -> Function:
        type_callable(function)(lambda _: functools.wraps(function)(lambda *_: result))
        lower_builtin(function, types.VarArg(types.Any))(_lowering(emit))
        return function

    return register


def _register_arithmetic() -> None:
    for name, instruction in {
        "add": "fadd",
        "sub": "fsub",
        "mul": "fmul",
        "truediv": "fdiv",
    }.items():
        for function in (getattr(operator, name), getattr(operator, f"i{name}")):
            type_callable(function)(lambda _: lambda a, b: _LANES if _LANES in (a, b) else None)
            for kinds in [(_LANES, _LANES), (_LANES, types.Float), (types.Float, _LANES)]:
                lower_builtin(function, *kinds)(_lowering(getattr(ir.IRBuilder, instruction)))


_register_arithmetic()


def _address(builder: Any, data: Any, at: Any) -> Any:
    vector = ir.VectorType(data.type.pointee, WIDTH)
    return builder.bitcast(builder.gep(data, [at]), vector.as_pointer())


def _emit_load(builder: Any, data: Any, at: Any) -> Any:
    vector = builder.load(_address(builder, data, at), align=4)
    return vector if vector.type == _DOUBLES else builder.fpext(vector, _DOUBLES)


def _emit_store(builder: Any, data: Any, at: Any, lanes: Any) -> None:
    if data.type.pointee == ir.FloatType():
        lanes = builder.fptrunc(lanes, _FLOATS)
    builder.store(lanes, _address(builder, data, at), align=4)


def _emit_multiply_add(builder: Any, *operands: Any) -> Any:
    kind = ir.FunctionType(_DOUBLES, [_DOUBLES] * 3)
    fused = get_or_insert_function(builder.module, kind, f"llvm.fmuladd.v{WIDTH}f64")
    return builder.call(fused, operands)


def _emit_larger(builder: Any, a: Any, b: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", a, b), a, b)


def _emit_smaller(builder: Any, a: Any, b: Any) -> Any:
    return builder.select(builder.fcmp_ordered("<", a, b), a, b)


def _emit_if_at_least(builder: Any, a: Any, b: Any, then: Any, otherwise: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">=", a, b), then, otherwise)


def _emit_differ(builder: Any, a: Any, b: Any) -> Any:
    unequal = builder.fcmp_unordered("!=", builder.fptrunc(a, _FLOATS), builder.fptrunc(b, _FLOATS))
    bits = builder.bitcast(unequal, ir.IntType(WIDTH))
    return builder.icmp_unsigned("!=", bits, bits.type(0))


def _emit_not_positive(builder: Any, lanes: Any) -> Any:
    bits = builder.bitcast(builder.fcmp_ordered("<=", lanes, _DOUBLES(None)), ir.IntType(WIDTH))
    return builder.zext(bits, ir.IntType(64))


def _emit_low_bits_to_power(builder: Any, lanes: Any) -> Any:
    moved = builder.shl(builder.bitcast(lanes, _INTEGERS), _INTEGERS([52] * WIDTH))
    return builder.bitcast(moved, _DOUBLES)


def _emit_look_up(builder: Any, data: Any, lanes: Any, size: Any) -> Any:
    bits, found = builder.bitcast(lanes, _INTEGERS), _DOUBLES(None)
    for lane in map(ir.IntType(32), range(WIDTH)):
        index = builder.and_(builder.extract_element(bits, lane), builder.sub(size, size.type(1)))
        found = builder.insert_element(found, builder.load(builder.gep(data, [index])), lane)
    return found


def _emit_transpose(builder: Any, data: Any, source: Any, target: Any, stride: Any) -> None:
    def row(corner: Any, index: int) -> Any:
        return _address(builder, data, builder.add(corner, builder.mul(stride, stride.type(index))))

    rows = [builder.load(row(source, index), align=4) for index in range(WIDTH)]
    # Each round swaps one bit of a cell's row number with that bit of its column number.
    for bit in (1, 2, 4):
        low = [WIDTH + lane - bit if lane & bit else lane for lane in range(WIDTH)]
        orders = _LANE_ORDER(low), _LANE_ORDER([lane + bit for lane in low])
        rows = [
            builder.shuffle_vector(rows[index & ~bit], rows[index | bit], orders[index & bit > 0])
            for index in range(WIDTH)
        ]
    for index in range(WIDTH):
        builder.store(rows[index], row(target, index), align=4)


def _folding(combine: Callable[..., Any]) -> Callable[..., Any]:
    def emit(builder: Any, lanes: Any) -> Any:
        for half in (4, 2, 1):
            partners = _shuffled(builder, lanes, [lane ^ half for lane in range(WIDTH)])
            lanes = combine(builder, lanes, partners)
        return builder.extract_element(lanes, ir.IntType(32)(0))

    return emit


def _emit_keep_apart(builder: Any) -> None:
    builder.function.attributes.add("noinline")
    builder.function.attributes.add("optsize")


@_compiled_as(_emit_keep_apart, types.none)
def keep_apart() -> None:
    """Keep one small copy of the calling function, never unrolled, to save compile time."""


@_compiled_as(_emit_load)
def load(array: np.ndarray, at: int) -> Lanes:
    """Read from a flat position of a C-ordered float32 or float64 array, with no bounds check."""
    return array.reshape(-1)[at : at + WIDTH].astype(np.float64)


@_compiled_as(_emit_store, types.none)
def store(array: np.ndarray, at: int, lanes: Lanes) -> None:
    array.reshape(-1)[at : at + WIDTH] = lanes


@_compiled_as(_emit_transpose, types.none)
def transpose_tile(array: np.ndarray, source: int, target: int, stride: int) -> None:
    """Copy a square of WIDTH rows, `stride` cells apart in a flat array, transposed."""
    tile = stride * np.arange(WIDTH)[:, None] + np.arange(WIDTH)
    array[target + tile] = array[source + tile.T]


@_compiled_as(_emit_look_up)
def look_up(table: np.ndarray, lanes: Lanes, size: int) -> Lanes:
    """Turn ROUNDER + n into table[n % size], for a size that is a power of two."""
    return table[lanes.view(np.int64) % size]


@_compiled_as(lambda _, lanes: lanes)
def spread(value: float) -> Lanes:
    return np.full(WIDTH, value)


@_compiled_as(_emit_multiply_add)
def multiply_add(a: Lanes, b: Lanes, c: Lanes) -> Lanes:
    """Return a * b + c, rounded once or twice, whichever is faster."""
    return a * b + c


@_compiled_as(_emit_larger)
def larger(a: Lanes, b: Lanes) -> Lanes:
    return np.where(a > b, a, b)


@_compiled_as(_emit_smaller)
def smaller(a: Lanes, b: Lanes) -> Lanes:
    return np.where(a < b, a, b)


@_compiled_as(_emit_if_at_least)
def if_at_least(a: Lanes, b: Lanes, then: Lanes, otherwise: Lanes) -> Lanes:
    return np.where(a >= b, then, otherwise)


@_compiled_as(_emit_differ, types.boolean)
def differ_as_float32(a: Lanes, b: Lanes) -> bool:
    return bool((a.astype(np.float32) != b.astype(np.float32)).any())


@_compiled_as(_emit_not_positive, types.int64)
def not_positive(lanes: Lanes) -> int:
    """Return a bit for each lane, set where it is at most 0."""
    return int((lanes <= 0) @ (1 << np.arange(WIDTH)))


@_compiled_as(_folding(_emit_larger), types.float64)
def largest(lanes: Lanes) -> float:
    return lanes.max()


@_compiled_as(_folding(_emit_smaller), types.float64)
def smallest(lanes: Lanes) -> float:
    return lanes.min()


@_compiled_as(_folding(ir.IRBuilder.fadd), types.float64)
def total(lanes: Lanes) -> float:
    return lanes.sum()


@_compiled_as(_emit_low_bits_to_power)
def low_bits_to_power(lanes: Lanes) -> Lanes:
    """Turn ROUNDER + 1023 + n into 2**n."""
    return (lanes.view(np.int64) << 52).view(np.float64)


def _series_for_power_of_two(degree: int) -> list[float]:
    """Return a polynomial for 2**x on [-1/2, 1/2]: a long Taylor series less its Chebyshev tail."""
    taylor = Polynomial([math.log(2) ** power / math.factorial(power) for power in range(18)])
    tail = taylor.convert(kind=Chebyshev, domain=[-0.5, 0.5])
    tail.coef[: degree + 1] = 0
    return (taylor - tail.convert(kind=Polynomial)).coef[: degree + 1].tolist()


def power_of_two(degree: int) -> Callable[[Lanes], Lanes]:
    """Build 2**x for x below 1000. Below -1000 it gives 2**-1000.

    The relative error, rounding apart, is under 3 * 0.174**(degree + 1) / (degree + 1)!.
    """
    terms = _series_for_power_of_two(degree)
    rounder = ROUNDER + 1023

    def emit_series(builder: Any, x: Any) -> Any:
        # Even and odd powers make two short chains of dependent operations instead of a long one.
        square, halves = builder.fmul(x, x), []
        for half in (terms[1::2], terms[::2]):
            value, *rest = (_DOUBLES([term] * WIDTH) for term in reversed(half))
            for term in rest:
                value = _emit_multiply_add(builder, value, square, term)
            halves.append(value)
        return _emit_multiply_add(builder, halves[0], x, halves[1])

    @_compiled_as(emit_series)
    def series(x: Lanes) -> Lanes:
        return np.polyval(terms[::-1], x)

    def power(x: Lanes) -> Lanes:
        clamped = larger(x, -1000.0)
        whole = clamped + rounder
        return series(clamped - (whole - rounder)) * low_bits_to_power(whole)

    # numba names machine code after the function, so each degree needs a name of its own.
    power.__qualname__ = f"power_of_two_{degree}"
    return inlined(power)


@inlined
def padded(count: int) -> int:
    """Round a count up to whole lanes."""
    return (count + WIDTH - 1) // WIDTH * WIDTH
