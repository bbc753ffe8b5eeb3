"""No built-in model loses its engine, whatever the versions of Python and the libraries."""

import pytest
from engine_checks import check_engine, folds_of
from generated import generated_table

from fsl_duck.scoring.models import BUILT_IN, make_estimator

NEVER_HAD_ONE = {("ridge", False), ("svc", True)}
QUICKER = {"rf": {"n_estimators": 5}, "gb": {"max_iter": 5}}


@pytest.mark.parametrize(
    ("model", "regression"),
    [
        (model, regression)
        for model, kinds in BUILT_IN.items()
        for regression in (False, True)
        if kinds[regression] and (model, regression) not in NEVER_HAD_ONE
    ],
)
def test_a_built_in_model_is_served_by_its_engine(model, regression):
    fold = folds_of(generated_table("plain", n_rows=100))[0]
    if regression:
        y_train, y_test = ((x.sum(axis=1) ** 2).round() for x in (fold.x_train, fold.x_test))
        fold = fold._replace(y_train=y_train, y_test=y_test, n_classes=0)
    estimator = make_estimator(model, QUICKER.get(model, {}), regression)
    assert check_engine(estimator, fold, [1, 6, 27, 63]) == 1
