"""The engine for `SVC` with an RBF kernel: libsvm's fit, bit for bit, in vector instructions."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np

from fsl_duck.data.encoding import Fold
from fsl_duck.engines.base import CLASSES, Engine, Uncovered, is_between
from fsl_duck.engines.base import blocks as cached_runs
from fsl_duck.engines.blocks import Blocks, blocks_in, blocks_of
from fsl_duck.engines.svc.build import installed_build
from fsl_duck.engines.svc.fitter import Fitter, workspace_of
from fsl_duck.engines.svc.machine import Workspace
from fsl_duck.metrics import Metric, Need
from fsl_duck.subsets import Subsets

_MOST_CLASSES = 256
_MOST_WEIGHTS = 2**25


class SupportVectorEngine(Engine):
    name = "svc"
    needs = CLASSES | {Need.DECISIONS}

    def __init__(self, estimator: Any, fold: Fold, metric: Metric, seeds: np.ndarray) -> None:
        super().__init__(estimator, fold, metric, seeds)
        self._check()
        self.blocks = blocks_of(fold)

    def _check(self) -> None:
        given = self.estimator
        self.only_changes("C", "gamma", "tol", "class_weight", "cache_size", "random_state")
        for name in ("C", "tol", "cache_size"):
            self.require(is_between(getattr(given, name), 1e-12, 1e12), name, "1e-12 to 1e12")
        is_gamma = given.gamma in ("scale", "auto") or is_between(given.gamma, 1e-100, 1e100)
        self.require(is_gamma, "gamma", "scale, auto and 1e-100 to 1e100")
        self.require(given.class_weight in (None, "balanced"), "class_weight", "None and balanced")
        self.require_values_within(1e100)
        self.require_two_classes()
        most = min(_MOST_CLASSES, _MOST_WEIGHTS // self.fold.y_train.size)
        if self.grader.truth.seen.size > most:
            raise Uncovered(
                f"The engine for SVC takes up to {most} classes with this many rows. "
                "Merge the rare classes, or use fewer rows."
            )

    @cached_property
    def work(self) -> Workspace:
        """Made for the first fit, since finding the build needs the kernels compiled."""
        if (build := installed_build()) is None:
            raise Uncovered(
                "This scikit-learn's libsvm rounds in a way that the engine for SVC does not know. "
                "A wheel from scikit-learn's own releases should bring it back."
            )
        return workspace_of(self.estimator, self.fold, self.blocks.widths.size, build)

    def score(self, subsets: Subsets) -> np.ndarray:
        fitter = self.fitter = Fitter(self.estimator, self.work)
        scores, places = np.empty(len(subsets)), np.arange(len(subsets))
        n_values = self.fold.y_test.size * self.grader.truth.seen.size
        for batch in subsets.batches():
            _, blocks = blocks_in(self.blocks, batch, subsets.n_features)
            in_batch = places[batch.places]
            for run in cached_runs(batch.masks.size, n_values + blocks.bits.size, least=1):
                at, masks = in_batch[run], batch.masks[run]

                def twins(some: np.ndarray, at: np.ndarray = at) -> np.ndarray:
                    return self.row_keys.of(subsets.members[at[some]])

                found = self._grade(fitter, blocks, masks, twins)
                if (again := np.flatnonzero(np.isnan(found))).size:
                    found[again] = self._grade(fitter, blocks, masks[again], None)
                scores[at] = found
        return scores

    def _grade(
        self, fitter: Fitter, blocks: Blocks, masks: np.ndarray, twins: Callable | None
    ) -> np.ndarray:
        """Fit and score. Without `twins`, every decision value is libsvm's to the last bit."""
        ranks = self.metric.need is Need.DECISIONS
        fits = fitter.fit_each(blocks, masks, ranks, exactly=twins is None)
        if ranks:
            scores = self.grader.decisions(fits.values, fits.errors, twins)
        else:
            scores = self.grader.labels(self.grader.truth.seen[fits.winners])
        return np.where(fits.done, scores, np.nan)


ENGINE = SupportVectorEngine
