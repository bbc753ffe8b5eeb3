"""Each subset's support vector machine: a fit for each pair of classes, then their vote."""

import math
from typing import NamedTuple

import numpy as np

from fsl_duck.engines.blocks import Blocks, choose
from fsl_duck.engines.svc.kernel import (
    Cache,
    Columns,
    Kernel,
    Points,
    Room,
    cache_everything,
    end_pair,
    forget,
    lay_out,
    relative_error,
    write_by_row,
)
from fsl_duck.engines.svc.solver import Dual, pair_of, row_at, solve
from fsl_duck.engines.svc.voting import Machine, predict
from fsl_duck.simd import compiling
from fsl_duck.simd.compiling import inlined, inlined_early, keep_small, pointer, span

_LARGEST_MATRIX = 4096
# Beyond this error so many kernel values need recomputing that libsvm is faster.
_LARGEST_ERROR = 5e-9


class Build(NamedTuple):
    """Where libsvm fuses a multiplication with an addition.

    If `fused`, its solver does wherever it can. A decision value adds a class's support vectors
    unfused in groups of `group`, and fuses those left over.
    """

    fused: bool
    group: int


class Workspace(NamedTuple):
    """What all the subsets of a fold share.

    The orders list the rows as `Kernel` and `Points` want them. The lanes have room for any
    subset's `Points.heights` and then its `scaled`, and `chosen` for its blocks. Here, the pointers
    of `cache`, `room` and `dual` are still arrays.
    """

    starts: np.ndarray
    sizes: np.ndarray
    costs: np.ndarray
    tolerance: float
    build: Build
    chosen: np.ndarray
    cache: Cache
    room: Room
    by_row: np.ndarray
    train_order: np.ndarray
    test_order: np.ndarray
    train_lanes: np.ndarray
    test_lanes: np.ndarray
    dual: Dual
    machine: Machine


class Fits(NamedTuple):
    """What each subset's machine says of the test rows, where it is `done`.

    `winners` are places among the training classes. `values`, by (subset, output, row), are those
    of `decision_function` to within the subset's `errors`.
    """

    done: np.ndarray
    winners: np.ndarray
    values: np.ndarray
    errors: np.ndarray


@compiling.kernel
def fit_each(
    work: Workspace,
    blocks: Blocks,
    masks: np.ndarray,
    gammas: np.ndarray,
    gamma_errors: np.ndarray,
    exactly: bool,
    fits: Fits,
) -> None:
    """Fill `fits`. With `exactly`, every decision value is computed as libsvm does."""
    train = _points(blocks.train, work.train_order, work.train_lanes)
    test = _points(blocks.test, work.test_order, work.test_lanes)
    cache, room, dual = _with_pointers(work.cache, work.room, work.dual)
    for subset, mask in enumerate(masks):
        columns, gamma = _columns_of(blocks, mask, work.chosen), gammas[subset]
        match, is_rough = 2 * gamma / math.log(2), gamma_errors[subset] > 0
        reach = max(lay_out(train, columns, match), lay_out(test, columns, match))
        error = relative_error(reach, columns.chosen.size, gamma_errors[subset])
        # Within this range of gamma no square that matters overflows or underflows.
        if not (1e-200 < gamma < 1e200 and error <= _LARGEST_ERROR):
            continue
        kernel = Kernel(
            train,
            pointer(work.by_row, 0),
            work.sizes.size,
            pointer(work.starts, 0),
            pointer(work.sizes, 0),
            columns,
            gamma,
            is_rough,
            match,
            error,
            cache,
            room,
        )
        write_by_row(kernel)
        forget(kernel)
        room.needs_gamma[0] = False
        if _is_worth_caching_everything(cache, work.sizes, work.machine.weights):
            cache_everything(kernel)
        _fit(kernel, work, dual)
        winners, values = fits.winners[subset], fits.values[subset]
        fits.errors[subset] = predict(
            kernel, work.machine, test, work.build.group, exactly, winners, values
        )
        fits.done[subset] = not room.needs_gamma[0]


@inlined
def _points(values: np.ndarray, order: np.ndarray, lanes: np.ndarray) -> Points:
    scaled, heights = pointer(lanes, order.size), pointer(lanes, 0)
    return Points(values, order.size, pointer(order, 0), scaled, heights)


@inlined
def _with_pointers(cache: Cache, room: Room, dual: Dual) -> tuple[Cache, Room, Dual]:
    pool, found, free = pointer(cache.pool, 0), pointer(cache.found, 0), pointer(cache.free, 0)
    line, factors, offsets = (
        pointer(room.line, 0),
        pointer(room.factors, 0),
        pointer(room.offsets, 0),
    )
    return (
        Cache(pool, cache.size, cache.reserved, found, free),
        Room(line, factors, offsets, room.cells, pointer(room.needs_gamma, 0)),
        Dual(
            pointer(dual.place, 0),
            pointer(dual.weight, 0),
            pointer(dual.residual, 0),
            pointer(dual.no_rise, 0),
            pointer(dual.no_fall, 0),
            pointer(dual.capped, 0),
            pointer(dual.pending, 0),
        ),
    )


@inlined
def _columns_of(blocks: Blocks, mask: int, room: np.ndarray) -> Columns:
    n_blocks, n_columns = choose(blocks, mask, room)
    n_plain = 0
    for place in span(0, n_blocks):
        n_plain += blocks.widths[room[place]] == 1
    return Columns(blocks.widths, room[:n_blocks], n_plain, n_columns)


@inlined_early
def _fit(kernel: Kernel, work: Workspace, dual: Dual) -> None:
    machine = work.machine
    for positive in range(kernel.n_classes):
        for negative in range(positive + 1, kernel.n_classes):
            pair = pair_of(kernel, work.costs, positive, negative, work.build.fused)
            intercept, size = solve(kernel, pair, dual, work.tolerance)
            end_pair(kernel.cache)
            mass = abs(intercept)
            for position in span(0, size):
                place = dual.place[position]
                rival = negative if place < pair.split else positive
                machine.weights[row_at(kernel, pair, place), rival] = dual.weight[position]
                mass += abs(dual.weight[position])
            machine.intercepts[machine.pairs[positive, negative]] = intercept
            machine.masses[machine.pairs[positive, negative]] = mass


@inlined
def _is_worth_caching_everything(cache: Cache, sizes: np.ndarray, weights: np.ndarray) -> bool:
    """Guess from the previous subset whether the fits will read much of the kernel matrix."""
    keep_small()
    n_rows, n_classes = weights.shape
    if n_rows > min(_LARGEST_MATRIX, math.sqrt(cache.size - 2 * cache.reserved)):
        return False
    n_weights = n_places = 0
    for rival in range(n_classes):
        n_places += sizes[rival] * (n_classes - 1)
        for row in span(0, n_rows):
            n_weights += weights[row, rival] != 0
    return n_weights == 0 or n_weights > 0.35 * n_places
