"""How the tree kernels are compiled.

A tree has thousands of nodes, most with a few rows, so its time goes to mispredicted branches and
spilled registers. The helpers here avoid both. Each is written in Python, which says what it means
and runs when numba is switched off, and is then given LLVM code.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import njit, types
from numba.core import cgutils
from numba.core.imputils import RefType, iternext_impl
from numba.extending import lower_builtin, models, register_model, type_callable

Pointer = np.ndarray
# Unsigned numbers are converted as they are read: mixed with signed ones, they would become floats.
signed: Callable[[Any], int] = np.int64  # type: ignore[assignment]

# Kernels allocate nothing, so they skip reference counts, which would cost more than a small node.
_OPTIONS: dict[str, Any] = {"error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}
kernel = njit(cache=True, nogil=True, **_OPTIONS)
_INNER: dict[str, Any] = {"forceinline": True, "no_cpython_wrapper": True}
inlined = njit(**_INNER, **_OPTIONS)


def pointer(array: np.ndarray, offset: int) -> Pointer:
    """Return a contiguous array from `offset` on, as one machine word with no shape or bounds."""
    return array.reshape(-1)[offset:]


def keep_apart() -> None:
    """Leave the calling function out of line, so that its loop has the registers to itself."""


def span(start: int, stop: int) -> range:
    """Return the range of a short loop over indices that are not negative.

    They skip the check for wrapping around, and the loop is never unrolled, which would add
    branches that the processor mispredicts.
    """
    return range(start, stop)


def either(condition: Any, value: Any, other: Any) -> Any:
    """Choose between two numbers without a branch, where the processor could not predict one."""
    return value if condition else other


def compiles(function: Callable, result: Callable, arity: int) -> Callable:
    """Register LLVM code for a function, whose `result` type follows from its arguments'."""
    typers: dict[int, Callable] = {
        0: lambda: result(),
        1: lambda a: result(a),
        2: lambda a, b: result(a, b),
        3: lambda a, b, c: result(a, b, c),
    }
    type_callable(function)(lambda context: typers[arity])
    return lower_builtin(function, *[types.Any] * arity)


@compiles(pointer, lambda array, offset: types.CPointer(array.dtype), 2)
def _pointer(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    start, kind = args[0], signature.args[0]
    if isinstance(kind, types.Array):
        start = context.make_array(kind)(context, builder, start).data
    return builder.gep(start, [context.cast(builder, args[1], signature.args[1], types.intp)])


@compiles(keep_apart, lambda: types.none, 0)
def _keep_apart(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    builder.function.attributes.discard("alwaysinline")
    builder.function.attributes.add("noinline")
    return context.get_dummy_value()


@compiles(either, lambda condition, value, other: types.unliteral(value), 3)
def _either(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    kinds = (types.boolean, signature.return_type, signature.return_type)
    cast = (context.cast(builder, *each) for each in zip(args, signature.args, kinds, strict=True))
    choice = builder.select(*cast)
    choice.set_metadata("unpredictable", builder.module.add_metadata([]))
    return choice


class _Span(types.SimpleIteratorType):
    def __init__(self) -> None:
        super().__init__("Span", types.intp)


@register_model(_Span)
class _SpanModel(models.StructModel):
    def __init__(self, manager: Any, kind: _Span) -> None:
        members = [("position", types.EphemeralPointer(types.intp)), ("stop", types.intp)]
        super().__init__(manager, kind, members)


@compiles(span, lambda start, stop: _Span(), 2)
def _span(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    bounds = zip(args, signature.args, strict=True)
    start, stop = (context.cast(builder, *bound, types.intp) for bound in bounds)
    position = cgutils.alloca_once_value(builder, start)
    return cgutils.make_anonymous_struct(builder, [position, stop])


@lower_builtin("iternext", _Span)
@iternext_impl(RefType.UNTRACKED)
def _next_in_span(context: Any, builder: Any, signature: Any, args: Any, result: Any) -> None:
    position, stop = cgutils.unpack_tuple(builder, args[0], 2)
    index = builder.load(position)
    builder.assume(builder.icmp_signed(">=", index, index.type(0)))
    result.set_valid(builder.icmp_signed("<", index, stop))
    result.yield_(index)
    # Passing the index through an empty assembly statement hides the trip count from LLVM.
    step = builder.add(index, index.type(1))
    hidden = builder.asm(ir.FunctionType(index.type, [index.type]), "", "=r,0", [step], False)
    hidden.attributes.add("readnone")
    builder.store(hidden, position)
