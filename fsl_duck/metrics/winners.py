"""From decision values to predicted classes and their counts."""

import numpy as np

from fsl_duck.simd.compiling import kernel, pointer, span


@kernel
def count_signs(
    values: np.ndarray, errors: np.ndarray, worths: np.ndarray, found: np.ndarray
) -> None:
    """Add up the worths of each subset's rows above 0, or write -1 if a sign is in doubt."""
    for subset in span(0, len(values)):
        own, error = pointer(values, subset * worths.size), errors[subset]
        total = sure = 0
        for row in range(worths.size):
            size, worth = abs(own[row]), worths[row]
            total += worth if own[row] > 0 else 0
            sure += ((size > error) | (error == 0)) & (size < np.inf)
        found[subset] = total if sure == worths.size else -1


@kernel
def pick_winners(
    values: np.ndarray, errors: np.ndarray, seen: np.ndarray, labels: np.ndarray, room: np.ndarray
) -> None:
    """Write the class of each row's first largest value, or -1 if the error could undo its lead.

    With one value a row, the first class has the value 0.
    """
    n_subsets, n_outputs, n_rows = values.shape
    best, second = room[0], room[1]
    for subset in span(0, n_subsets):
        winners, margin = labels[subset], errors[subset] * min(n_outputs, 2)
        for row in range(n_rows):
            best[row], second[row] = 0.0 if n_outputs == 1 else -np.inf, -np.inf
            winners[row] = seen[0]
        odd = 0
        for output in span(0, n_outputs):
            own, label = values[subset, output], seen[output + (n_outputs == 1)]
            for row in range(n_rows):
                value, top, held = own[row], best[row], winners[row]
                winners[row] = label if value > top else held
                second[row], best[row] = max(second[row], min(value, top)), max(value, top)
                odd += not abs(value) < np.inf
        if odd or margin != 0:
            for row in range(n_rows):
                winners[row] = winners[row] if best[row] - second[row] > margin and not odd else -1
