"""Each compiled operation equals its NumPy body."""

import operator

import numpy as np
import pytest
from numba import TypingError, njit

from fsl_duck.simd import bits, lanes, powers
from fsl_duck.simd.compiling import either, inlined, pointer, span
from fsl_duck.simd.lanes import WIDTH, load, spread, store
from fsl_duck.simd.layout import aligned, padded, transpose_tile

SIZE = 512
COMPARISONS = [operator.eq, operator.ne, operator.lt, operator.le, operator.gt, operator.ge]
FOR_ANY_NUMBER = [operator.add, operator.sub, operator.mul, lanes.greater, lanes.lesser]


def operands(dtype):
    """Return two arrays that often tie. Floats round when added, and some are not finite."""
    rng = np.random.default_rng(0)
    values = rng.integers(-99, 99, 12)
    if np.dtype(dtype).kind == "f":
        values = np.append(rng.normal(size=20), [0.0, np.inf, np.nan])
    return rng.choice(values.astype(dtype), (2, SIZE))


def compiled_and_defined(function, *arrays):
    """Run a function both ways, and return what each left in a copy of the last array."""
    outputs = arrays[-1].copy(), arrays[-1].copy()
    with np.errstate(all="ignore"):
        for version, output in zip((njit(function), function), outputs, strict=True):
            version(*arrays[:-1], output)
    return outputs


def lanewise(operation, a, b, width=WIDTH):
    def apply(a, b, output):
        for at in span(0, SIZE // width):
            first = at * width
            store(output, first, operation(load(a, first, width), load(b, first, width)))

    with np.errstate(all="ignore"):
        dtype = operation(a[:width], b[:width]).dtype
    return compiled_and_defined(apply, a, b, np.zeros(SIZE, dtype))


def assert_same(outputs):
    assert outputs[1].any()
    np.testing.assert_array_equal(*outputs, strict=True)


@pytest.mark.parametrize(
    ("operation", "dtype", "width"),
    [
        *((each, "f8", 8) for each in [*COMPARISONS, *FOR_ANY_NUMBER, operator.truediv]),
        *((each, "i4", 8) for each in [*COMPARISONS, *FOR_ANY_NUMBER]),
        *((each, "i4", 4) for each in [operator.and_, operator.or_, operator.xor]),
        (operator.lt, "u2", 8),
        (lanes.greater, "u2", 8),
        (lanes.lesser, "f4", 16),
    ],
)
def test_operations_on_two_vectors(operation, dtype, width):
    assert_same(lanewise(operation, *operands(dtype), width))


EXPRESSIONS = {
    "scalars on either side": ("f8", lambda a, b: 1.5 - a / 3),
    "scalars take the lanes' type": ("f4", lambda a, b: a * 0.1 + 1),
    "where": ("f8", lambda a, b: lanes.where((a < b) | (b < 0), a, lanes.where(a > 0, b, 7))),
    "with_lane and last": ("i4", lambda a, b: lanes.with_lane(a, 2, lanes.last(b))),
    "running_sum": ("i4", lambda a, b: lanes.running_sum(a)),
    "floats of signed": ("i4", lambda a, b: lanes.floats(a)),
    "floats of unsigned": ("u2", lambda a, b: lanes.floats(a)),
    "floats of singles": ("f4", lambda a, b: lanes.floats(a)),
    "singles": ("f8", lambda a, b: lanes.singles(a)),
    "as_bits": ("f8", lambda a, b: spread(bits.as_bits(a <= b))),
    "either": ("i8", lambda a, b: spread(either(lanes.last(a) > 0, lanes.last(b), 5))),
    "multiply_add": ("i4", lambda a, b: lanes.multiply_add(3.0, lanes.floats(a), lanes.floats(b))),
    "fused_multiply_add": ("f8", lambda a, b: lanes.fused_multiply_add(a, b, a * b * -1.0)),
    "fused_multiply_add of numbers": (
        "f8",
        lambda a, b: spread(lanes.fused_multiply_add(lanes.last(a), 0.1, lanes.last(b))),
    ),
    "low_bits_to_power": (
        "i4",
        lambda a, b: powers.low_bits_to_power(lanes.floats(a) + (powers.ROUNDER + 1023)),
    ),
}


@pytest.mark.parametrize("name", EXPRESSIONS)
def test_expressions(name):
    dtype, expression = EXPRESSIONS[name]
    assert_same(lanewise(inlined(expression), *operands(dtype)))


@pytest.mark.parametrize("reduce", [lanes.largest, lanes.smallest, lanes.lane_sum])
@pytest.mark.parametrize(("dtype", "width"), [("f8", 4), ("f4", 16), ("i4", 8)])
def test_reductions(reduce, dtype, width):
    def apply(values, output):
        for at in range(output.size):
            output[at] = reduce(load(values, at, width))

    assert_same(compiled_and_defined(apply, operands(dtype)[0], np.zeros(SIZE - width, dtype)))


def test_store_rounds_to_the_arrays_precision_through_a_pointer():
    def apply(values, output):
        store(pointer(output, 3), 2, load(pointer(values, 1), 4))

    assert_same(compiled_and_defined(apply, operands("f8"), np.zeros(20, "f4")))


def test_lanes_of_different_types_do_not_mix():
    with pytest.raises(TypingError):
        njit(lambda x: lanes.last(load(x, 0, 4) + load(x, 0, 8)))(np.zeros(8))


def test_bits():
    def apply(words, output):
        for at, word in enumerate(words):
            output[at, 0], output[at, 1] = bits.count_bits(word), bits.lowest_bit(word)
            output[at, 2] = bits.without_lowest_bit(word)

    words = np.append(operands("i8")[0] << 40, [0, 1, -1, -(2**63)])
    assert_same(compiled_and_defined(apply, words, np.zeros((words.size, 3), int)))


@pytest.mark.parametrize(
    ("word", "expected"), [(0, []), (0b101001, [10, 13, 15]), (1 - 2**63, [10, 73])]
)
def test_append_positions(word, expected):
    found = np.full(5, 7, np.uint32)
    count = njit(lambda found: bits.append_positions(found, 1, word, 10))(found)
    assert found[:count].tolist() == [7, *expected]


def test_look_up():
    table = np.arange(16.0) ** 2
    operation = inlined(lambda a, b: powers.look_up(table, lanes.floats(a) + powers.ROUNDER, 16))
    assert_same(lanewise(operation, *operands("i4")))


def test_power_of_two_differs_only_by_rounding():
    power, exponents = powers.power_of_two(9), np.random.default_rng(0).uniform(-1100, 9, SIZE)
    outputs = lanewise(inlined(lambda a, b: power(a)), exponents, exponents)
    np.testing.assert_allclose(*outputs, rtol=1e-15)


def test_transpose_tile():
    cells = np.arange(400, dtype=np.float32)
    assert_same(compiled_and_defined(lambda cells: transpose_tile(cells, 9, 181, 20), cells))


def test_arrays_are_aligned_and_padded():
    assert all(aligned((3, size), np.float32).ctypes.data % 64 == 0 for size in range(1, 9))
    assert [padded(0), padded(8), padded(9), padded(33, 32)] == [0, 8, 16, 64]
