"""How a Python function is given LLVM code of its own, and the numba type of a vector."""

from collections.abc import Callable, Iterable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import lower_builtin, models, register_model, type_callable


class LanesType(types.Type):
    """`width` numbers of one `dtype`, which LLVM keeps in as many registers as they need."""

    def __init__(self, dtype: types.Type, width: int) -> None:
        self.dtype, self.width = dtype, width
        super().__init__(f"Lanes({dtype}, {width})")

    def of(self, dtype: types.Type) -> "LanesType":
        return LanesType(dtype, self.width)


@register_model(LanesType)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: LanesType) -> None:
        element = manager.lookup(kind.dtype).get_value_type()
        super().__init__(manager, kind, ir.VectorType(element, kind.width))


def common_lanes(*kinds: types.Type) -> LanesType | None:
    """Return the type of the lanes among some operands, unless there are none or they differ."""
    found = {kind for kind in kinds if isinstance(kind, LanesType)}
    return found.pop() if len(found) == 1 else None


class Call:
    """A call that is being compiled: its LLVM `args`, their numba `kinds`, and the `result` type.

    The methods take the position of an argument, and return it as an LLVM value.
    """

    def __init__(self, context: Any, builder: Any, signature: Any, args: Any) -> None:
        self.context, self.builder, self.args = context, builder, args
        self.kinds, self.result = signature.args, signature.return_type

    def scalar(self, position: int, kind: types.Type = types.intp) -> Any:
        return self.context.cast(self.builder, self.args[position], self.kinds[position], kind)

    def lanes(self, position: int, kind: LanesType) -> Any:
        """Return lanes as they are, and a scalar in every lane of `kind`."""
        if isinstance(self.kinds[position], LanesType):
            return self.args[position]
        blank = self.context.get_value_type(kind)(ir.Undefined)
        scalar = self.scalar(position, kind.dtype)
        first = self.builder.insert_element(blank, scalar, cgutils.int32_t(0))
        return shuffle(self.builder, first, blank, [0] * kind.width)

    def cell(self, position: int, index: Any) -> Any:
        """Return the address at a flat index of a contiguous array or a pointer."""
        start, kind = self.args[position], self.kinds[position]
        if isinstance(kind, types.Array):
            start = self.context.make_array(kind)(self.context, self.builder, start).data
        return self.builder.gep(start, [index])

    def cells(self, position: int, index: Any, width: int) -> Any:
        """Return `cell` as the address of a vector."""
        vector = ir.VectorType(self.context.get_data_type(self.kinds[position].dtype), width)
        return self.builder.bitcast(self.cell(position, index), vector.as_pointer())


Emit = Callable[[Call], Any]


def emits(
    function: Callable, result: Callable, overloads: Iterable[tuple] = ((types.VarArg(types.Any),),)
) -> Callable[[Emit], Emit]:
    """Make the decorated function the source of `function`'s LLVM code.

    `result` turns the arguments' numba types into the result's, or into None to refuse them. A
    function that numba already knows must name the argument types that it takes over.
    """

    def register(emit: Emit) -> Emit:
        def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            value = emit(Call(context, builder, signature, args))
            return context.get_dummy_value() if value is None else value

        type_callable(function)(lambda _: result)
        for kinds in overloads:
            lower_builtin(function, *kinds)(lower)
        return emit

    return register


def shuffle(builder: Any, first: Any, second: Any, picks: list[int]) -> Any:
    """Pick lanes from two vectors laid end to end."""
    return builder.shuffle_vector(first, second, ir.VectorType(cgutils.int32_t, len(picks))(picks))


def fuse(builder: Any, *operands: Any, always: bool = False) -> Any:
    """Multiply two doubles, or vectors of them, and add a third.

    The result is rounded once if the processor has an instruction for that, or else if `always`.
    """
    doubles = operands[0].type
    width = f"v{doubles.count}" if isinstance(doubles, ir.VectorType) else ""
    name = f"llvm.{'fma' if always else 'fmuladd'}.{width}f64"
    kind = ir.FunctionType(doubles, [doubles] * 3)
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), operands)
