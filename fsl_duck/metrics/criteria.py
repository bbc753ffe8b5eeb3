"""Information criteria, negated so that higher is better."""

import numpy as np

from fsl_duck.metrics.grading import Error, Grader

NAMES = ("aic", "bic")


class CriterionGrader(Grader):
    """The test rows are the rows that were fitted."""

    def likelihood(
        self, log_likelihood: np.ndarray, n_parameters: np.ndarray, error: Error = 0.0
    ) -> np.ndarray:
        # R's `glm` counts the rows of no weight, and its `lm` does not.
        weights = self.truth.row_weights
        n_rows = weights.size if self.truth.n_classes else np.count_nonzero(weights)
        price = 2.0 if self.name == "aic" else np.log(n_rows)
        scores = 2 * log_likelihood - price * n_parameters
        return self._proven(scores, 2 * error, np.maximum(np.abs(scores), 1))
