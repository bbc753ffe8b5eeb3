"""Information criteria, negated so that higher is better."""

import numpy as np

from fsl_duck.metrics.grading import Error, Grader

NAMES = ("aic", "bic")


class CriterionGrader(Grader):
    """The test rows are the rows that were fitted. As in R, one of no weight is not counted."""

    def likelihood(
        self, log_likelihood: np.ndarray, n_parameters: np.ndarray, error: Error = 0.0
    ) -> np.ndarray:
        price = 2.0 if self.name == "aic" else np.log(np.count_nonzero(self.truth.row_weights))
        scores = 2 * log_likelihood - price * n_parameters
        return self._proven(scores, 2 * error, np.maximum(np.abs(scores), 1))
