"""What each feature is worth, alone and with others, read from the Walsh spectrum."""

from typing import NamedTuple

import numpy as np

from fsl_duck.compiling import compiled


class Attribution(NamedTuple):
    """By bit, except `interaction` (by pair, in upper-triangle order) and `variance_share`."""

    shapley: np.ndarray
    mean_effect: np.ndarray
    never_matters: np.ndarray
    interaction: np.ndarray
    variance_share: np.ndarray


def attribute(fitness: np.ndarray, empty_fitness: float) -> Attribution:
    """Attribute fitness to features, valuing an infeasible empty subset at `empty_fitness`."""
    n = fitness.size.bit_length() - 1
    spectrum = fitness.copy()
    if np.isinf(spectrum[0]):
        spectrum[0] = empty_fitness
    # Fitness is the sum over masks T of spectrum[T] times the product of x_i = ±1 for i in T.
    _walsh_transform(spectrum)
    order = np.bitwise_count(np.arange(fitness.size, dtype=np.uint32))
    # A term of odd order rises by twice its coefficient from no feature to all, and its features
    # share that equally; a term of even order does not rise.
    shares = spectrum * np.array([2 * (k % 2) / max(k, 1) for k in range(n + 1)])[order]
    bits = 1 << np.arange(n)
    power = np.bincount(order, spectrum**2)[1:]
    return Attribution(
        shapley=np.array([_halves(shares, bit)[1].sum() for bit in bits]),
        mean_effect=2 * spectrum[bits],
        never_matters=np.array([_never_matters(fitness, bit) for bit in bits]),
        interaction=4 * spectrum[(bits[:, None] | bits)[np.triu_indices(n, 1)]],
        variance_share=power / power.sum() if power.any() else np.full(n, np.nan),
    )


def _halves(values: np.ndarray, bit: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the values of the masks without and with a bit, in matching order."""
    paired = values.reshape(-1, 2, bit)
    return paired[:, 0], paired[:, 1]


def _never_matters(fitness: np.ndarray, bit: int) -> bool:
    without, with_it = _halves(fitness, bit)
    feasible = without > -np.inf
    return bool(feasible.any() and not (feasible & (without != with_it)).any())


@compiled
def _walsh_transform(values: np.ndarray) -> None:
    bit = 1
    while bit < values.size:
        for start in range(0, values.size, 2 * bit):
            for mask in range(start, start + bit):
                without, with_it = values[mask], values[mask + bit]
                values[mask], values[mask + bit] = (with_it + without) / 2, (with_it - without) / 2
        bit *= 2


def roughness_to_slope(fitness: np.ndarray) -> float | None:
    """Fit an additive model to the feasible subsets: its RMS residual over its mean |slope|."""
    n = fitness.size.bit_length() - 1
    first = int(np.isinf(fitness[0]))
    if fitness.size - first <= n:
        return None
    centered = fitness - fitness[first:].mean()
    centered[:first] = 0
    # The normal equations in closed form: half of all masks have a bit, a quarter have two.
    gram = (1 + np.eye(n + 1)) * fitness.size / 4
    gram[0], gram[:, 0] = fitness.size / 2, fitness.size / 2
    gram[0, 0] = fitness.size - first
    sums = [centered.sum(), *(_halves(centered, 1 << bit)[1].sum() for bit in range(n))]
    intercept, *slopes = np.linalg.solve(gram, sums)
    fitted = np.array([intercept])
    for slope in slopes:
        fitted = np.concatenate([fitted, fitted + slope])
    steepness = np.abs(slopes).mean()
    if not steepness > 1e-12 * np.ptp(fitness[first:]) > 0:
        return None
    return float(np.sqrt(np.mean((centered - fitted)[first:] ** 2)) / steepness)
