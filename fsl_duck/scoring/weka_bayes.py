"""Weka's naive Bayes, by which the Scatter Search paper scores its subsets."""

from typing import Any, Self

import numpy as np
from scipy.special import ndtr
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.validation import check_is_fitted, validate_data

_PRECISION_OF_A_CONSTANT = 0.01
_LEAST_LIKELIHOOD = 1e-75


class WekaNaiveBayes(ClassifierMixin, BaseEstimator):
    """Gaussian naive Bayes over intervals.

    A column's precision is the mean gap between its distinct training values. Values are rounded
    to it, a class's deviation is at least a sixth of it, and a value's likelihood is the normal
    mass of its interval. Priors are Laplace's.
    """

    def fit(self, X: Any, y: Any) -> Self:
        X, y = validate_data(self, X, y, dtype=np.float64)
        self.classes_, counts = np.unique(y, return_counts=True)
        n_gaps = np.count_nonzero(np.diff(np.sort(X, axis=0), axis=0), axis=0)
        mean_gap = np.ptp(X, axis=0) / np.maximum(n_gaps, 1)
        self.precision_ = np.where(n_gaps > 0, mean_gap, _PRECISION_OF_A_CONSTANT)
        by_class = [self._rounded(X[y == label]) for label in self.classes_]
        self.means_ = np.array([rows.mean(axis=0) for rows in by_class])
        self.deviations_ = np.maximum([rows.std(axis=0) for rows in by_class], self.precision_ / 6)
        self.log_priors_ = np.log((counts + 1) / (counts + 1).sum())
        return self

    def _rounded(self, values: np.ndarray) -> np.ndarray:
        return np.rint(values / self.precision_) * self.precision_

    def predict(self, X: Any) -> np.ndarray:
        check_is_fitted(self)
        offsets = self._rounded(validate_data(self, X, reset=False))[:, None] - self.means_
        low, high = ((offsets + side * self.precision_) / self.deviations_ for side in (-0.5, 0.5))
        likelihoods = np.maximum(ndtr(high) - ndtr(low), _LEAST_LIKELIHOOD)
        return self.classes_[(self.log_priors_ + np.log(likelihoods).sum(axis=2)).argmax(axis=1)]
