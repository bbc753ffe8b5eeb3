"""Scores of predicted numbers."""

from collections.abc import Callable

import numpy as np

from fsl_duck.metrics.grading import Error, Grader, Truth, error_by_value

SQUARED = ("r2", "neg_mean_squared_error", "neg_root_mean_squared_error")
ABSOLUTE = ("neg_mean_absolute_error", "d2_absolute_error_score")
UNWEIGHTED = ("neg_max_error", "neg_median_absolute_error")
_SHARES_EXPLAINED = ("r2", "explained_variance", "d2_absolute_error_score")


def _squared_log(y: np.ndarray, values: np.ndarray) -> np.ndarray:
    return (np.log1p(y) - np.log1p(values)) ** 2


def _poisson(y: np.ndarray, values: np.ndarray) -> np.ndarray:
    logs = np.log(np.where(y == 0, 1, y) / values)
    return 2 * (y * logs - y + values)


def _gamma(y: np.ndarray, values: np.ndarray) -> np.ndarray:
    return 2 * (np.log(values) - np.log(y) + y / values - 1)


# Each falls and then rises with the prediction, and is not finite where scikit-learn would raise.
_ROW_LOSSES: dict[str, Callable[[np.ndarray, np.ndarray], np.ndarray]] = {
    "neg_mean_absolute_percentage_error": lambda y, values: (
        np.abs(values - y) / np.maximum(np.abs(y), np.finfo(float).eps)
    ),
    "neg_mean_squared_log_error": _squared_log,
    "neg_root_mean_squared_log_error": _squared_log,
    "neg_mean_poisson_deviance": _poisson,
    "neg_mean_gamma_deviance": _gamma,
}
NAMES = (*SQUARED, *ABSOLUTE, *UNWEIGHTED, "explained_variance", *_ROW_LOSSES)


class RegressionGrader(Grader):
    """An error in the target's unit is proven to 1e-9 of its own size."""

    def __init__(self, name: str, positive: int, truth: Truth) -> None:
        super().__init__(name, positive, truth)
        self.loss = "squared" if name in SQUARED else "absolute" if name in ABSOLUTE else None
        if name == "neg_mean_poisson_deviance":
            self.defined &= bool((truth.y >= 0).all())
        self._baseline = 1.0
        if name in _SHARES_EXPLAINED and self.defined:
            self._baseline = self._loss_of_best_constant()
            # A target that is constant but for rounding gets a score of scikit-learn's own making.
            self.defined &= bool(
                np.ptp(truth.y[truth.row_weights > 0]) > 1e-9 * np.abs(truth.y).max()
            )

    def _loss_of_best_constant(self) -> float:
        y, shares = self.truth.y, self.truth.shares
        if self.loss == "absolute":
            median = np.quantile(y, 0.5, weights=shares, method="inverted_cdf")
            return float(np.abs(y - median) @ shares)
        return float((y - y @ shares) ** 2 @ shares)

    def mean_loss(self, means: np.ndarray, error: Error = 0.0) -> np.ndarray:
        if not self.defined:
            return np.full(np.shape(means), np.nan)
        if self.name in _SHARES_EXPLAINED:
            scores = 1 - means / self._baseline
            return self._proven(scores, error, np.maximum(self._baseline, means))
        with np.errstate(invalid="ignore"):
            return self._proven(-(np.sqrt(means) if "root" in self.name else means), error, means)

    def predictions(self, values: np.ndarray, error: Error = 0.0) -> np.ndarray:
        if not self.defined:
            return np.full(values.shape[:-1], np.nan)
        with np.errstate(all="ignore"):
            return self.mean_loss(*self._loss(values, error_by_value(error, values)))

    def _loss(self, values: np.ndarray, errors: np.ndarray) -> tuple[np.ndarray, Error]:
        """Return the loss over the rows, and how far the errors could move it."""
        y, shares = self.truth.y, self.truth.shares
        if row_loss := _ROW_LOSSES.get(self.name):
            losses = row_loss(y, values)
            if not errors.any():
                return losses @ shares, 0.0
            moved = [np.abs(row_loss(y, values + side * errors) - losses) for side in (-1, 1)]
            return losses @ shares, np.maximum(*moved) @ shares
        misses, widest = values - y, errors.max(axis=-1)
        if self.name == "explained_variance":
            misses -= (misses @ shares)[..., None]
        if self.loss == "squared" or self.name == "explained_variance":
            means = np.square(misses, out=misses) @ shares
            return means, widest * (2 * np.sqrt(means) + widest)
        misses = np.abs(misses, out=misses)
        if self.loss == "absolute":
            return misses @ shares, widest
        worst = misses.max(axis=-1)
        if self.name == "neg_max_error":
            return worst, widest
        return np.where(np.isfinite(worst), np.median(misses, axis=-1), np.nan), widest
