"""The local optima network (LON), its compressed monotonic form, and funnels.

A rugged landscape has a hundred million edges, so they are held once, in 12 bytes each, and
visited in compiled loops or a block at a time.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numba import njit

from fsl_duck.compiling import compiled

# 3 GB of edges. Independent random scores for 24 features stay below it.
MAX_EDGES = 250_000_000
_BLOCK = 1 << 22


class TooManyEdgesError(Exception):
    """The LON has more than MAX_EDGES edges."""


class Edges(NamedTuple):
    """Weighted edges between places in the list of optima.

    Those that leave the optimum i are `starts[i]` up to `starts[i + 1]`.
    """

    starts: np.ndarray
    target: np.ndarray
    weight: np.ndarray

    def blocks(self) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray]]:
        """Yield the source, target and weight of a few million edges at a time."""
        for first in range(0, self.target.size, _BLOCK):
            last = first + _BLOCK
            counts = np.diff(self.starts.clip(first, last))
            source = np.repeat(np.arange(counts.size, dtype=np.int32), counts)
            yield source, self.target[first:last], self.weight[first:last]


def escape_edges(members: np.ndarray, basin: np.ndarray, n_optima: int) -> Edges:
    """Flip every two bits of each subset in a local optimum, and see where the climbs end."""
    members = members[np.argsort(basin[members], kind="stable")]
    plateaus = np.searchsorted(basin[members], np.arange(n_optima + 1))
    bits = 1 << np.arange(basin.size.bit_length() - 1)
    flips = (bits[:, None] | bits)[np.triu_indices(bits.size, 1)]
    most = int(np.minimum(np.diff(plateaus) * flips.size, n_optima).sum())
    room = min(most, MAX_EDGES)
    edges = Edges(np.zeros(n_optima + 1, np.int64), np.empty(room, np.int32), np.empty(room))
    if not _count_escapes(members, plateaus, flips, basin, *edges):
        raise TooManyEdgesError
    return Edges(edges.starts, edges.target[: edges.starts[-1]], edges.weight[: edges.starts[-1]])


@compiled
def _count_escapes(
    members: np.ndarray,
    plateaus: np.ndarray,
    flips: np.ndarray,
    basin: np.ndarray,
    starts: np.ndarray,
    target: np.ndarray,
    weight: np.ndarray,
) -> bool:
    """Fill in the edges. Return whether there was room for them."""
    landings = np.zeros(starts.size - 1, dtype=np.int64)
    n_edges = 0
    for optimum in range(starts.size - 1):
        n_climbs = 0
        for place in range(plateaus[optimum], plateaus[optimum + 1]):
            for flip in flips:
                end = basin[members[place] ^ flip]
                if end >= 0:
                    if landings[end] == 0:
                        if n_edges == target.size:
                            return False
                        target[n_edges] = end
                        n_edges += 1
                    landings[end] += 1
                    n_climbs += 1
        for edge in range(starts[optimum], n_edges):
            weight[edge] = landings[target[edge]] / n_climbs
            landings[target[edge]] = 0
        starts[optimum + 1] = n_edges
    return True


def incoming_strength(edges: Edges) -> np.ndarray:
    """Return the sum of the weights into each optimum."""
    strength = np.zeros(edges.starts.size - 1)
    np.add.at(strength, edges.target, edges.weight)
    return strength


def compress(edges: Edges, fitness: np.ndarray) -> np.ndarray:
    """Return each optimum's CM-LON node: the first of the equally fit optima connected to it."""
    node = np.arange(fitness.size, dtype=np.int32)
    _unite_level_optima(edges.starts, edges.target, fitness, node)
    return node


@compiled
def _unite_level_optima(
    starts: np.ndarray, target: np.ndarray, fitness: np.ndarray, node: np.ndarray
) -> None:
    for source in range(node.size):
        for edge in range(starts[source], starts[source + 1]):
            if fitness[target[edge]] == fitness[source]:
                one, other = _root(node, source), _root(node, target[edge])
                node[max(one, other)] = min(one, other)
    # A parent is lower than its child, so it has been settled by now.
    for optimum in range(node.size):
        node[optimum] = node[node[optimum]]


@njit(inline="always")
def _root(parent: np.ndarray, place: int) -> int:
    while parent[place] != place:
        parent[place] = parent[parent[place]]
        place = parent[place]
    return place


def funnels(
    edges: Edges, fitness: np.ndarray, node: np.ndarray, basin_size: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the CM-LON's sinks, and the nodes and the subsets in each one's funnel."""
    n_rising, targets = np.zeros(node.size, dtype=np.int64), [np.empty(0, np.int32)]
    for source, target, _ in edges.blocks():
        rises = fitness[target] > fitness[source]
        n_rising += np.bincount(source[rises], minlength=node.size)
        targets.append(node[target[rises]])
    starts, above = np.concatenate([[0], np.cumsum(n_rising)]), np.concatenate(targets)
    is_sink = node == np.arange(node.size)
    is_sink[node[n_rising > 0]] = False
    sinks = np.flatnonzero(is_sink)
    node_basin = np.bincount(node, basin_size).astype(np.int64)
    sizes = np.zeros((2, sinks.size), dtype=np.int64)
    # Fittest sources first: a node's targets are then settled before it is.
    order = np.argsort(-fitness, kind="stable")
    _measure_funnels(order[n_rising[order] > 0], starts, above, node, sinks, node_basin, sizes)
    return sinks, sizes[0], sizes[1]


@compiled
def _measure_funnels(
    climbers: np.ndarray,
    starts: np.ndarray,
    above: np.ndarray,
    node: np.ndarray,
    sinks: np.ndarray,
    node_basin: np.ndarray,
    sizes: np.ndarray,
) -> None:
    """Pass a bit for each sink down the rising edges, 63 sinks at a time."""
    for first in range(0, sinks.size, 63):
        width = min(63, sinks.size - first)
        reaches = np.zeros(node_basin.size, dtype=np.int64)
        for bit in range(width):
            reaches[sinks[first + bit]] = 1 << bit
        for source in climbers:
            for edge in range(starts[source], starts[source + 1]):
                reaches[node[source]] |= reaches[above[edge]]
        for member in range(node_basin.size):
            for bit in range(width if reaches[member] else 0):
                inside = reaches[member] >> bit & 1
                sizes[0, first + bit] += inside
                sizes[1, first + bit] += inside * node_basin[member]
