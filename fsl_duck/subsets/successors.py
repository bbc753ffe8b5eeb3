"""Listing consecutive combinations, which is far quicker than finding each from its rank."""

import numpy as np

from fsl_duck.compiling import compiled


@compiled
def fill_successors(members: np.ndarray) -> None:
    """Make each row but the first the subset of the same size with the next higher mask."""
    size = members.shape[1]
    for row in range(1, len(members)):
        for k in range(size):
            members[row, k] = members[row - 1, k]
        k = 0
        while k + 1 < size and members[row, k] + 1 == members[row, k + 1]:
            members[row, k] = k
            k += 1
        members[row, k] += 1
