"""From logits to probabilities, and the losses on those: log loss and Brier's score."""

import numpy as np

from fsl_duck.metrics.grading import (
    EPSILON,
    Error,
    Grader,
    Truth,
    Twins,
    as_blocks,
    error_by_block,
    error_by_value,
)

LOG_LOSSES = ("neg_log_loss", "d2_log_loss_score")
BRIER_SCORES = ("neg_brier_score", "d2_brier_score")

# A rival this far behind no longer changes a sum of 1, and one this far behind has probability 0.
_NEGLIGIBLE, _VANISHED = 40.0, 748.0
# Below this, probabilities near the end of their range and lose digits.
_TINY = 1e-300
# Up to this error in a logit, the first-order bound is within a hundredth of the true one.
_LARGEST_ERROR = 1e-3


def exact_probabilities(logits: np.ndarray) -> np.ndarray:
    """Return `predict_proba` by (..., class, row), with scikit-learn's own rounding."""
    from scipy.special import expit
    from sklearn.utils.extmath import softmax

    if logits.shape[-2] == 1:
        second = expit(logits)
        return np.concatenate([1 - second, second], axis=-2)
    by_row = np.array(logits.swapaxes(-1, -2), order="C")
    flat = softmax(by_row.reshape(-1, by_row.shape[-1]), copy=False)
    return flat.reshape(by_row.shape).swapaxes(-1, -2)


def bounded_probabilities(logits: np.ndarray, errors: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return probabilities and their errors; of two classes, only the second's.

    One that is sure to be exactly 0 or 1 in scikit-learn has no error, so it ties as it does there.
    """
    n_outputs = logits.shape[-2]
    errors = errors.max(axis=-2, keepdims=True)
    if n_outputs == 1:
        values = 1 / (1 + np.exp(-logits))
        saturated = (logits > _NEGLIGIBLE) | (logits < -_VANISHED)
    else:
        behind = logits - logits.max(axis=-2, keepdims=True)
        values = np.exp(behind)
        values /= values.sum(axis=-2, keepdims=True)
        contends = behind > -_NEGLIGIBLE - np.log(n_outputs)
        alone = contends.sum(axis=-2, keepdims=True) == 1
        saturated = contends & alone | (behind < -_VANISHED)
        errors = 2 * errors + EPSILON * np.abs(logits).max(axis=-2, keepdims=True) * 2
    bounds = values * (1.01 * errors * (1 - values) + (n_outputs + 8) * EPSILON) + _TINY
    bounds[saturated] = 0.0
    if not errors.max(initial=0) <= _LARGEST_ERROR:
        bounds = np.where(errors <= _LARGEST_ERROR, bounds, np.inf)
    return values, bounds


class ValueGrader(Grader):
    """A grader that reads a number for each class, and so needs every test class trained."""

    def __init__(self, name: str, positive: int, truth: Truth, takes_positive: bool) -> None:
        super().__init__(name, positive, truth)
        self.binary = truth.seen.size == 2
        self.places = truth.seen.searchsorted(truth.y).clip(max=truth.seen.size - 1)
        self.place_weights = np.bincount(self.places, truth.row_weights, truth.seen.size)
        self.has_every_class = np.array_equal(np.unique(truth.y), truth.seen)
        self.defined &= truth.seen.size > 1 and bool(np.isin(truth.y, truth.seen).all())
        self.outputs = np.arange(truth.seen.size)
        if self.binary:
            self.defined &= not takes_positive or positive in truth.seen
            self.outputs = np.array([0 if takes_positive and positive == truth.seen[0] else 1])

    def logits(
        self, values: np.ndarray, error: Error = 0.0, twins: Twins | None = None
    ) -> np.ndarray:
        errors = error_by_value(error, values)
        with np.errstate(all="ignore"):
            if not errors.any():
                return self.probabilities(exact_probabilities(values))
            chances, bounds = bounded_probabilities(values, errors)
        if self.binary and self.outputs[0] == 0:
            chances, bounds = 1 - chances, bounds + EPSILON
        return self.probabilities(chances, bounds, twins)

    def probabilities(
        self, values: np.ndarray, error: Error = 0.0, twins: Twins | None = None
    ) -> np.ndarray:
        errors = error_by_value(error, values)
        if self.binary:
            read = slice(self.outputs[0], self.outputs[0] + 1)
            values, errors = (x[..., read, :] if x.shape[-2] == 2 else x for x in (values, errors))
        return self._graded(values, errors, twins)

    def _graded(self, values: np.ndarray, errors: np.ndarray, twins: Twins | None) -> np.ndarray:
        if not self.defined:
            return np.full(values.shape[:-2], np.nan)
        with np.errstate(all="ignore"):
            return self._of_outputs(values, errors, twins)

    def _of_outputs(
        self, values: np.ndarray, errors: np.ndarray, twins: Twins | None
    ) -> np.ndarray:
        raise NotImplementedError


class LossGrader(ValueGrader):
    """A mean loss, negated; or D², the share saved of what the test rows' class mix loses."""

    def __init__(self, name: str, positive: int, truth: Truth) -> None:
        super().__init__(name, positive, truth, takes_positive=name in BRIER_SCORES)
        self.defined &= self.has_every_class or (self.binary and name == "neg_brier_score")
        self._is_own = self.places == self.outputs[:, None]
        self._mean_loss = self._brier if name in BRIER_SCORES else self._log_loss
        self._baseline = None
        if name.startswith("d2_") and self.defined:
            self.defined &= bool((self.place_weights > 0).all())
            mix = self.place_weights[self.outputs, None] / self.place_weights.sum()
            self._baseline, _ = self._mean_loss(mix.repeat(truth.y.size, 1), np.zeros((1, 1)))

    def logits(
        self, values: np.ndarray, error: Error = 0.0, twins: Twins | None = None
    ) -> np.ndarray:
        if not (self.binary and self.defined and np.any(error)):
            return super().logits(values, error)
        # Unless a row is so badly wrong that scikit-learn's rounding shows, few steps will do.
        blocks, errors = as_blocks(values), error_by_block(error, values)
        with np.errstate(all="ignore"):
            scores = self._scored(*self._loss_of_odds(blocks[:, 0], errors))
        if (left := np.flatnonzero(np.isnan(scores))).size:
            by_value = np.broadcast_to(error_by_value(error, values), values.shape)
            scores[left] = super().logits(blocks[left], by_value.reshape(blocks.shape)[left])
        return scores.reshape(values.shape[:-2])

    def _loss_of_odds(self, logits: np.ndarray, errors: np.ndarray) -> tuple[np.ndarray, Error]:
        """Neither loss changes faster than the logit does."""
        inverse = logits * (1.0 - 2 * self.places)
        np.exp(inverse, out=inverse)
        inverse += 1
        if self.name in LOG_LOSSES:
            rounding = 4 * EPSILON * (inverse @ self.truth.shares)
            return np.log(inverse, out=inverse) @ self.truth.shares, errors + rounding
        misses = np.reciprocal(inverse, out=inverse)
        misses -= 1
        return np.square(misses, out=misses) @ self.truth.shares, errors

    def _of_outputs(
        self, values: np.ndarray, errors: np.ndarray, twins: Twins | None
    ) -> np.ndarray:
        loss, bound = self._mean_loss(values, errors)
        # scikit-learn refuses a probability above 1, and NaN in any class.
        if not values.max(initial=0) <= 1:
            loss = np.where(values.max(axis=(-1, -2)) <= 1, loss, np.nan)
        return self._scored(loss, bound)

    def _scored(self, loss: np.ndarray, bound: Error) -> np.ndarray:
        if self._baseline is None:
            return self._proven(-loss, bound)
        return self._proven(1 - loss / self._baseline, bound / self._baseline)

    def _log_loss(self, values: np.ndarray, errors: np.ndarray) -> tuple[np.ndarray, Error]:
        cells = ..., 0 if self.binary else self.places, np.arange(self.places.size)
        own = np.abs(values[..., 0, :] - ~self._is_own[0]) if self.binary else values[cells]
        loss = -np.log(own.clip(EPSILON, 1 - EPSILON)) @ self.truth.shares
        if not errors.any():
            return loss, 0.0
        errors = np.broadcast_to(errors, values.shape)[cells]
        low, high = (own - errors).clip(EPSILON), (own + errors).clip(EPSILON)
        return loss, (high / low - 1) @ self.truth.shares

    def _brier(self, values: np.ndarray, errors: np.ndarray) -> tuple[np.ndarray, Error]:
        misses = values - self._is_own
        loss = np.einsum("...cr,...cr->...r", misses, misses) @ self.truth.shares
        if not errors.any():
            return loss, 0.0
        return loss, (errors * (2 * np.abs(misses) + errors)).sum(axis=-2) @ self.truth.shares
