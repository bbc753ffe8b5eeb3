"""What all metrics share: what they need of a model, and the grader that reduces it to scores."""

from collections.abc import Callable
from enum import Enum
from typing import NamedTuple

import numpy as np

# A score is proven if it cannot differ from scikit-learn's by more than this.
TOLERANCE = 1e-9
EPSILON = 2.0**-52

# How far each value may be from scikit-learn's: one number, one a block of rows (the leading
# shape of the values), or one a value. Zero means equal to the last bit, so that ties are ties.
Error = float | np.ndarray
# From positions along the first axis of the values to int64 keys by (position, test row). Rows
# with one key are sure to get one value from scikit-learn. It is called only where ties matter.
Twins = Callable[[np.ndarray], np.ndarray]


class Need(Enum):
    """What a metric must be told about the test rows."""

    COUNTS = "counts of predicted classes"
    LABELS = "predicted classes"
    DECISIONS = "decision values"
    PROBABILITIES = "probabilities"
    PREDICTIONS = "predicted numbers"
    LIKELIHOOD = "a likelihood"


class Truth(NamedTuple):
    """A fold's test targets and their weights. `seen` lists the training classes, rising."""

    y: np.ndarray
    weights: np.ndarray | None
    n_classes: int
    seen: np.ndarray

    @property
    def row_weights(self) -> np.ndarray:
        return np.ones(self.y.size) if self.weights is None else self.weights

    @property
    def shares(self) -> np.ndarray:
        """The weights, scaled to add up to one."""
        return self.row_weights / self.row_weights.sum()

    @property
    def class_weights(self) -> np.ndarray:
        return np.bincount(self.y, self.row_weights, self.n_classes)


class Grader:
    """One metric on one fold. Each method reduces any leading shape, with the test rows last.

    A score is NaN where it is not proven, and scikit-learn must be asked. So is every score if
    `defined` is false, as it is where scikit-learn would raise or give NaN.

    | need | methods that serve it |
    |---|---|
    | COUNTS | `counts`, `labels`, `logits` |
    | LABELS | `labels`, `logits` |
    | DECISIONS | `decisions` or `logits`; `probabilities` if the model has no decision values |
    | PROBABILITIES | `probabilities`, `logits` |
    | PREDICTIONS | `predictions`; `mean_loss` if `loss` names one |
    | LIKELIHOOD | `likelihood` |
    """

    # "squared" or "absolute", if the score follows from that loss's weighted mean.
    loss: str | None = None
    # The positions among the training classes whose values are read. Of two classes, one is.
    outputs: np.ndarray = np.arange(0)

    def __init__(self, name: str, positive: int, truth: Truth) -> None:
        self.name, self.positive, self.truth = name, positive, truth
        weights = truth.row_weights
        self.defined = bool((weights >= 0).all() and 0 < weights.sum() < np.inf)

    def counts(self, counts: np.ndarray) -> np.ndarray:
        """Score `counts[..., HITS or PREDICTED, class]`, over all classes, of unweighted rows."""
        raise NotImplementedError(self.name)

    def labels(self, labels: np.ndarray) -> np.ndarray:
        """Score predicted classes, `labels[..., row]`. A negative label defers its block."""
        raise NotImplementedError(self.name)

    def decisions(
        self, values: np.ndarray, error: Error = 0.0, twins: Twins | None = None
    ) -> np.ndarray:
        """Score `decision_function` as `values[..., training class, row]`.

        Two classes have one value a row, which favors the second: the class axis has length 1.
        """
        raise NotImplementedError(self.name)

    def probabilities(
        self, values: np.ndarray, error: Error = 0.0, twins: Twins | None = None
    ) -> np.ndarray:
        """Score `predict_proba` as `values[..., training class, row]`, or only its `outputs`."""
        raise NotImplementedError(self.name)

    def logits(
        self, values: np.ndarray, error: Error = 0.0, twins: Twins | None = None
    ) -> np.ndarray:
        """Score the `decisions` of a model whose probabilities are their expit or softmax."""
        raise NotImplementedError(self.name)

    def predictions(self, values: np.ndarray, error: Error = 0.0) -> np.ndarray:
        """Score a regressor's `values[..., row]`."""
        raise NotImplementedError(self.name)

    def mean_loss(self, means: np.ndarray, error: Error = 0.0) -> np.ndarray:
        """Score weighted means of `loss` over the test rows, each within `error` of the true."""
        raise NotImplementedError(self.name)

    def likelihood(
        self, log_likelihood: np.ndarray, n_parameters: np.ndarray, error: Error = 0.0
    ) -> np.ndarray:
        """Score maximized log-likelihoods. Count the intercept, and a fitted variance, too."""
        raise NotImplementedError(self.name)

    def _proven(self, scores: np.ndarray, bound: Error = 0.0, unit: Error = 1.0) -> np.ndarray:
        """Put NaN for the scores that are not finite, or whose bound is too wide for their unit."""
        scores, sure = np.asarray(scores, np.float64), np.isfinite(scores)
        if not self.defined:
            return np.full(scores.shape, np.nan)
        if np.ndim(bound) or bound != 0:
            sure &= bound <= TOLERANCE * unit
        if not sure.all():
            scores[~sure] = np.nan
        return scores


def as_blocks(values: np.ndarray) -> np.ndarray:
    """Flatten the leading axes, into the one kind of array that kernels are compiled for."""
    return np.require(values, np.float64, ["C", "W"]).reshape(-1, *values.shape[-2:])


def error_by_block(error: Error, values: np.ndarray) -> np.ndarray:
    """Return the widest error of each block of `as_blocks`."""
    errors = error_by_value(error, values).max(axis=(-1, -2))
    return np.broadcast_to(errors, values.shape[:-2]).flatten()


def error_by_value(error: Error, values: np.ndarray) -> np.ndarray:
    """Give an error as many axes as the values have, so that the two broadcast."""
    error = np.asarray(error, dtype=np.float64)
    return error.reshape(error.shape + (1,) * (values.ndim - error.ndim))


def ratio(part: np.ndarray, whole: np.ndarray, otherwise: float = 0.0) -> np.ndarray:
    """Divide, with a set value where the divisor is zero, as scikit-learn's metrics have."""
    return np.where(whole == 0, otherwise, part / np.where(whole == 0, 1, whole))
