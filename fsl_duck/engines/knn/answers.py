"""From the labels of each test row's neighbors to what the model says of that row."""

import numpy as np

from fsl_duck.simd.compiling import kernel, span


@kernel
def write_shares(answers: np.ndarray, shares: np.ndarray) -> None:
    """Turn zeros by (subset, label, test row) into the share of the neighbors with that label."""
    n_subsets, n_rows, k = answers.shape
    for subset in range(n_subsets):
        for place in range(k):
            for row in span(0, n_rows):
                shares[subset, answers[subset, row, place], row] += 1
        for label in range(shares.shape[1]):
            for row in range(n_rows):
                shares[subset, label, row] /= k


@kernel
def write_means(answers: np.ndarray, targets: np.ndarray, means: np.ndarray) -> None:
    """Write the mean target of the neighbors, by (subset, test row)."""
    n_subsets, n_rows, k = answers.shape
    for subset in range(n_subsets):
        for row in range(n_rows):
            total = 0.0
            for place in span(0, k):
                total += targets[answers[subset, row, place]]
            means[subset, row] = total / k
