import numpy as np
import pytest
from engine_checks import (
    BINARY_SCORERS,
    COUNT_SCORERS,
    MULTICLASS_SCORERS,
    REGRESSION_SCORERS,
    check_engine,
    engine_of,
    fitted,
)
from hypothesis import given
from hypothesis import strategies as st
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor

from fsl_duck.data.encoding import Fold
from fsl_duck.engines import Uncovered, gb
from fsl_duck.engines.gb import fitting
from fsl_duck.subsets import subsets_of


def awkward_fold(seed, n_classes, n_rows=150):
    """Return few and many levels, missing cells, a mirror, and a target of very uneven size."""
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(n_rows, 5))
    x[:, 1] = x[:, 1].round() * rng.integers(0, 2)
    x[:, 2] = x[:, 2].round(1)
    y = (x[:, 0] + x[:, 2] + rng.normal(size=n_rows)) ** 5
    if n_classes:
        y = y.argsort().argsort() * n_classes // n_rows
    x[rng.random(x.shape) < [0, 0.2, 0.1, 0.5, 0]] = np.nan
    x[:, 4] = -x[:, 0]
    n_test = n_rows // 3
    x[:n_test, 4] = np.where(rng.random(n_test) < 0.3, np.nan, rng.normal(size=n_test))
    return Fold(x[n_test:], y[n_test:], x[:n_test], y[:n_test], np.arange(5), n_classes)


def model_for(n_classes, **parameters):
    kind = HistGradientBoostingClassifier if n_classes else HistGradientBoostingRegressor
    return kind(**{"max_iter": 5, "min_samples_leaf": 5} | parameters)


def assert_same_bits(estimator, fold, mask, seed=0):
    columns, model = fold.columns(mask), fitted(estimator, fold, mask, seed)
    predict = model.decision_function if fold.n_classes else model.predict
    ours = engine_of(estimator, fold, "accuracy" if fold.n_classes else "r2", [seed])
    expected = np.atleast_2d(predict(fold.x_test[:, columns]).T)
    np.testing.assert_array_equal(ours.fitters[0].predict(columns), expected, strict=True)
    return model


@given(
    seed=st.integers(0, 2**32 - 1),
    n_classes=st.sampled_from([0, 2, 3]),
    n_rows=st.sampled_from([30, 150, 600]),
    mask=st.integers(1, 31),
    parameters=st.fixed_dictionaries(
        {
            "learning_rate": st.sampled_from([0.1, 1.0]),
            "l2_regularization": st.sampled_from([0, 0.7]),
            "max_leaf_nodes": st.sampled_from([31, 2, 6, None]),
            "max_depth": st.sampled_from([None, 1, 4]),
            "min_samples_leaf": st.sampled_from([1, 4, 20]),
        }
    ),
)
def test_predictions_match_to_the_last_bit(seed, n_classes, n_rows, mask, parameters):
    assert_same_bits(
        model_for(n_classes, **parameters), awkward_fold(seed, n_classes, n_rows), mask
    )


@pytest.mark.parametrize("n_classes", [0, 2])
def test_a_default_model_matches(n_classes):
    model = model_for(n_classes, max_iter=100, min_samples_leaf=20)
    assert_same_bits(model, awkward_fold(0, n_classes, 450), 31)


def test_hessians_that_vanish_stop_the_cuts_as_in_sklearn():
    model = model_for(2, learning_rate=3.0, max_iter=20, min_samples_leaf=1)
    assert_same_bits(model, awkward_fold(1, 2), 31)


def test_leaves_with_equal_gains_are_cut_in_sklearns_order():
    x = (np.arange(32)[:, None] >> np.arange(5) & 1).astype(float)
    y = x @ 2.0 ** np.arange(5)
    for n_leaves in range(3, 16):
        model = model_for(0, max_iter=1, min_samples_leaf=1, max_leaf_nodes=n_leaves)
        assert_same_bits(model, Fold(x, y, x, y, np.arange(5), 0), 31)


@pytest.mark.parametrize("n_classes", [0, 2, 3])
def test_a_fit_stops_early_where_sklearn_does(n_classes):
    model = model_for(n_classes, early_stopping=True, n_iter_no_change=3, max_iter=60)
    assert assert_same_bits(model, awkward_fold(0, n_classes), 13, seed=4).n_iter_ < 60


def test_many_rows_stop_early_unasked_and_each_seed_counts():
    fold = awkward_fold(0, 2, 15_003)
    assert check_engine(model_for(2, max_iter=2), fold, [5], (0, 1), "neg_log_loss") == 1


@pytest.mark.parametrize(
    ("n_classes", "scoring"),
    [
        (0, REGRESSION_SCORERS),
        (2, COUNT_SCORERS + BINARY_SCORERS),
        (9, COUNT_SCORERS + MULTICLASS_SCORERS[:1] + MULTICLASS_SCORERS[2:]),
    ],
)
def test_scores_match(n_classes, scoring):
    assert (
        check_engine(model_for(n_classes), awkward_fold(3, n_classes), [4, 31], (0,), scoring) == 1
    )


def test_a_class_that_only_the_test_rows_have():
    fold = awkward_fold(0, 3)
    assert check_engine(model_for(3), fold._replace(y_train=fold.y_train // 2 * 2), [7]) == 1


def test_an_empty_column_and_lists_too_large_are_deferred(monkeypatch):
    monkeypatch.setattr(fitting, "LIST_BYTES", 400_000)
    fold = awkward_fold(0, 2)
    fold.x_train[:, 3] = np.nan
    found = engine_of(model_for(2), fold).evaluate(subsets_of([1, 8, 23], 5))
    assert found.proven.tolist() == [True, False, False]


@pytest.mark.parametrize(
    "parameters",
    [{"loss": "poisson"}, {"max_features": 0.5}, {"max_bins": 16}, {"max_iter": 0}],
    ids=str,
)
def test_other_parameters_are_left_to_sklearn(parameters):
    with pytest.raises(Uncovered, match=next(iter(parameters))):
        engine_of(model_for(0, **parameters), awkward_fold(0, 0), "r2")


def test_the_trial_tells_the_two_ways_with_missing_cells_apart():
    assert [gb.matches_trial(each) for each in (False, True)].count(True) == 1
