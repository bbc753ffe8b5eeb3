"""The contract that every engine passes: its proven scores are scikit-learn's."""

import warnings

import numpy as np
from sklearn.base import clone
from sklearn.metrics import get_scorer, make_scorer
from sklearn.model_selection import KFold, StratifiedKFold
from threadpoolctl import threadpool_limits

from fsl_duck.data.encoding import encode
from fsl_duck.engines import prepare
from fsl_duck.metrics import metric_named
from fsl_duck.subsets import Subsets, subsets_of

# Between them they read every count, and every value of every class.
COUNT_SCORERS = ("accuracy", "f1_macro", "matthews_corrcoef")
BINARY_SCORERS = ("roc_auc", "average_precision", "neg_log_loss", "neg_brier_score")
MULTICLASS_SCORERS = ("roc_auc_ovr", "roc_auc_ovo_weighted", *BINARY_SCORERS[1:])
REGRESSION_SCORERS = ("r2", "neg_root_mean_squared_error", "neg_mean_absolute_error")

_TAKE_POSITIVE = (
    *("precision", "recall", "f1", "jaccard"),
    *("average_precision", "neg_brier_score", "d2_brier_score"),
)


def folds_of(table, **options):
    splitter = KFold(5) if table.classes is None else StratifiedKFold(5)
    with warnings.catch_warnings(action="ignore"):
        splits = list(splitter.split(table.values, table.y))
    return [encode(table, train, test, **options) for train, test in splits]


def weighted(fold, seed=0):
    """Return the fold with uneven weights, a few of them zero."""
    rng = np.random.default_rng(seed)
    train, test = (rng.integers(0, 12, y.size) / 3 for y in (fold.y_train, fold.y_test))
    return fold._replace(w_train=train, w_test=test)


def engine_of(estimator, fold, scoring="accuracy", seeds=(0,), positive=1):
    return prepare(estimator, fold, metric_named(scoring, positive), np.array(seeds, np.int64))


def sklearn_score(model, x, y, scoring, weights=None, positive=1):
    """Return a fitted model's score, or NaN if scikit-learn refuses it."""
    scorer = get_scorer(scoring)
    if positive != 1 and scoring in _TAKE_POSITIVE:
        scorer = make_scorer(
            scorer._score_func,
            response_method=scorer._response_method,
            greater_is_better=scorer._sign > 0,
            pos_label=positive,
        )
    try:
        with warnings.catch_warnings(action="ignore"):
            return scorer(model, x, y, **({} if weights is None else {"sample_weight": weights}))
    except (ValueError, TypeError):
        return np.nan


def fitted(estimator, fold, mask, seed=0):
    model = clone(estimator)
    if "random_state" in model.get_params():
        model.set_params(random_state=int(seed))
    weights = {} if fold.w_train is None else {"sample_weight": fold.w_train}
    with warnings.catch_warnings(action="ignore"):
        return model.fit(fold.x_train.take(fold.columns(mask), axis=1), fold.y_train, **weights)


def check_engine(estimator, fold, masks, seeds=(0,), scoring=None, positive=1):
    """Assert that every proven score is scikit-learn's, and return the least share proven.

    `masks` are integers or `Subsets`. `scoring` is a name or several, which then share their fits.
    """
    scoring = scoring or (COUNT_SCORERS[1:2] if fold.n_classes else REGRESSION_SCORERS[:1])
    names = [scoring] if isinstance(scoring, str) else scoring
    subsets = masks
    if not isinstance(masks, Subsets):
        widest = max(int(fold.column_bits.max()) + 1, int(max(masks)).bit_length())
        subsets = subsets_of(masks, widest)
    with threadpool_limits(1):
        found = {
            name: engine_of(estimator, fold, name, seeds, positive).evaluate(subsets)
            for name in names
        }
        for place in np.flatnonzero(np.any([each.proven for each in found.values()], axis=0)):
            mask = subsets.mask(place)
            x_test = fold.x_test.take(fold.columns(mask), axis=1)
            for run, seed in enumerate(seeds):
                model = fitted(estimator, fold, mask, seed)
                for name, (scores, proven, _) in found.items():
                    if proven[place]:
                        right = sklearn_score(
                            model, x_test, fold.y_test, name, fold.w_test, positive
                        )
                        ours = scores[place, run]
                        assert abs(ours - right) <= 1e-9 * max(1, abs(right)), (
                            f"{name}, mask {mask}, seed {seed}: {ours} is not {right}"
                        )
    return min(each.proven.mean() for each in found.values())
