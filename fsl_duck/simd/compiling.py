"""How kernels are compiled: their decorators, and hints that shape the machine code.

Code that allocates nothing skips reference counts, which would cost more than a short loop does.
Everywhere, division by zero gives what it does in NumPy, and raises nothing.
"""

from collections.abc import Callable
from typing import Any, cast

import numpy as np
from llvmlite import ir
from numba import njit, types
from numba.core import cgutils
from numba.core.imputils import RefType, iternext_impl
from numba.extending import lower_builtin, models, register_jitable, register_model

from fsl_duck.compiling import Function, compiled
from fsl_duck.simd.lowering import Call, emits

Pointer = np.ndarray
# Unsigned numbers are converted as they are read: mixed with signed ones, they would become floats.
signed: Callable[[Any], int] = np.int64  # type: ignore[assignment]

_OPTIONS: dict[str, Any] = {"error_model": "numpy", "no_cfunc_wrapper": True}


def kernel(function: Function) -> Function:
    """Compile and cache a function for Python to call. It cannot allocate."""
    return compiled(function, _nrt=False, **_OPTIONS)


def allocating_kernel(function: Function) -> Function:
    """Compile and cache a function for Python to call, which may create arrays."""
    return compiled(function, **_OPTIONS)


def inlined(function: Function) -> Function:
    """Compile a helper into its callers. It cannot allocate."""
    return register_jitable(_nrt=False, forceinline=True, **_OPTIONS)(function)


def maybe_inlined(function: Function) -> Function:
    """Compile a helper like `inlined`, but leave it to the compiler whether to copy it."""
    return register_jitable(_nrt=False, forceinline=False, **_OPTIONS)(function)


def allocating(function: Function) -> Function:
    """Compile a helper of an `allocating_kernel` that creates arrays itself."""
    return register_jitable(**_OPTIONS)(function)


def inlined_early(function: Function) -> Function:
    """Merge a helper into its caller before compiling.

    numba optimizes all the code below a function again for that function, so a short helper above
    much code would otherwise cost seconds.
    """
    return cast(Function, njit(inline="always")(function))


outlined, pasted = maybe_inlined, inlined_early


def keep_apart() -> None:
    """Leave the calling function out of line, so that its loop has the registers to itself."""


@emits(keep_apart, lambda: types.none)
def _keep_apart(call: Call) -> None:
    call.builder.function.attributes.discard("alwaysinline")
    call.builder.function.attributes.add("noinline")


def keep_small() -> None:
    """Keep the calling function apart and never unroll it, to save compile time."""


@emits(keep_small, lambda: types.none)
def _keep_small(call: Call) -> None:
    _keep_apart(call)
    call.builder.function.attributes.add("optsize")


def pointer(array: np.ndarray, offset: int) -> Pointer:
    """Return a contiguous array from `offset` on, as one machine word with no shape or bounds."""
    return array.reshape(-1)[offset:]


@emits(pointer, lambda array, offset: types.CPointer(array.dtype))
def _pointer(call: Call) -> Any:
    return call.cell(0, call.scalar(1))


def either(condition: Any, value: Any, other: Any) -> Any:
    """Choose between two numbers without a branch, where the processor could not predict one."""
    return value if condition else other


@emits(either, lambda condition, value, other: types.unliteral(value))
def _either(call: Call) -> Any:
    condition = call.scalar(0, types.boolean)
    choice = call.builder.select(condition, *(call.scalar(at, call.result) for at in (1, 2)))
    choice.set_metadata("unpredictable", call.builder.module.add_metadata([]))
    return choice


def span(start: int, stop: int) -> range:
    """Return the range of a short loop over indices that are not negative.

    They skip the check for wrapping around, and the loop is never unrolled, which would add
    branches that the processor mispredicts.
    """
    return range(start, stop)


class _Span(types.SimpleIteratorType):
    def __init__(self) -> None:
        super().__init__("Span", types.intp)


@register_model(_Span)
class _SpanModel(models.StructModel):
    def __init__(self, manager: Any, kind: _Span) -> None:
        members = [("position", types.EphemeralPointer(types.intp)), ("stop", types.intp)]
        super().__init__(manager, kind, members)


@emits(span, lambda start, stop: _Span())
def _span(call: Call) -> Any:
    position = cgutils.alloca_once_value(call.builder, call.scalar(0))
    return cgutils.make_anonymous_struct(call.builder, [position, call.scalar(1)])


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
