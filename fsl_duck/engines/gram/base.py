"""What the Gram engines share: the way from a block of fits to its scores."""

import numpy as np

from fsl_duck.engines.base import Engine
from fsl_duck.engines.gram.solver import Solver
from fsl_duck.engines.gram.system import Fits
from fsl_duck.metrics import Need
from fsl_duck.subsets import Subsets

# Within this limit, no product of two values overflows.
LARGEST_VALUE = 1e50

# glibc gives freed arrays back to the system until it has seen a larger one freed. Faulting them in
# again for each block would cost several times what the fits do.
np.empty(30 * 2**20, np.uint8)


class GramEngine(Engine):
    name = "gram"
    chunk = 2**16
    solver: Solver

    def score(self, subsets: Subsets) -> np.ndarray:
        with np.errstate(all="ignore"):
            parts = [self.grade(fits, subsets, at) for at, fits in self.solver.fits(subsets)]
        return parts[0] if len(parts) == 1 else np.concatenate(parts)

    def grade(self, fits: Fits, subsets: Subsets, first: int) -> np.ndarray:
        """Score the fits of the subsets from place `first` on."""
        raise NotImplementedError

    def grade_decisions(
        self, fits: Fits, errors: np.ndarray, subsets: Subsets, first: int
    ) -> np.ndarray:
        """Score a classifier's rows, given bounds on their root mean square errors."""

        def twins(places: np.ndarray) -> np.ndarray:
            members = subsets.members[first + places]
            return self.row_keys.of(members, product_outputs=fits.rows.shape[1])

        grade = self.grader.decisions if self.metric.need is Need.DECISIONS else self.grader.logits
        scores = grade(fits.rows, errors * np.sqrt(fits.rows.shape[-1]), twins)
        return np.where(errors < np.inf, scores, np.nan)
