"""How scores are rounded, so that equal means equal."""

import numpy as np

DECIMALS = 9


def unit_of(scores: np.ndarray) -> float:
    """Return the power of ten that fits the size of these scores; 1 for sizes of 0.1 to 10."""
    size = np.abs(scores).max()
    return float(10.0 ** np.trunc(np.log10(size))) if size > 0 else 1.0


def rounded(scores: np.ndarray, unit: float) -> np.ndarray:
    """Round to 1e-9 of the unit. Adding zero turns -0.0, which SQL groups apart, into 0.0."""
    return np.round(scores, DECIMALS - round(np.log10(unit))) + 0.0
