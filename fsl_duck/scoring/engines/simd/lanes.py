"""Short vectors of numbers that the tree kernels keep in SIMD registers.

Most tree nodes hold a handful of rows, too few for the compiler's loop vectorizer. Each function
here is written in numpy, which says what it means and runs when numba is switched off, and is
then given portable LLVM vector code. Arithmetic and comparisons work lane by lane, and a scalar
operand takes the lanes' type. Nothing is fused or reordered, so floats round as scalars do.
"""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import lower_builtin, models, register_model, type_callable

from fsl_duck.scoring.engines.simd.compiling import Pointer, compiles

WIDTH = 8


class Lanes(types.Type):
    def __init__(self, dtype: types.Type) -> None:
        self.dtype = dtype
        super().__init__(f"Lanes({dtype})")


@register_model(Lanes)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, lanes: Lanes) -> None:
        element = manager.lookup(lanes.dtype).get_value_type()
        super().__init__(manager, lanes, ir.VectorType(element, WIDTH))


def load(array: Pointer, start: int) -> Any:
    """Return the lanes that begin at `start`."""
    return array[start : start + WIDTH].copy()


def store(array: Pointer, start: int, lanes: Any) -> None:
    array[start : start + WIDTH] = lanes


def spread(value: Any) -> Any:
    return np.full(WIDTH, value)


def with_lane(lanes: Any, index: int, value: Any) -> Any:
    return np.where(np.arange(WIDTH) == index, value, lanes).astype(lanes.dtype)


def floats(lanes: Any) -> Any:
    return lanes.astype(np.float64)


def where(condition: Any, lanes: Any, other: Any) -> Any:
    return np.where(condition, lanes, other).astype(lanes.dtype)


def running_sum(lanes: Any) -> Any:
    return lanes.cumsum(dtype=lanes.dtype)


def last(lanes: Any) -> Any:
    return lanes[-1]


def largest(lanes: Any) -> Any:
    return lanes.max()


def greater(lanes: Any, other: Any) -> Any:
    return np.maximum(lanes, other)


def lesser(lanes: Any, other: Any) -> Any:
    return np.minimum(lanes, other)


def _shuffle(builder: Any, first: Any, second: Any, picks: Any) -> Any:
    indices = ir.Constant(ir.VectorType(ir.IntType(32), WIDTH), list(picks))
    return builder.shuffle_vector(first, second, indices)


def _as_lanes(context: Any, builder: Any, value: Any, kind: Any, lanes: Lanes) -> Any:
    if isinstance(kind, Lanes):
        return value
    blank = ir.Constant(context.get_value_type(lanes), ir.Undefined)
    scalar = context.cast(builder, value, kind, lanes.dtype)
    first = builder.insert_element(blank, scalar, cgutils.int32_t(0))
    return _shuffle(builder, first, blank, [0] * WIDTH)


def _address(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    start = context.cast(builder, args[1], signature.args[1], types.intp)
    vector = ir.VectorType(context.get_data_type(signature.args[0].dtype), WIDTH)
    return builder.bitcast(builder.gep(args[0], [start]), vector.as_pointer())


def _compare(builder: Any, symbol: str, dtype: Any, left: Any, right: Any) -> Any:
    if isinstance(dtype, types.Float):
        return builder.fcmp_ordered(symbol, left, right)
    if dtype in types.signed_domain:
        return builder.icmp_signed(symbol, left, right)
    return builder.icmp_unsigned(symbol, left, right)


def _extreme(symbol: str) -> Callable:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.select(_compare(builder, symbol, signature.return_type.dtype, *args), *args)

    return emit


compiles(greater, lambda lanes, other: lanes, 2)(_extreme(">"))
compiles(lesser, lambda lanes, other: lanes, 2)(_extreme("<"))


@compiles(load, lambda array, start: Lanes(array.dtype), 2)
def _load(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    return builder.load(_address(context, builder, signature, args), align=1)


@compiles(store, lambda array, start, lanes: types.none, 3)
def _store(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    address, lanes = _address(context, builder, signature, args), args[2]
    if signature.args[2].dtype == types.boolean:
        lanes = builder.zext(lanes, ir.VectorType(ir.IntType(8), WIDTH))
    builder.store(lanes, address, align=1)
    return context.get_dummy_value()


@compiles(spread, Lanes, 1)
def _spread(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    return _as_lanes(context, builder, args[0], signature.args[0], signature.return_type)


@compiles(with_lane, lambda lanes, index, value: lanes, 3)
def _with_lane(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    value = context.cast(builder, args[2], signature.args[2], signature.return_type.dtype)
    return builder.insert_element(args[0], value, args[1])


@compiles(floats, lambda lanes: Lanes(types.float64), 1)
def _floats(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    return builder.sitofp(args[0], context.get_value_type(signature.return_type))


@compiles(where, lambda condition, lanes, other: lanes, 3)
def _where(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    other = _as_lanes(context, builder, args[2], signature.args[2], signature.return_type)
    return builder.select(args[0], args[1], other)


@compiles(running_sum, lambda lanes: lanes, 1)
def _running_sum(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    lanes, zero = args[0], ir.Constant(args[0].type, None)
    # Sum within each half first: shuffles that cross the middle of a register are slower.
    for picks in ([8, 0, 1, 2, 8, 4, 5, 6], [8, 8, 0, 1, 8, 8, 4, 5], [8, 8, 8, 8, 3, 3, 3, 3]):
        lanes = builder.add(lanes, _shuffle(builder, lanes, zero, picks))
    return lanes


@compiles(last, lambda lanes: lanes.dtype, 1)
def _last(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    return builder.extract_element(args[0], cgutils.int32_t(WIDTH - 1))


@compiles(largest, lambda lanes: lanes.dtype, 1)
def _largest(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    lanes = args[0]
    for step in (4, 2, 1):
        other = _shuffle(builder, lanes, lanes, (lane ^ step for lane in range(WIDTH)))
        wins = _compare(builder, ">", signature.return_type, lanes, other)
        lanes = builder.select(wins, lanes, other)
    return builder.extract_element(lanes, cgutils.int32_t(0))


def _define_operator(function: Callable, instruction: str) -> None:
    """Give lanes an operator: a comparison's symbol, or the name of an integer instruction."""
    compares = not instruction[0].isalpha()

    def result(left: Any, right: Any) -> Lanes | None:
        if not isinstance(left, Lanes) or (isinstance(right, Lanes) and right != left):
            return None
        return Lanes(types.boolean) if compares else left

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        lanes = signature.args[0]
        right = _as_lanes(context, builder, args[1], signature.args[1], lanes)
        if compares:
            return _compare(builder, instruction, lanes.dtype, args[0], right)
        prefix = "f" if isinstance(lanes.dtype, types.Float) else ""
        return getattr(builder, prefix + instruction)(args[0], right)

    type_callable(function)(lambda context: result)
    lower_builtin(function, Lanes, types.Any)(emit)


for _function, _instruction in {
    operator.add: "add",
    operator.sub: "sub",
    operator.mul: "mul",
    operator.truediv: "div",
    operator.and_: "and_",
    operator.or_: "or_",
    operator.xor: "xor",
    operator.eq: "==",
    operator.lt: "<",
    operator.gt: ">",
    operator.ge: ">=",
}.items():
    _define_operator(_function, _instruction)
