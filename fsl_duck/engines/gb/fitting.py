"""Fits of one estimator to subsets of the same columns, each of which is binned once."""

from typing import Any

import numpy as np
from scipy.special import logit, logsumexp
from scipy.stats import gmean
from sklearn.base import is_classifier
from sklearn.model_selection import train_test_split

from fsl_duck.engines.gb.boosting import boost
from fsl_duck.engines.gb.growing import LEAF, Tree
from fsl_duck.engines.gb.histograms import MARGIN, MISSING, ROWS, STRIDE, SUM, Rules
from fsl_duck.simd.layout import aligned

# The bound on one tree's lists of sums.
LIST_BYTES = 2**29
# Our validation loss is within this of scikit-learn's, relatively.
_LOSS_ERROR = 1e-12


def stops_early(estimator: Any, n_rows: int) -> bool:
    return n_rows > 10_000 if estimator.early_stopping == "auto" else estimator.early_stopping


def thresholds_of(cells: np.ndarray) -> np.ndarray:
    """Return the upper ends of all bins but the last: midpoints if they are few, else quantiles."""
    levels = np.unique(cells)
    if levels.size <= MISSING:
        return np.unique((levels[:-1] + levels[1:]) / 2)
    percents = np.linspace(0, 100, MISSING + 1)[1:-1]
    return np.unique(np.percentile(cells, percents, method="averaged_inverted_cdf"))


class Fitter:
    """An estimator's fits under one seed. `y` is numbers, or classes numbered without gaps.

    The rows of a fit are those that train it, then any that tell it when to stop, then the tests.
    """

    def __init__(
        self,
        estimator: Any,
        x_train: np.ndarray,
        y: np.ndarray,
        x_test: np.ndarray,
        seed: int,
        backwards: bool,
    ) -> None:
        self.estimator, self.x_train, self.x_test = estimator, x_train, x_test
        self.classifies = is_classifier(estimator)
        self.order, self.n_train = np.arange(y.size), y.size
        if stops_early(estimator, y.size):
            train, validation = train_test_split(
                self.order,
                test_size=estimator.validation_fraction,
                stratify=y if self.classifies else None,
                random_state=np.random.RandomState(seed).randint(2**32 - 1, dtype="u8"),
            )
            self.order, self.n_train = np.concatenate([train, validation]), train.size
        self.y, self.y_validation = np.split(y[self.order].astype(np.float64), [self.n_train])
        self.baseline = self._baseline(int(y.max()) + 1 if self.classifies else 0)
        self.rules = Rules(
            int(min(estimator.max_leaf_nodes or y.size, y.size // estimator.min_samples_leaf + 2)),
            int(min(estimator.max_depth or y.size, y.size)),
            int(min(estimator.min_samples_leaf, y.size)),
            float(estimator.l2_regularization),
            float(estimator.learning_rate),
            backwards,
        )
        self._binned: dict[int, tuple[np.ndarray, int, bool]] = {}

    def _baseline(self, n_classes: int) -> np.ndarray:
        eps = np.finfo(np.float64).eps
        if n_classes > 2:
            shares = np.bincount(self.y.astype(int), minlength=n_classes) / self.y.size
            shares = shares.clip(eps, 1 - eps)[None]
            return np.log(shares / gmean(shares, axis=1)).T
        mean = self.y.mean()
        return np.array([[logit(mean.clip(10 * eps, 1 - 10 * eps)) if n_classes else mean]])

    def _bin(self, column: int) -> tuple[np.ndarray, int, bool]:
        """Return each row's bin, the number of bins, and whether training cells are missing."""
        if column not in self._binned:
            cells = np.concatenate([self.x_train[self.order, column], self.x_test[:, column]])
            missing = np.isnan(cells)
            seen = cells[: self.n_train][~missing[: self.n_train]]
            thresholds = thresholds_of(seen)
            bins = np.where(missing, MISSING, thresholds.searchsorted(cells)).astype(np.uint8)
            n_bins = thresholds.size + 1 if seen.size else 0
            self._binned[column] = bins, n_bins, seen.size < self.n_train
        return self._binned[column]

    def _tree(self, columns: np.ndarray) -> Tree:
        bins, n_bins, has_missing = zip(*map(self._bin, columns), strict=True)
        n_leaves, n_rows = self.rules.max_leaves, bins[0].size
        return Tree(
            bins=np.stack(bins, axis=1),
            n_bins=np.array(n_bins, np.int64),
            has_missing=np.array(has_missing, np.int64),
            n_train=self.n_train,
            rows=np.empty(n_rows, np.uint32),
            spare_rows=np.empty(n_rows, np.uint32),
            totals=aligned(columns.size * STRIDE),
            leaves=np.zeros(n_leaves, LEAF),
            lists=aligned((n_leaves, MARGIN + columns.size * STRIDE)),
            lengths=np.zeros((n_leaves, columns.size), np.int32),
            heap=np.zeros(n_leaves, np.uint32),
        )

    def predict(self, columns: np.ndarray) -> np.ndarray | None:
        """Return the raw predictions `[output, test row]`, or None to defer."""
        if self.rules.max_leaves * columns.size * STRIDE * 8 > LIST_BYTES:
            return None
        tree = self._tree(columns)
        # Whether a column with no value at all is an error depends on the version.
        if not tree.n_bins.all():
            return None
        raw = np.repeat(self.baseline, tree.rows.size, axis=1)
        terms = aligned((len(raw), self.n_train, SUM))
        terms[..., ROWS] = 1
        model, n_rounds = (tree, self.y, self.classifies, self.rules), int(self.estimator.max_iter)
        if not self.y_validation.size:
            boost(*model, n_rounds, terms, raw)
            return raw[:, self.order.size :]
        validation, patience = (
            raw[:, self.n_train : self.order.size],
            self.estimator.n_iter_no_change,
        )
        losses = [self._loss(validation)]
        for _ in range(n_rounds):
            boost(*model, 1, terms, raw)
            losses.append(self._loss(validation))
            if len(losses) > patience:
                before = losses[-patience - 1]
                progress = before - self.estimator.tol - min(losses[-patience:])
                if not abs(progress) > _LOSS_ERROR * (before + self.classifies):
                    return None
                if progress < 0:
                    break
        return raw[:, self.order.size :]

    def _loss(self, raw: np.ndarray) -> float:
        y = self.y_validation
        if len(raw) > 1:
            return np.mean(logsumexp(raw, axis=0) - raw[y.astype(int), np.arange(y.size)])
        return np.mean(np.logaddexp(0, raw) - y * raw if self.classifies else (raw - y) ** 2 / 2)
