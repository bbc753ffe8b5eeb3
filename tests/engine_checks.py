"""The contract that every engine passes: its proven counts are scikit-learn's."""

import warnings

import numpy as np
from sklearn.base import clone
from sklearn.model_selection import StratifiedKFold
from threadpoolctl import threadpool_limits

from fsl_duck.data.encoding import encode
from fsl_duck.engines import engine_for


def folds_of(table, **options):
    with warnings.catch_warnings(action="ignore"):
        splits = list(StratifiedKFold(5).split(table.values, table.y))
    return [encode(table, train, test, **options) for train, test in splits]


def sklearn_counts(estimator, fold, mask, seed):
    model = clone(estimator)
    if "random_state" in model.get_params():
        model.set_params(random_state=int(seed))
    columns = fold.columns(int(mask))
    with warnings.catch_warnings(action="ignore"):
        model.fit(fold.x_train.take(columns, axis=1), fold.y_train)
        predicted = model.predict(fold.x_test.take(columns, axis=1))
    hits = predicted[predicted == fold.y_test]
    return [np.bincount(labels, minlength=fold.n_classes).tolist() for labels in (hits, predicted)]


def check_engine(estimator, fold, masks, seeds=(0,)):
    """Assert that every proven tally is scikit-learn's, and return the share proven."""
    masks, seeds = np.asarray(masks, dtype=np.int64), np.asarray(seeds, dtype=np.int64)
    with threadpool_limits(1):
        tallies = engine_for(estimator, fold).tally(estimator, fold, masks, seeds)
        for mask, counts in zip(masks[tallies.proven], tallies.counts[tallies.proven], strict=True):
            expected = [sklearn_counts(estimator, fold, mask, seed) for seed in seeds]
            assert counts.tolist() == expected, f"mask {mask}"
    return tallies.proven.mean()
