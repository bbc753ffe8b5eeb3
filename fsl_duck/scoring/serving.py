"""One fold of a model: its engine where one proves the score, and scikit-learn elsewhere."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from fsl_duck.data.encoding import ALWAYS, Fold
from fsl_duck.engines import Engine, Uncovered, has_engine, prepare
from fsl_duck.progress import say
from fsl_duck.scoring.building import KD_TREE_COLUMNS, computes_in_float32, has_wide_integer_knn
from fsl_duck.scoring.fitting import Fitter
from fsl_duck.scoring.isolation import isolated
from fsl_duck.scoring.models import names_categories
from fsl_duck.scoring.preparation import as_array, holds_numbers
from fsl_duck.scoring.weights import wants_weights
from fsl_duck.subsets import Subsets

# Each treats every column on its own, so one fit on all of them serves every subset.
_COLUMN_STEPS = ("StandardScaler", "MinMaxScaler", "MaxAbsScaler", "RobustScaler", "SimpleImputer")


class ModelFold:
    """`slow_reason` says why there is no engine, and what would bring one back."""

    def __init__(self, fitter: Fitter, slow_reason: str | None) -> None:
        self.fitter, self.slow_reason = fitter, slow_reason
        self._has_wide_integers = has_wide_integer_knn(fitter.learner)
        self._sums_by_row = _sums_by_row(fitter)
        self._engine: Engine | None = None
        if slow_reason is None:
            try:
                with isolated():
                    self._engine = _prepare_engine(fitter)
            except Exception as error:
                self.slow_reason = _reason(error)

    @property
    def engine_name(self) -> str:
        return "sklearn" if self._engine is None else self._engine.name

    @property
    def chunk(self) -> int:
        return 1 if self._engine is None else self._engine.chunk

    def scores(self, subsets: Subsets) -> tuple[np.ndarray, int]:
        """Return scores by subset and run, and how many of the fits did not converge."""
        scores, proven, unconverged = self._engine_scores(subsets)
        if not proven.all():
            left = np.flatnonzero(~proven)
            masks = [subsets.mask(place) for place in left.tolist()]
            scores[left], more = self.fitter.scores(masks, self.fitter.learner.seeds)
            unconverged += more
        return scores, unconverged

    def _engine_scores(self, subsets: Subsets) -> tuple[np.ndarray, np.ndarray, int]:
        if self._engine is not None:
            try:
                with isolated():
                    scores, proven, unconverged = self._engine.evaluate(subsets)
                if (is_same := self._sees_same_input(subsets)) is not None:
                    proven &= is_same
                return scores, proven, unconverged
            except Exception as error:
                self._engine, self.slow_reason = None, _reason(error)
                say(f"scikit-learn takes over, which is slower. {self.slow_reason}")
        n_runs = self.fitter.learner.seeds.size
        return np.empty((len(subsets), n_runs)), np.zeros(len(subsets), bool), 0

    def _sees_same_input(self, subsets: Subsets) -> np.ndarray | None:
        """Mark the subsets on which the engine's matrix acts as the user's input; None for all."""
        bits = self.fitter.bits
        if self._has_wide_integers:
            return subsets.sizes <= KD_TREE_COLUMNS - (bits.size - subsets.n_features)
        if self._sums_by_row:
            # An array of one column is summed as a column, whatever its order.
            return subsets.sizes > 1 - np.count_nonzero(bits == ALWAYS)
        return None


def _reason(error: Exception) -> str:
    if isinstance(error, Uncovered):
        return " ".join(str(error).split())
    cause = f"{type(error).__name__}: {error}".strip().splitlines()[0].rstrip(".")
    return f"The engine failed ({cause}). Reinstalling fsl-duck and numba may bring it back."


def _prepare_engine(fitter: Fitter) -> Engine:
    from sklearn.base import clone

    learner = fitter.learner
    *steps, model = _steps(learner.estimator)
    for step in steps:
        name = type(step).__name__
        if name not in _COLUMN_STEPS or not type(step).__module__.startswith("sklearn."):
            raise Uncovered(
                f"The pipeline's {name} has no engine. Before a built-in kind of model, "
                f"these have: {', '.join(_COLUMN_STEPS)}."
            )
        if getattr(step, "add_indicator", False):
            raise Uncovered("SimpleImputer adds columns. Without add_indicator it has an engine.")
    if computes_in_float32(learner):
        raise Uncovered("The engines work in float64. Convert the float32 columns with astype.")
    state = getattr(model, "random_state", None)
    if isinstance(state, np.random.RandomState):
        raise Uncovered("random_state is a generator. Give a number to use the engine.")
    seeds = learner.seeds if state is None else np.array([state], dtype=np.int64)
    if not has_engine(model) or fitter.metric is None:
        # The engines word these refusals, and need no columns for that.
        none = Fitter(fitter.table.take_columns([]), learner, fitter.split, fitter.bits[:0])
        return prepare(model, none.fold, fitter.metric, seeds)
    fold = _numeric_fold(fitter, model)
    for step in steps:
        fold = _transformed(fold, clone(step), "C" if _sums_by_row(fitter) else "F")
    if isinstance(weights := getattr(model, "class_weight", None), dict):
        labels = learner.labels.tolist()
        if not set(weights) <= set(labels):
            raise Uncovered("class_weight has a key that is no class. Leave it out.")
        by_position = {labels.index(label): weight for label, weight in weights.items()}
        model = clone(model).set_params(class_weight=by_position)
    return prepare(
        model, fold if wants_weights(model) else fold._replace(w_train=None), fitter.metric, seeds
    )


def _steps(estimator: Any) -> Iterator[Any]:
    from sklearn.pipeline import Pipeline

    if type(estimator) is not Pipeline:
        yield estimator
        return
    for _, step in estimator.steps:
        if step is not None and step != "passthrough":
            yield from _steps(step)


def _sums_by_row(fitter: Fitter) -> bool:
    """Say whether a pipeline of the user's averages the columns of a row-major array."""
    learner = fitter.learner
    is_array = learner.preparation.as_array or (
        learner.on_matrix and learner.preparation.scales_by_row
    )
    return is_array and any(
        hasattr(step, "with_mean") or getattr(step, "strategy", None) == "mean"
        for step in _steps(learner.estimator)
    )


def _numeric_fold(fitter: Fitter, model: Any) -> Fold:
    """Return the fold as the first step of the estimator reads it."""
    if names_categories(model):
        raise Uncovered("No engine splits on categories. Leave out categorical_features.")
    if fitter.learner.preparation.is_all_numbers(fitter.table):
        return fitter.fold
    frames, bits = fitter.frames
    dtypes = list(frames[0].dtypes)
    splits_on_levels = hasattr(model, "categorical_features") and "category" in map(str, dtypes)
    if splits_on_levels or not all(map(holds_numbers, dtypes)):
        raise Uncovered(
            f"{type(model).__name__} takes the nominal columns as they are, which no engine does. "
            "One-hot code them first, or use a built-in model."
        )
    x_train, x_test = (as_array(x).astype(float) for x in frames)
    return fitter.fold._replace(x_train=x_train, x_test=x_test, column_bits=bits)


def _transformed(fold: Fold, step: Any, order: Any) -> Fold:
    x_train, x_test = (np.array(x, order=order) for x in (fold.x_train, fold.x_test))
    is_weighted = fold.w_train is not None and wants_weights(step)
    step.fit(x_train, **({"sample_weight": fold.w_train} if is_weighted else {}))
    x_train, x_test = (np.ascontiguousarray(step.transform(x)) for x in (x_train, x_test))
    if x_train.shape != fold.x_train.shape:
        raise Uncovered(
            "SimpleImputer drops a column that is empty in a fold. "
            "With keep_empty_features=True it has an engine."
        )
    return fold._replace(x_train=x_train, x_test=x_test)
