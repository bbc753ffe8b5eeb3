"""The local optima network (LON), its compressed monotonic form, and funnels.

Edges are counted in arrays: a random landscape has a million, too many for a graph object.
"""

from typing import NamedTuple

import numpy as np
from numba import njit


class Edges(NamedTuple):
    """Weighted edges between places in the list of optima, ordered by source."""

    source: np.ndarray
    target: np.ndarray
    weight: np.ndarray


def escape_edges(members: np.ndarray, basin: np.ndarray, n_optima: int) -> Edges:
    """Flip every two bits of each subset in a local optimum, and see where the climbs end."""
    members = members[np.argsort(basin[members], kind="stable")]
    starts = np.searchsorted(basin[members], np.arange(n_optima + 1))
    bits = 1 << np.arange(basin.size.bit_length() - 1)
    flips = (bits[:, None] | bits)[np.triu_indices(bits.size, 1)]
    most = int(np.minimum(np.diff(starts) * flips.size, n_optima).sum())
    edges = Edges(np.empty(most, np.int32), np.empty(most, np.int32), np.empty(most))
    n_edges = _count_escapes(members, starts, flips, basin, *edges)
    return Edges(*(column[:n_edges] for column in edges))


@njit(cache=True, nogil=True)
def _count_escapes(
    members: np.ndarray,
    starts: np.ndarray,
    flips: np.ndarray,
    basin: np.ndarray,
    source: np.ndarray,
    target: np.ndarray,
    weight: np.ndarray,
) -> int:
    landings = np.zeros(starts.size - 1, dtype=np.int64)
    n_edges = 0
    for optimum in range(starts.size - 1):
        first, n_climbs = n_edges, 0
        for member in members[starts[optimum] : starts[optimum + 1]]:
            for flip in flips:
                end = basin[member ^ flip]
                if end >= 0:
                    if landings[end] == 0:
                        source[n_edges], target[n_edges] = optimum, end
                        n_edges += 1
                    landings[end] += 1
                    n_climbs += 1
        for edge in range(first, n_edges):
            weight[edge] = landings[target[edge]] / n_climbs
            landings[target[edge]] = 0
    return n_edges


def compress(edges: Edges, fitness: np.ndarray) -> np.ndarray:
    """Return each optimum's CM-LON node: the first of the equally fit optima connected to it."""
    import networkx as nx

    level = (fitness[edges.source] == fitness[edges.target]) & (edges.source != edges.target)
    graph = nx.Graph(zip(edges.source[level].tolist(), edges.target[level].tolist(), strict=True))
    node = np.arange(fitness.size, dtype=np.int32)
    for component in nx.connected_components(graph):
        node[list(component)] = min(component)
    return node


def funnels(
    edges: Edges, fitness: np.ndarray, node: np.ndarray, basin_size: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the CM-LON's sinks, and the nodes and the subsets in each one's funnel."""
    rising = fitness[edges.target] > fitness[edges.source]
    source, target = node[edges.source[rising]], node[edges.target[rising]]
    nodes = np.unique(node)
    leaves = np.zeros(node.size, dtype=bool)
    leaves[source] = True
    sinks = nodes[~leaves[nodes]]
    # Fittest sources first: a node's targets are then settled before it is.
    order = np.argsort(-fitness[source], kind="stable")
    node_basin = np.bincount(node, basin_size).astype(np.int64)
    n_nodes, n_subsets = np.zeros((2, sinks.size), dtype=np.int64)
    _measure_funnels(source[order], target[order], sinks, node_basin, n_nodes, n_subsets)
    return sinks, n_nodes, n_subsets


@njit(cache=True, nogil=True)
def _measure_funnels(
    source: np.ndarray,
    target: np.ndarray,
    sinks: np.ndarray,
    node_basin: np.ndarray,
    n_nodes: np.ndarray,
    n_subsets: np.ndarray,
) -> None:
    """Pass a bit for each sink down the edges, 63 sinks at a time."""
    for first in range(0, sinks.size, 63):
        width = min(63, sinks.size - first)
        reaches = np.zeros(node_basin.size, dtype=np.int64)
        for bit in range(width):
            reaches[sinks[first + bit]] = 1 << bit
        for edge in range(source.size):
            reaches[source[edge]] |= reaches[target[edge]]
        for node in range(node_basin.size):
            for bit in range(width if reaches[node] else 0):
                inside = reaches[node] >> bit & 1
                n_nodes[first + bit] += inside
                n_subsets[first + bit] += inside * node_basin[node]
