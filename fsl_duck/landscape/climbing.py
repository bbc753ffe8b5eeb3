"""Hill climbing from every subset at once: local optima, basins and climb lengths."""

from typing import NamedTuple

import numpy as np
from numba import njit

from fsl_duck.compiling import compiled


class Basins(NamedTuple):
    """`optima` are plateau ids, rising. By mask: a place in `optima` (or -1), and moves to it."""

    optima: np.ndarray
    basin: np.ndarray
    climb_length: np.ndarray


def climb(fitness: np.ndarray, plateau: np.ndarray) -> Basins:
    """Climb from every subset. `plateau` gives each mask's plateau id, as SQL computed it."""
    moves = _moves(fitness, plateau, fitness.size.bit_length() - 1)
    masks = np.arange(fitness.size, dtype=np.int32)
    optima = masks[(moves == masks) & (plateau == masks) & np.isfinite(fitness)]
    place = np.full(fitness.size, -1, dtype=np.int32)
    place[optima] = np.arange(optima.size)
    lengths = (moves != masks).astype(np.int32)
    # Each pass doubles the number of moves that `moves` stands for.
    while not np.array_equal(further := moves[moves], moves):
        lengths += lengths[moves]
        moves = further
    return Basins(optima, place[plateau[moves]], lengths)


@compiled
def _moves(fitness: np.ndarray, plateau: np.ndarray, n_features: int) -> np.ndarray:
    """Return where a climb goes next from each mask; the mask itself within a local optimum."""
    moves = np.empty(fitness.size, dtype=np.int32)
    exits = np.empty(fitness.size, dtype=np.int32)
    for mask in range(fitness.size):
        best = mask
        if fitness[mask] > -np.inf:
            for bit in range(n_features):
                if _is_better(fitness, mask ^ (1 << bit), best):
                    best = mask ^ (1 << bit)
        moves[mask] = exits[mask] = best if fitness[best] > fitness[mask] else mask
        # A plateau's id is its lowest mask, so its exit has been started by now.
        if moves[mask] != mask and _is_better(fitness, best, exits[plateau[mask]]):
            exits[plateau[mask]] = best
    for mask in range(fitness.size):
        if moves[mask] == mask and exits[plateau[mask]] != plateau[mask]:
            moves[mask] = exits[plateau[mask]]
    return moves


@njit(inline="always")
def _is_better(fitness: np.ndarray, mask: int, rival: int) -> bool:
    # Among equally fit moves the lowest mask wins, so basins are reproducible.
    return fitness[mask] > fitness[rival] or (fitness[mask] == fitness[rival] and mask < rival)


@compiled
def count_accessible(fitness: np.ndarray, n_features: int) -> int:
    """Count the subsets with a strictly improving path to a best subset, those included."""
    best = fitness.max()
    reached = np.zeros(fitness.size, dtype=np.bool_)
    queue = np.empty(fitness.size, dtype=np.int32)
    n_found = 0
    for mask in range(fitness.size):
        if fitness[mask] == best:
            reached[mask], queue[n_found] = True, mask
            n_found += 1
    head = 0
    while head < n_found:
        mask = queue[head]
        head += 1
        for bit in range(n_features):
            lower = mask ^ (1 << bit)
            if not reached[lower] and -np.inf < fitness[lower] < fitness[mask]:
                reached[lower], queue[n_found] = True, lower
                n_found += 1
    return n_found
