"""What an engine is: one estimator and one metric, prepared for one fold."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from fsl_duck.data.encoding import ALWAYS, Fold
from fsl_duck.engines.twins import RowKeys
from fsl_duck.metrics import Metric, Need
from fsl_duck.subsets import Batch, Subsets

CLASSES = frozenset({Need.COUNTS, Need.LABELS})
CLASSES_AND_VALUES = CLASSES | {Need.DECISIONS, Need.PROBABILITIES}

# A block of this many float64 values stays in the processor's second cache.
BLOCK_CELLS = 2**16


class Uncovered(Exception):
    """No engine serves a request. The message says why, and what would bring one back."""


class Scores(NamedTuple):
    """`scores[subset, run]` on one fold. Where `proven[subset]` is false, they mean nothing.

    `unconverged` counts the proven fits whose solver stopped at its iteration limit.
    """

    scores: np.ndarray
    proven: np.ndarray
    unconverged: int = 0


class Engine:
    """scikit-learn's scores for many subsets of one fold, with the work shared.

    A subclass prepares in `__init__`, raising `Uncovered` for what it cannot reproduce, and defines
    `score_batch`, or `score` to take the subsets in any other layout. It answers only where its
    answer must equal scikit-learn's on one thread, and gives NaN elsewhere. No score depends on
    the other subsets of a call, nor on earlier calls.
    """

    name: str
    needs: frozenset[Need] = CLASSES
    # Whether it fits weighted rows. Weights of the test rows alone are the grader's business.
    takes_weights = False
    takes_missing = False
    # How many subsets a call should bring, for them to share their work.
    chunk = 1

    def __init__(self, estimator: Any, fold: Fold, metric: Metric, seeds: np.ndarray) -> None:
        self.estimator, self.fold, self.metric, self.seeds = estimator, fold, metric, seeds
        self.model = type(estimator).__name__
        self._refuse_unsupported()
        self.grader = metric.grader(fold.y_train, fold.y_test, fold.n_classes, fold.w_test)
        # `score` adds one for each proven subset and run whose solver hit its iteration limit.
        self.unconverged = 0

    def _refuse_unsupported(self) -> None:
        fold, metric, engine = self.fold, self.metric, f"The engine for {self.model}"
        if metric.need not in self.needs:
            plain = "accuracy" if fold.n_classes else "r2"
            raise Uncovered(
                f"{engine} does not give {metric.need.value}, which {metric.name} needs. "
                f"It serves scores such as {plain}."
            )
        if fold.w_train is not None and not self.takes_weights:
            raise Uncovered(f"{engine} does not weigh rows. It serves runs without --weights.")
        if fold.w_test is not None and not metric.takes_weights:
            raise Uncovered(f"No engine weighs {metric.name}. Leave out --weights.")
        sides = fold.x_train, fold.x_test
        if not self.takes_missing and any(np.isnan(x).any() for x in sides):
            raise Uncovered(
                f"{engine} takes no missing cells. Put a SimpleImputer before the model, "
                "or use the built-in one."
            )

    def only_changes(self, *names: str) -> None:
        """Raise `Uncovered` unless every parameter but those named has scikit-learn's default."""
        defaults = type(self.estimator)().get_params()
        for name, value in self.estimator.get_params(deep=False).items():
            if name not in names and repr(value) != repr(defaults[name]):
                self.require(False, name, f"its default, {defaults[name]!r}")

    def require(self, holds: object, parameter: str, covered: str) -> None:
        """Raise `Uncovered` for a parameter's value unless `holds`, naming the `covered` values."""
        if not holds:
            value = " ".join(repr(getattr(self.estimator, parameter)).split())[:60]
            raise Uncovered(
                f"The engine for {self.model} does not cover {parameter}={value}. "
                f"It covers {covered}."
            )

    def require_values_within(self, largest: float) -> None:
        """Raise `Uncovered` unless no cell is larger in size. A missing cell passes."""
        if any((np.abs(x) > largest).any() for x in (self.fold.x_train, self.fold.x_test)):
            raise Uncovered(
                f"The engine for {self.model} takes values up to {largest:.0e} in size. "
                "Use --scale, or change the unit of the largest column."
            )

    def require_two_classes(self) -> None:
        if self.grader.truth.seen.size < 2:
            raise Uncovered(
                "A fold trains on one class only. Use fewer --folds, or add rows of the others."
            )

    @cached_property
    def row_keys(self) -> RowKeys:
        """The test rows' keys, from which the grader's `twins` are made."""
        return RowKeys(self.fold)

    def evaluate(self, subsets: Subsets) -> Scores:
        """Score subsets that each select a column, once for each `random_state` in `seeds`."""
        self.unconverged = 0
        if self.grader.defined and len(subsets):
            with compiling(self.model):
                found = self.score(subsets)
        else:
            found = np.full(len(subsets), np.nan)
        if found.ndim == 1:
            found = found[:, None]
        proven = ~np.isnan(found[:, 0] if found.shape[1] == 1 else found.sum(axis=1))
        if found.shape[1] != self.seeds.size:
            found = found.repeat(self.seeds.size, axis=1)
        return Scores(found, proven, self.unconverged)

    def score(self, subsets: Subsets) -> np.ndarray:
        """Return float scores by subset, or by subset and run if seeds matter. NaN defers."""
        scores = np.empty(0)
        for batch in subsets.batches():
            found = self.score_batch(fold_of(self.fold, batch, subsets.n_features), batch.masks)
            if not scores.size:
                scores = np.empty((len(subsets), *found.shape[1:]))
            scores[batch.places] = found
        return scores

    def score_batch(self, fold: Fold, masks: np.ndarray) -> np.ndarray:
        """Do as `score` for int64 masks over `fold.column_bits`.

        The fold is `self.fold` itself for a narrow table, and some of its columns for a wide one.
        Masks are distinct, come in any order and use up to 62 bits. Enumeration sends runs of
        consecutive masks.
        """
        raise NotImplementedError


def broken(model: str, step: str, error: Exception) -> Uncovered:
    uncolored = re.sub(r"\x1b\[[0-9;]*m", "", str(error))
    cause = " ".join(uncolored.split())[:200].rstrip(".")
    return Uncovered(
        f"The engine for {model} cannot be {step} here ({type(error).__name__}: {cause}). "
        "Upgrading or reinstalling fsl-duck and numba should bring it back."
    )


@contextmanager
def compiling(model: str) -> Iterator[None]:
    """Raise `Uncovered` if a kernel that is called for the first time cannot be compiled."""
    from numba.core.errors import NumbaError

    try:
        yield
    except NumbaError as error:
        raise broken(model, "compiled", error) from error


def outdated(model: str, libraries: str) -> Uncovered:
    return Uncovered(
        f"The installed {libraries} does not round as the engine for {model} expects. "
        "Upgrading fsl-duck, or going back to older libraries, should bring it back."
    )


def blocks(n_subsets: int, cells_each: int, least: int = 8) -> Iterator[slice]:
    """Cut subsets into blocks whose values stay in the cache, in whole multiples of `least`."""
    size = max(1, BLOCK_CELLS // (max(1, cells_each) * least)) * least
    return (slice(start, min(start + size, n_subsets)) for start in range(0, n_subsets, size))


def is_between(value: Any, low: float, high: float) -> bool:
    """Say whether a parameter is a plain number in a closed range."""
    return isinstance(value, int | float | np.integer) and bool(low <= value <= high)


def fold_of(fold: Fold, batch: Batch, n_features: int) -> Fold:
    """Return the columns of a batch, with its bits as their `column_bits`."""
    if batch.varying.size == n_features:
        return fold
    unused = ALWAYS - 1
    # ALWAYS looks up the last entry.
    bit_of = np.append(np.full(n_features, unused), ALWAYS)
    bit_of[batch.shared], bit_of[batch.varying] = ALWAYS, np.arange(batch.varying.size)
    bits = bit_of[fold.column_bits]
    columns = np.flatnonzero(bits != unused)
    return fold._replace(
        x_train=fold.x_train.take(columns, axis=1),
        x_test=fold.x_test.take(columns, axis=1),
        column_bits=bits[columns],
    )
