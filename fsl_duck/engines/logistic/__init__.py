"""The maximized likelihood of unpenalized logistic regression, for AIC and BIC.

The maximum does not depend on the way there, so each subset starts from its parent, the subset
without its lowest feature, and takes a few Newton steps. `likelihoods.criterion` is the plain twin.
"""

from typing import Any

import numpy as np

from fsl_duck.data.encoding import ALWAYS, Fold
from fsl_duck.engines.base import Engine
from fsl_duck.engines.likelihoods import ALIASED_IN_GLM
from fsl_duck.engines.logistic.newton import BLOCK, Sample, Scratch
from fsl_duck.engines.logistic.parents import Features, maximize
from fsl_duck.metrics import Metric, Need
from fsl_duck.simd.layout import aligned, padded
from fsl_duck.subsets import Subsets

LARGEST_VALUE = 1e50
# With more parameters than this, the plain fit's matrix products are as quick.
MOST_PARAMETERS = 256


class LogisticEngine(Engine):
    name = "logistic"
    needs = frozenset({Need.LIKELIHOOD})
    takes_weights = True
    chunk = 2048

    def __init__(self, estimator: Any, fold: Fold, metric: Metric, seeds: np.ndarray) -> None:
        super().__init__(estimator, fold, metric, seeds)
        self.only_changes("C", "solver", "tol", "max_iter", "random_state")
        self.require(np.isposinf(estimator.C), "C", "no penalty, C=inf")
        self.require_two_classes()
        self.require_values_within(LARGEST_VALUE)
        counted = self.grader.truth.row_weights > 0
        weights = self.grader.truth.row_weights[counted]
        labels = np.unique(fold.y_train[counted], return_inverse=True)[1]
        self._n_free = max(1, int(labels.max(initial=0)))
        self.grader.defined &= bool(labels.any())
        self._sample = Sample(
            _in_blocks(labels == np.arange(1, self._n_free + 1)[:, None]),
            _in_blocks(weights[None])[0],
            bool((weights == 1).all()),
            float(0.99 * np.log(2) * weights.min(initial=np.inf)),
        )

        # The intercept is the first of the kept columns, which are the last feature.
        n_features = fold.column_bits.max(initial=ALWAYS) + 1
        owners = np.append(ALWAYS, fold.column_bits) % (n_features + 1)
        order = np.argsort(owners, kind="stable")
        x = np.insert(fold.x_train[counted], 0, 1, axis=1)
        whole_lengths = np.sqrt(weights @ x**2)
        x[:, 1:] -= x[0, 1:]
        self._widths = np.bincount(owners)
        self._features = Features(
            _in_blocks(x.T[order]),
            np.append(0, self._widths.cumsum()),
            # Between these two lengths, what is left of a column is neither clearly noise nor not.
            (ALIASED_IN_GLM / 100 * whole_lengths)[order],
            np.maximum(ALIASED_IN_GLM * 100 * whole_lengths, 1e-6 * np.sqrt(weights @ x**2))[order],
        )

    def score(self, subsets: Subsets) -> np.ndarray:
        members = np.require(subsets.members, requirements=["C", "W"])
        n_free, length = self._sample.labels.shape
        widest = self._widths[-1] + np.append(self._widths[:-1], 0)[members].sum(axis=1).max()
        n_columns = int(min(widest, max(1, MOST_PARAMETERS // n_free)))
        n_parameters = n_columns * n_free
        scratch = Scratch(
            basis=aligned((n_columns + 1, length)),
            start=aligned((n_free, length)),
            change=aligned((n_free, length)),
            chances=aligned((n_free, length)),
            misses=aligned((n_free, length)),
            curvatures=aligned((2, length)),
            system=np.empty((n_parameters + 1, n_parameters + 1)),
        )
        logits = aligned((members.shape[1] + 1, n_free, length))
        losses, ranks = maximize(members, self._features, self._sample, scratch, logits)
        return self.grader.likelihood(-losses, ranks * n_free)


def _in_blocks(rows: np.ndarray) -> np.ndarray:
    """Pad each row with zeros to whole blocks."""
    filled = aligned((len(rows), padded(rows.shape[1], BLOCK)))
    filled[:, : rows.shape[1]] = rows
    return filled


ENGINE = LogisticEngine
