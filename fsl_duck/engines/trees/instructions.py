"""What the lockstep walk needs beyond `simd`: shifts, changes of integer size, and prefetching."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils

from fsl_duck.simd.compiling import Pointer
from fsl_duck.simd.lanes import Lanes
from fsl_duck.simd.lowering import Call, emits


def shifted_up(lanes: Lanes, bits: int) -> Lanes:
    return lanes << bits


@emits(shifted_up, lambda lanes, bits: lanes)
def _shifted_up(call: Call) -> Any:
    return call.builder.shl(call.args[0], call.lanes(1, call.result))


def shifted_down(lanes: Lanes, bits: int) -> Lanes:
    """Shift unsigned integers."""
    return lanes >> bits


@emits(shifted_down, lambda lanes, bits: lanes)
def _shifted_down(call: Call) -> Any:
    return call.builder.lshr(call.args[0], call.lanes(1, call.result))


def narrowed(lanes: Lanes, kind: type) -> Lanes:
    """Convert integers to a smaller kind, dropping their high bits."""
    return lanes.astype(kind)


@emits(narrowed, lambda lanes, kind: lanes.of(kind.instance_type))
def _narrowed(call: Call) -> Any:
    return call.builder.trunc(call.args[0], call.context.get_value_type(call.result))


def prefetch(start: Pointer) -> None:
    """Ask for the cache line at a pointer. This changes nothing, and any address is allowed."""


@emits(prefetch, lambda start: types.none)
def _prefetch(call: Call) -> None:
    kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, *[cgutils.int32_t] * 3])
    function = cgutils.get_or_insert_function(call.builder.module, kind, "llvm.prefetch.p0")
    for_reading, into_every_level, as_data = map(cgutils.int32_t, (0, 3, 1))
    address = call.builder.bitcast(call.args[0], cgutils.voidptr_t)
    call.builder.call(function, [address, for_reading, into_every_level, as_data])
