"""How often a feature helps in one context and hurts in another.

Sets of masks are packed 64 to a word, which makes a pass over all squares cheap.
"""

from itertools import combinations

import numpy as np


def sign_epistasis(fitness: np.ndarray) -> tuple[float | None, float | None]:
    """Return the shares of sign and of reciprocal sign epistasis among squares without a tie.

    A square is a subset with and without each of two features. It has sign epistasis if one
    feature's effect changes sign with the other's presence, and reciprocal if both do.
    """
    bits = [1 << bit for bit in range(fitness.size.bit_length() - 1)]
    n_squares = n_sign = n_reciprocal = 0
    changes, rises = zip(*(_flip_effects(fitness, bit) for bit in bits), strict=True)
    for (a, bit_a), (b, bit_b) in combinations(enumerate(bits), 2):
        squares = changes[a] & changes[b]
        squares &= _shifted(changes[a], bit_b) & _shifted(changes[b], bit_a)
        a_reverses = squares & (rises[a] ^ _shifted(rises[a], bit_b))
        b_reverses = squares & (rises[b] ^ _shifted(rises[b], bit_a))
        n_squares += _count(squares)
        n_sign += _count(a_reverses ^ b_reverses)
        n_reciprocal += _count(a_reverses & b_reverses)
    return (n_sign / n_squares, n_reciprocal / n_squares) if n_squares else (None, None)


def _flip_effects(fitness: np.ndarray, bit: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the feasible masks whose fitness adding a feature changes, and those it raises."""
    paired = fitness.reshape(-1, 2, bit)
    flags = np.zeros((2, max(fitness.size, 64)), dtype=bool)
    changes, rises = (row[: fitness.size].reshape(-1, 2, bit)[:, 0] for row in flags)
    np.not_equal(paired[:, 1], paired[:, 0], out=changes)
    np.greater(paired[:, 1], paired[:, 0], out=rises)
    flags[0, 0] &= np.isfinite(fitness[0])
    words = np.packbits(flags, axis=1, bitorder="little").view("<u8")
    return words[0], words[1]


def _shifted(words: np.ndarray, bit: int) -> np.ndarray:
    """Give each mask that lacks a bit the flag of the mask that has it."""
    return words >> bit if bit < 64 else np.roll(words, -(bit // 64))


def _count(words: np.ndarray) -> int:
    return int(np.bitwise_count(words).sum())
