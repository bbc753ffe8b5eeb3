"""Short vectors of floats that numba keeps in SIMD registers.

LLVM vectorizes plain loops only when they are long and simple. These values make the width
explicit, on any processor. Each lane is rounded exactly as a scalar would be. The operators are
`+`, `-`, `*`, `<` and `<=`; everything here works only inside compiled code.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import extending, types
from numba.extending import models, overload, register_model

Typed = tuple[Any, Callable[..., Any]] | None

# Callers pass no typing context, which numba's own annotations would ask of them.
intrinsic: Any = extending.intrinsic

# For a kernel's helpers. They cannot allocate, and so spend no time on reference counts.
inlined: Any = extending.register_jitable(_nrt=False, forceinline=True, no_cfunc_wrapper=True)


class Lanes(types.Type):
    def __init__(self, dtype: Any, width: int) -> None:
        self.dtype, self.width = dtype, width
        super().__init__(f"Lanes({dtype}, {width})")


@register_model(Lanes)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, lanes: Lanes) -> None:
        element = manager.lookup(lanes.dtype).get_value_type()
        super().__init__(manager, lanes, ir.VectorType(element, lanes.width))


def _pointer(context: Any, builder: Any, kind: Any, array: Any, at: Any, vector: Any) -> Any:
    data = context.make_array(kind)(context, builder, array).data
    return builder.bitcast(builder.gep(data, [at]), vector.as_pointer())


@intrinsic(prefer_literal=True)
def load(_: Any, array: Any, at: Any, width: Any) -> Typed:
    """Read `width` (a constant) cells of a C-ordered array, from a flat and unchecked index."""
    if not isinstance(width, types.IntegerLiteral):
        return None

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        vector = context.get_value_type(signature.return_type)
        return builder.load(_pointer(context, builder, array, args[0], args[1], vector), align=1)

    return Lanes(array.dtype, width.literal_value)(array, types.intp, width), emit


@intrinsic
def store(_: Any, array: Any, at: Any, lanes: Any) -> Typed:
    """Write lanes into a C-ordered array of their type, from a flat and unchecked index."""
    if array.dtype != lanes.dtype:
        return None

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        pointer = _pointer(context, builder, array, args[0], args[1], args[2].type)
        builder.store(args[2], pointer, align=1)
        return context.get_dummy_value()

    return types.none(array, types.intp, lanes), emit


@intrinsic(prefer_literal=True)
def repeat(_: Any, value: Any, width: Any) -> Typed:
    """Put one float in each of `width` (a constant) lanes."""
    if not isinstance(width, types.IntegerLiteral):
        return None

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        empty = context.get_value_type(signature.return_type)(ir.Undefined)
        first = builder.insert_element(empty, args[0], ir.IntType(32)(0))
        zeros = ir.VectorType(ir.IntType(32), width.literal_value)(None)
        return builder.shuffle_vector(first, empty, zeros)

    return Lanes(value, width.literal_value)(value, width), emit


@intrinsic
def where(_: Any, flags: Any, if_set: Any, otherwise: Any) -> Typed:
    """Choose lane by lane."""
    return if_set(flags, if_set, otherwise), lambda _c, builder, _s, args: builder.select(*args)


@intrinsic
def as_bits(_: Any, flags: Any) -> Typed:
    """Return an integer whose bit i is the outcome of a comparison in lane i."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.zext(builder.bitcast(args[0], ir.IntType(flags.width)), ir.IntType(64))

    return types.int64(flags), emit


@intrinsic
def lane_sum(_: Any, lanes: Any) -> Typed:
    """Add up a power of two of lanes, half onto half."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        vector, width = args[0], lanes.width
        while width := width // 2:
            picks = ir.VectorType(ir.IntType(32), width)
            low = builder.shuffle_vector(vector, vector, picks(list(range(width))))
            high = builder.shuffle_vector(vector, vector, picks(list(range(width, 2 * width))))
            vector = builder.fadd(low, high)
        return builder.extract_element(vector, ir.IntType(32)(0))

    return lanes.dtype(lanes), emit


@intrinsic
def lowest_bit(_: Any, bits: Any) -> Typed:
    """Return the position of the lowest set bit."""
    return bits(bits), lambda _c, builder, _s, args: builder.cttz(args[0], ir.IntType(1)(0))


@intrinsic
def count_bits(_: Any, bits: Any) -> Typed:
    """Return the number of set bits."""
    return bits(bits), lambda _c, builder, _s, args: builder.ctpop(args[0])


def _lanewise(function: Any, emit: Callable[..., Any], dtype: Any = None) -> None:
    """Define a function of two equally typed lanes by the instructions that `emit` builds."""

    @intrinsic
    def apply(_: Any, left: Any, right: Any) -> Typed:
        result = Lanes(dtype or left.dtype, left.width)
        return result(left, right), lambda _c, builder, _s, args: emit(builder, *args)

    @overload(function)
    def choose(left, right):  # type: ignore[no-untyped-def]  # numba compares the signatures
        if isinstance(left, Lanes) and left == right:
            return lambda left, right: apply(left, right)
        return None


_lanewise(operator.add, ir.IRBuilder.fadd)
_lanewise(operator.sub, ir.IRBuilder.fsub)
_lanewise(operator.mul, ir.IRBuilder.fmul)
_lanewise(operator.lt, lambda builder, a, b: builder.fcmp_ordered("<", a, b), types.boolean)
_lanewise(operator.le, lambda builder, a, b: builder.fcmp_ordered("<=", a, b), types.boolean)
_lanewise(min, lambda builder, a, b: builder.select(builder.fcmp_ordered("<", a, b), a, b))
_lanewise(max, lambda builder, a, b: builder.select(builder.fcmp_ordered(">", a, b), a, b))
