import math

import numpy as np
import pytest
from engine_checks import check_engine, engine_of, folds_of
from generated import TRAITS, generated_table
from hypothesis import given
from hypothesis import strategies as st
from sklearn.svm import SVC

from fsl_duck.data.encoding import ALWAYS, Fold
from fsl_duck.engines import Uncovered, svc
from fsl_duck.engines.blocks import blocks_of
from fsl_duck.engines.svc import build, fitter, kernel
from fsl_duck.simd.powers import power_of_two
from fsl_duck.subsets import space_of

MASKS = np.arange(1, 64, 3)


def fold_of(x, y, n_tests=10):
    bits = np.arange(x.shape[1])
    return Fold(x[n_tests:], y[n_tests:], x[:n_tests], y[:n_tests], bits, int(y.max()) + 1)


def one_hot(codes, width):
    return (codes[:, None] == np.arange(width)).astype(float)


def check_bits(estimator, fold):
    """Assert that every weight, intercept and decision is libsvm's, and return its model."""
    model = estimator.fit(fold.x_train, fold.y_train)
    decisions = np.atleast_2d(model.decision_function(fold.x_test).T)
    sign = -1 if model.classes_.size == 2 else 1
    blocks, everything = blocks_of(fold), np.array([2**62 - 1])
    fitting = fitter.Fitter(estimator, engine_of(estimator, fold).work)
    # The first fit fills the whole kernel matrix; a sparse one makes the next compute on demand.
    for exactly in (True, False):
        fits = fitting.fit_each(blocks, everything, ranks=True, exactly=exactly)
        assert fits.done[0]
        assert (np.abs(fits.values[0] - decisions) <= (0 if exactly else fits.errors[0])).all()
        machine, winners = fitting.work.machine, fits.winners[0]
        assert machine.intercepts.tolist() == (sign * model.intercept_).tolist()
        weights = machine.weights[machine.weights != 0]
        assert sorted(weights) == sorted(sign * model.dual_coef_[model.dual_coef_ != 0])
        assert model.classes_[winners].tolist() == model.predict(fold.x_test).tolist()
        machine.weights[:] = 0
        machine.weights[0, 1] = 1
    return model


@pytest.mark.parametrize("scale", [False, True])
@pytest.mark.parametrize("trait", TRAITS)
def test_scores_are_scikit_learns(trait, scale):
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


@pytest.mark.parametrize("cache_cells", [0, 5000, fitter.CACHE_CELLS])
def test_long_fits_shrink_as_libsvm_does_with_any_cache(monkeypatch, cache_cells):
    monkeypatch.setattr(fitter, "CACHE_CELLS", cache_cells)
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


@pytest.mark.parametrize("n_numbers", [0, 2])
@pytest.mark.parametrize("gamma", ["scale", "auto"])
def test_one_hot_blocks_fit_as_their_columns(n_numbers, gamma):
    rng, widths = np.random.default_rng(0), [90, 3, 25]
    blocks = [one_hot(rng.integers(-1, width, 120), width) for width in widths]
    x = np.hstack([*blocks[:2], rng.normal(size=(120, n_numbers)), blocks[2]])
    bits = np.repeat(np.arange(4), [90, 3, n_numbers, 25])
    fold = fold_of(x, rng.integers(0, 2, 120), n_tests=30)._replace(column_bits=bits)
    check_bits(SVC(gamma=gamma), fold)
    masks = [1, 2, 3, 8, 9, 13, 15]
    assert check_engine(SVC(gamma=gamma), fold, masks, scoring=("f1_macro", "roc_auc")) == 1


def test_a_rough_gamma_is_made_exact_for_a_decision_of_zero():
    x = one_hot(np.array([20, *range(20)]), 21)
    fold = fold_of(x, np.arange(21) % 2, n_tests=1)._replace(column_bits=np.zeros(21, int))
    blocks = blocks_of(fold)
    fitting = fitter.Fitter(SVC(), engine_of(SVC(), fold).work)
    assert not fitting.fit_each(blocks, np.array([1]), ranks=False, exactly=False).done[0]
    assert check_engine(SVC(), fold, [1]) == 1


@pytest.mark.parametrize("trait", ["plain", "ties", "nominal"])
@pytest.mark.parametrize(("n_classes", "positive"), [(2, 0), (2, 1), (3, 1)])
def test_ranking_scores_are_scikit_learns(trait, n_classes, positive):
    table = generated_table(trait, n_rows=90, n_classes=n_classes)
    scoring = ("roc_auc", "average_precision")[n_classes - 2 :]
    fold = folds_of(table)[0]
    assert check_engine(SVC(), fold, MASKS[::3], scoring=scoring, positive=positive) == 1


def test_rows_too_far_off_to_tell_apart_tie_as_in_libsvm():
    rng = np.random.default_rng(0)
    fold = fold_of(rng.normal(size=(90, 2)), np.arange(90) % 2, n_tests=30)
    fold.x_test[:] *= 8
    assert check_engine(SVC(), fold, [1, 2, 3], scoring="roc_auc") == 1


def test_pairs_of_a_wide_table_match_sklearn():
    fold = fold_of(np.random.default_rng(0).integers(0, 3, (50, 70)) / 3, np.arange(50) % 2)
    subsets = space_of(70, max_features=2).subsets(range(2400, 2420))
    assert check_engine(SVC(), fold, subsets, scoring="roc_auc") == 1


def test_the_trial_shrinks_and_tells_builds_apart():
    fold = build.trial_fold()
    assert check_bits(SVC(C=build.TRIAL.C), fold).n_iter_[0] > 2 * fold.y_train.size
    assert len({build.decisions_under(each).tobytes() for each in build.BUILDS}) == len(
        build.BUILDS
    )


@pytest.mark.parametrize(
    ("fused", "intercept"), [(False, 5.551115123125783e-17), (True, 2.1649348980190553e-15)]
)
def test_either_solver_gives_what_its_wheel_was_seen_to(fused, intercept):
    # From scikit-learn 1.10 for Linux, on x86-64 and on aarch64. All of it is rounding.
    x, y = (np.arange(240) ** 2 % 41).reshape(80, 3) / 8, np.arange(80) % 2
    fold, model = Fold(x, y, x, y, np.zeros(3, int), 2), SVC(C=30.3, gamma=0.5)
    fitting = fitter.Fitter(model, fitter.workspace_of(model, fold, 3, build.Build(fused, 1)))
    fitting.fit_each(blocks_of(fold), np.array([1]), ranks=False, exactly=False)
    assert fitting.work.machine.intercepts.tolist() == [intercept]


def test_an_unknown_build_is_not_covered(monkeypatch):
    monkeypatch.setattr(svc, "installed_build", lambda: None)
    with pytest.raises(Uncovered, match="rounds"):
        check_engine(SVC(), build.trial_fold(), [1])


def test_exp_is_within_the_bound_that_the_proof_uses():
    exponents = np.random.default_rng(0).uniform(-900, 1, 10_000)
    error = np.abs(power_of_two(8)(exponents) / np.exp2(exponents) - 1).max()
    assert error < 3 * 0.174**9 / math.factorial(9) < kernel.EXP2_ERROR


def test_high_bits_pinned_columns_and_many_seeds():
    fold = folds_of(generated_table("ties"))[0]
    fold = fold._replace(column_bits=np.array([61, ALWAYS, 0, 40, 40, ALWAYS]))
    assert check_engine(SVC(), fold, [2**61, 0, 2**40 + 1], seeds=(0, 7)) == 1


@pytest.mark.parametrize(("factor", "offset"), [(1e-160, 0), (1, 1e8)])
def test_extreme_magnitudes_are_deferred(factor, offset):
    fold = folds_of(generated_table("plain"))[0]
    fold = fold._replace(x_train=fold.x_train * factor + offset)
    assert check_engine(SVC(), fold, MASKS) == 0


@pytest.mark.parametrize(
    "change",
    [{"kernel": "linear"}, {"C": -1}, {"gamma": "x"}, {"max_iter": 5}, {"break_ties": True}],
)
def test_other_parameters_are_not_covered(change):
    with pytest.raises(Uncovered, match=next(iter(change))):
        engine_of(SVC(**change), folds_of(generated_table("plain"))[0])


def test_folds_that_scikit_learn_refuses_are_not_covered():
    fold = folds_of(generated_table("plain"))[0]
    for change in (
        {"x_train": fold.x_train * np.nan},
        {"x_test": fold.x_test + np.inf},
        {"y_train": fold.y_train * 0},
    ):
        with pytest.raises(Uncovered):
            engine_of(SVC(), fold._replace(**change))
