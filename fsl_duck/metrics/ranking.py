"""Scores of how the test rows are ranked: ROC AUC in its forms, and average precision."""

import numpy as np

from fsl_duck.metrics.grading import Error, Truth, Twins, as_blocks, error_by_value
from fsl_duck.metrics.probabilities import ValueGrader

ON_DECISIONS = ("roc_auc", "average_precision")
ON_PROBABILITIES = ("roc_auc_ovr", "roc_auc_ovr_weighted", "roc_auc_ovo", "roc_auc_ovo_weighted")


class RankingGrader(ValueGrader):
    """Every form is a sum over `outputs` of one curve's area, and differs only in its weights.

    `weights[output, row]` is positive for a row of that class and negative for its rivals.
    """

    def __init__(self, name: str, positive: int, truth: Truth) -> None:
        self.is_precision = name == "average_precision"
        super().__init__(name, positive, truth, takes_positive=self.is_precision)
        needed = self.outputs if self.is_precision else slice(None)
        self.defined &= bool((self.place_weights[needed] > 0).all())
        if not self.binary:
            self.defined &= name != "roc_auc" and ("ovo" not in name or truth.weights is None)
        if self.defined:
            self.weights = np.array([self._weights(output) for output in self.outputs])

    def _weights(self, output: int) -> np.ndarray:
        """Weigh the rows so that the areas add up to the score. A curve's area grows with both."""
        own, sizes, weights = self.places == output, self.place_weights, self.truth.row_weights
        shares = sizes / sizes.sum()
        if self.is_precision:
            return np.where(own, weights, -weights) / (sizes[output] * self.outputs.size)
        if self.binary or "ovr" in self.name:
            part = 1 / self.outputs.size
            if not self.binary and self.name.endswith("_weighted"):
                part = shares[output]
            rivals = part / weights[~own].sum()
        else:
            pairs = shares[output] + shares if self.name.endswith("_weighted") else 2 / sizes.size
            rivals = (pairs / (2 * (sizes.size - 1)) / sizes)[self.places]
        return weights * np.where(own, 1 / sizes[output], -rivals)

    def logits(
        self, values: np.ndarray, error: Error = 0.0, twins: Twins | None = None
    ) -> np.ndarray:
        grade = self.decisions if self.name in ON_DECISIONS else super().logits
        return grade(values, error, twins)

    def decisions(
        self, values: np.ndarray, error: Error = 0.0, twins: Twins | None = None
    ) -> np.ndarray:
        turned = -values if self.binary and self.outputs[0] == 0 else values
        return self._graded(turned, error_by_value(error, values), twins)

    def _of_outputs(
        self, values: np.ndarray, errors: np.ndarray, twins: Twins | None
    ) -> np.ndarray:
        leading = values.shape[:-2]
        errors = np.broadcast_to(errors, leading + errors.shape[-2:])
        values, errors = (as_blocks(x) for x in (values, errors))
        scores = self._areas(values, errors, np.empty((len(values), 0), np.int64))
        if twins is not None and (again := np.flatnonzero(np.isnan(scores))).size:
            keys = twins(again // (len(values) // leading[0]))
            scores[again] = self._areas(values[again], errors[again], np.ascontiguousarray(keys))
        return scores.reshape(leading)

    def _areas(self, values: np.ndarray, errors: np.ndarray, keys: np.ndarray) -> np.ndarray:
        from fsl_duck.metrics.curves import areas

        return areas(values, errors, keys, self.weights, self.is_precision)
