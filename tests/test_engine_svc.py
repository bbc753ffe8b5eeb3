import math
import platform

import numpy as np
import pytest
from engine_checks import check_engine, folds_of
from generated import TRAITS, generated_table
from hypothesis import given
from hypothesis import strategies as st
from sklearn.svm import SVC

from fsl_duck.data.encoding import ALWAYS, Fold
from fsl_duck.engines import engine_for, svc
from fsl_duck.engines.svc import kernel
from fsl_duck.simd.powers import power_of_two

MASKS = np.arange(1, 64, 3)

pytestmark = pytest.mark.skipif(
    not svc.rounds_like_libsvm() and platform.machine() not in ("x86_64", "AMD64"),
    reason="this build of libsvm fuses multiplications with additions",
)


def fold_of(x, y, n_tests=10):
    bits = np.arange(x.shape[1])
    return Fold(x[n_tests:], y[n_tests:], x[:n_tests], y[:n_tests], bits, int(y.max()) + 1)


def check_bits(estimator, fold):
    """Assert that every weight, intercept and prediction is libsvm's, and return its model."""
    model = estimator.fit(fold.x_train, fold.y_train)
    sign = -1 if model.classes_.size == 2 else 1
    fitter = svc.Fitter(estimator, fold)
    # The first fit fills the whole kernel matrix; a sparse one makes the next compute on demand.
    for _ in range(2):
        winners = np.zeros_like(fold.y_test)
        assert fitter.predict(np.arange(fold.x_train.shape[1]), winners)
        machine = fitter.work.machine
        assert machine.intercepts.tolist() == (sign * model.intercept_).tolist()
        weights = machine.weights[machine.weights != 0]
        assert sorted(weights) == sorted(sign * model.dual_coef_[model.dual_coef_ != 0])
        assert model.classes_[winners].tolist() == model.predict(fold.x_test).tolist()
        machine.weights[:] = 0
        machine.weights[0, 1] = 1
    return model


@pytest.mark.parametrize("scale", [False, True])
@pytest.mark.parametrize("trait", TRAITS)
def test_tallies_are_scikit_learns(trait, scale):
    fold = folds_of(generated_table(trait), scale=scale)[0]
    assert check_engine(SVC(), fold, MASKS) > 0.9


@given(
    seed=st.integers(0, 2**32 - 1),
    n_rows=st.integers(20, 150),
    n_columns=st.integers(1, 20),
    n_classes=st.integers(2, 5),
    decimals=st.sampled_from([0, 1, 9]),
    cost=st.sampled_from([0.01, 1, 30.0, 1000.0]),
    gamma=st.sampled_from(["scale", "auto", 3.0]),
    tol=st.sampled_from([1e-3, 1e-6]),
    class_weight=st.sampled_from([None, "balanced"]),
)
def test_fits_match_to_the_last_bit(
    seed, n_rows, n_columns, n_classes, decimals, cost, gamma, tol, class_weight
):
    rng = np.random.default_rng(seed)
    y = rng.integers(0, n_classes, n_rows)
    y[-2:] = 0, 1
    x = np.round(rng.normal(size=(n_rows, n_columns)) + y[:, None] / 3, decimals)
    check_bits(SVC(C=cost, gamma=gamma, tol=tol, class_weight=class_weight), fold_of(x, y))


@pytest.mark.parametrize("cache_cells", [0, 5000, svc.CACHE_CELLS])
def test_long_fits_shrink_as_libsvm_does_with_any_cache(monkeypatch, cache_cells):
    monkeypatch.setattr(svc, "CACHE_CELLS", cache_cells)
    rng = np.random.default_rng(0)
    fold = fold_of(np.round(rng.normal(size=(700, 3)), 1), rng.integers(0, 2, 700), n_tests=500)
    assert check_bits(SVC(C=300.0), fold).n_iter_[0] > 10 * fold.y_train.size


def test_offset_data_keeps_libsvms_cancellation():
    rng = np.random.default_rng(0)
    check_bits(SVC(), fold_of(300 + rng.normal(size=(120, 4)), rng.integers(0, 3, 120)))


def test_decisions_of_zero_fall_as_in_libsvm():
    side = np.random.default_rng(0).normal(size=(9, 2)) + 3
    middle = np.zeros((1, 2))
    fold = fold_of(np.vstack([middle, side, -side]), np.repeat([0, 1], [10, 9]), n_tests=1)
    model = check_bits(SVC(C=0.01), fold)
    assert abs(model.decision_function(middle)[0]) < 1e-15


def test_exp_is_within_the_bound_that_the_proof_uses():
    exponents = np.random.default_rng(0).uniform(-900, 1, 10_000)
    error = np.abs(power_of_two(8)(exponents) / np.exp2(exponents) - 1).max()
    assert error < 3 * 0.174**9 / math.factorial(9) < kernel.EXP2_ERROR


def test_high_bits_pinned_columns_and_many_seeds():
    fold = folds_of(generated_table("ties"))[0]
    fold = fold._replace(column_bits=np.array([61, ALWAYS, 0, 40, 40, ALWAYS]))
    assert check_engine(SVC(), fold, [2**61, 0, 2**40 + 1], seeds=(0, 7)) == 1


@pytest.mark.parametrize(("factor", "offset"), [(1e160, 0), (1e-160, 0), (1, 1e8)])
def test_extreme_magnitudes_are_deferred(factor, offset):
    fold = folds_of(generated_table("plain"))[0]
    fold = fold._replace(x_train=fold.x_train * factor + offset)
    assert check_engine(SVC(), fold, MASKS) == 0


@pytest.mark.parametrize(
    "change",
    [{"kernel": "linear"}, {"C": -1}, {"gamma": "x"}, {"max_iter": 5}, {"break_ties": True}],
)
def test_other_parameters_are_not_covered(change):
    assert engine_for(SVC(**change), folds_of(generated_table("plain"))[0]) is None


def test_folds_that_scikit_learn_refuses_are_not_covered():
    fold = folds_of(generated_table("missing"), fill=False)[0]
    assert engine_for(SVC(), fold) is None
    fold = folds_of(generated_table("plain"))[0]
    assert engine_for(SVC(), fold._replace(y_train=fold.y_train * 0)) is None
