import itertools
import math
import warnings

import numpy as np
import pytest
from engine_checks import (
    BINARY_SCORERS,
    MULTICLASS_SCORERS,
    check_engine,
    engine_of,
    folds_of,
    weighted,
)
from generated import TRAITS, generated_table
from hypothesis import given
from hypothesis import strategies as st
from numba import njit
from scipy.optimize._dcsrch import DCSRCH
from scipy.special import expit
from sklearn.linear_model import LogisticRegression
from threadpoolctl import threadpool_limits

from fsl_duck.data.encoding import ALWAYS, Fold
from fsl_duck.engines import Uncovered, lr
from fsl_duck.engines.lr.exact import centers_intercepts, exact_scores, fit_exactly
from fsl_duck.engines.lr.exp import exponentiate, library_doubt
from fsl_duck.engines.lr.replay import replay
from fsl_duck.engines.lr.search import Trial, advance, begin, is_acceptable
from fsl_duck.engines.twins import product_kinds
from fsl_duck.subsets import subsets_of

MASKS = np.arange(1, 64, 9)


def random_fold(seed, n_rows, n_columns, n_classes, spread):
    """Columns differ in scale by up to `spread` powers of ten."""
    rng = np.random.default_rng(seed)
    y = rng.permutation(np.arange(n_rows) % n_classes)
    x = rng.normal(size=(n_rows, n_columns)) + rng.normal(size=(n_classes, n_columns))[y]
    x *= 10 ** rng.uniform(0, spread, n_columns)
    return Fold(x, y, x[:20] * 0.9, y[:20], np.arange(n_columns), n_classes)


def fitted(estimator, fold, mask=2**62 - 1):
    with warnings.catch_warnings(action="ignore"), threadpool_limits(1):
        return estimator.fit(fold.x_train.take(fold.columns(mask), axis=1), fold.y_train)


def replayed(estimator, fold):
    """Return whether the replay trusts itself, and its scores as `decision_function` has them."""
    task, columns = engine_of(estimator, fold).task, np.arange(fold.column_bits.size)
    _, errors = replay(task, columns, np.array([0, columns.size]), fold.y_test.size)
    return errors[0] == 0, task.test_scores[0, :, : fold.y_test.size].T.squeeze()


SHAPES = {
    "seed": st.integers(0, 2**32 - 1),
    "n_rows": st.integers(12, 500),
    "n_columns": st.integers(1, 12),
    "n_classes": st.integers(2, 6),
}


@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize("trait", TRAITS)
def test_counts_are_scikit_learns(trait, n_classes):
    fold = folds_of(generated_table(trait, n_classes=n_classes), scale=n_classes == 3)[0]
    assert check_engine(LogisticRegression(), fold, MASKS) == 1


@given(**SHAPES, spread=st.integers(0, 5), cost=st.sampled_from([0.01, 1.0, math.inf]))
def test_exact_fits_match_to_the_last_bit(seed, n_rows, n_columns, n_classes, spread, cost):
    fold = random_fold(seed, n_rows, n_columns, n_classes, spread)
    model = fitted(LogisticRegression(C=cost), fold)
    with threadpool_limits(1):
        settings = engine_of(model, fold).settings
        table, unconverged = fit_exactly(fold.x_train, fold.y_train, n_classes, settings)
    scores = exact_scores(fold.x_test, table).squeeze()
    assert scores.tolist() == model.decision_function(fold.x_test).tolist()
    assert unconverged == (model.n_iter_[0] == 100)


@given(**SHAPES, cost=st.sampled_from([0.01, 1.0]), tol=st.sampled_from([1e-2, 1e-4]))
def test_replay_stops_where_scikit_learn_stops(seed, n_rows, n_columns, n_classes, cost, tol):
    fold = random_fold(seed, n_rows, n_columns, n_classes, spread=0.2)
    model = fitted(LogisticRegression(C=cost, tol=tol), fold)
    trusted, scores = replayed(model, fold)
    assert trusted
    np.testing.assert_allclose(scores, model.decision_function(fold.x_test), rtol=0, atol=1e-8)


@pytest.mark.parametrize("factor", [1e-3, 0.05, 30.0, 300.0])
@pytest.mark.parametrize("n_classes", [2, 3])
def test_replay_follows_line_searches_that_lengthen_or_shorten(factor, n_classes):
    fold = random_fold(0, 90, 1, n_classes, spread=0)
    fold = fold._replace(x_train=fold.x_train * factor, x_test=fold.x_test * factor)
    model = fitted(LogisticRegression(C=1e4), fold)
    _, scores = replayed(model, fold)
    np.testing.assert_allclose(scores, model.decision_function(fold.x_test), rtol=0, atol=1e-6)


def test_replay_distrusts_a_fit_that_column_order_changes():
    fold = random_fold(0, 200, 8, 4, spread=3)
    model = fitted(LogisticRegression(max_iter=5000), fold)
    mirrored = fold._replace(x_train=fold.x_train[:, ::-1])
    other = fitted(LogisticRegression(max_iter=5000), mirrored)
    assert model.n_iter_[0] != other.n_iter_[0]
    assert not replayed(model, fold)[0]


def test_tied_classes_go_to_the_exact_fit():
    fold = random_fold(0, 30, 2, 3, spread=0)
    x, y = np.tile(fold.x_train, (2, 1)), np.append(fold.y_train, fold.y_train + 3)
    fold = fold._replace(x_train=x, y_train=y, n_classes=6)
    assert not replayed(LogisticRegression(), fold)[0]
    assert check_engine(LogisticRegression(), fold, [1, 2, 3]) == 1


def test_fits_at_the_iteration_limit_are_counted():
    fold, estimator = random_fold(1, 80, 4, 3, spread=2), LogisticRegression(max_iter=60)
    masks = np.arange(1, 16)
    expected = sum(fitted(estimator, fold, mask).n_iter_[0] == 60 for mask in masks)
    assert 0 < expected < masks.size
    assert engine_of(estimator, fold).evaluate(subsets_of(masks, 4)).unconverged == expected
    assert check_engine(estimator, fold, masks) == 1


def test_exp_is_the_librarys():
    rng = np.random.default_rng(0)
    edges = [0.0, -1e-300, -699.99, -700.01, -744.0, -746.0, -1e300, -math.inf]
    x = np.append(-(10 ** rng.uniform(-5, 3, 200_000)), edges)
    expected = [math.exp(value) for value in x]
    njit(lambda *arguments: exponentiate(*arguments))(x, library_doubt(), np.empty(x.size, "u4"))
    assert x.tolist() == expected


def test_high_bits_pinned_columns_and_many_seeds():
    fold = folds_of(generated_table("ties"))[0]
    fold = fold._replace(column_bits=np.array([61, ALWAYS, 0, 40, 40, ALWAYS]))
    assert check_engine(LogisticRegression(), fold, [2**61, 0, 2**40 + 1], seeds=(0, 7)) == 1


@pytest.mark.parametrize("factor", [1e-300, 1e-9, 1e12, 1e150, 1e300])
@pytest.mark.parametrize("n_classes", [2, 3])
def test_extreme_magnitudes_give_no_wrong_score(factor, n_classes):
    fold = random_fold(0, 40, 3, n_classes, spread=0)
    fold = fold._replace(x_train=fold.x_train * factor, x_test=fold.x_test * factor)
    assert check_engine(LogisticRegression(), fold, [1, 6, 7]) == 1 or factor > 1e100


@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize("trait", ["plain", "ties", "nominal"])
def test_ranking_and_probability_scores_are_scikit_learns(trait, n_classes):
    fold = folds_of(generated_table(trait, n_rows=75, n_classes=n_classes), scale=True)[0]
    scorers = BINARY_SCORERS if n_classes == 2 else MULTICLASS_SCORERS
    assert (
        check_engine(
            LogisticRegression(), fold, [1, 5, 21, 63], scoring=scorers, positive=n_classes - 2
        )
        == 1
    )


def test_equal_rows_need_no_exact_fit_where_blas_rounds_them_alike(monkeypatch):
    fold = random_fold(0, 80, 3, 2, spread=0)
    fold = fold._replace(x_test=np.tile(fold.x_test[:8], (4, 1)), y_test=np.arange(32) % 3 % 2)
    if len(set(product_kinds(32, 3, 1))) == 1:
        monkeypatch.delattr(lr.Logistic, "_exactly")
    assert check_engine(LogisticRegression(), fold, [7], scoring=BINARY_SCORERS) == 1


@pytest.mark.parametrize("n_rows", [9, 14, 23])
def test_equal_rows_that_blas_rounds_apart_rank_as_in_scikit_learn(n_rows):
    fold = random_fold(0, 80, 8, 2, spread=0)
    fold = fold._replace(x_test=fold.x_test[np.arange(n_rows) % 3], y_test=np.arange(n_rows) % 2)
    assert check_engine(LogisticRegression(), fold, range(240, 256), scoring="roc_auc") == 1


@pytest.mark.parametrize("n_classes", [2, 3])
def test_wide_one_hot_features_are_replayed_from_their_codes(monkeypatch, n_classes):
    fold, rng = random_fold(0, 400, 2, n_classes, spread=0), np.random.default_rng(0)
    train, test = (
        np.hstack(
            [
                np.eye(150)[rng.integers(150, size=len(x))],
                x,
                np.eye(41)[y * 9 + rng.integers(23, size=len(x)), :40],
            ]
        )
        for x, y in ((fold.x_train, fold.y_train), (fold.x_test, fold.y_test))
    )
    fold = fold._replace(
        x_train=train, x_test=test, column_bits=np.repeat([0, 1, 2, 3], [150, 1, 1, 40])
    )
    monkeypatch.delattr(lr.Logistic, "_exactly")
    assert (
        check_engine(
            LogisticRegression(), fold, [3, 10, 15], scoring=["f1_macro", "neg_brier_score"]
        )
        == 1
    )


@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize("class_weight", [None, "balanced", {0: 2.5}])
def test_weighted_fits_are_scikit_learns(n_classes, class_weight):
    fold = weighted(random_fold(0, 61, 3, n_classes, spread=2))
    estimator, scorers = LogisticRegression(class_weight=class_weight), ["f1_macro", "neg_log_loss"]
    assert check_engine(estimator, fold, [1, 7], scoring=scorers) == 1
    assert check_engine(estimator, fold._replace(w_train=None), [1, 7], scoring=scorers) == 1


def test_the_penalty_may_have_its_newest_name():
    name = "alpha" if "alpha" in LogisticRegression().get_params() else "C"
    estimator, fold = LogisticRegression(**{name: 0.3}), random_fold(0, 60, 3, 3, spread=3)
    assert check_engine(estimator, fold, [1, 7], scoring="neg_log_loss") == 1


@pytest.mark.parametrize(
    ("name", "value"),
    [("solver", "saga"), ("C", 0), ("max_iter", 0), ("l1_ratio", 1), ("class_weight", {7: 2})],
)
def test_other_parameters_are_named_as_not_covered(name, value):
    with pytest.raises(Uncovered, match=f"does not cover {name}="):
        engine_of(LogisticRegression(**{name: value}), folds_of(generated_table("plain"))[0])


def test_a_changed_scipy_routine_turns_the_engine_off(monkeypatch):
    def refuse(*arguments):
        raise TypeError("takes other arguments")

    monkeypatch.setattr("fsl_duck.engines.lr.exact.fit_exactly", refuse)
    monkeypatch.setattr(lr, "centers_intercepts", centers_intercepts.__wrapped__)
    with pytest.raises(Uncovered, match="SciPy does not round"):
        engine_of(LogisticRegression(), folds_of(generated_table("plain"))[0])


def scipys_steps(line, step):
    steps = []
    search = DCSRCH(
        lambda at: steps.append(at) or line(at)[0], lambda at: line(at)[1], 1e-3, 0.9, 0.1, 0, 1e10
    )
    search(step, *line(0.0))
    return steps


def convex_line(rng):
    """Return the loss and slope of a falling line that meets a few rounded corners."""
    corners, sharpness, slopes = 10 ** rng.uniform([[-2], [-1], [-1]], [[2], [3], [3]], (3, 3))

    def line(step):
        past = (step - corners) * sharpness
        loss = slopes @ (np.logaddexp(0, past) / sharpness) + 1e-3 * step**2 - step
        return loss, slopes @ expit(past) + 2e-3 * step - 1

    return line


def follows(line, steps):
    """Assert that each of scipy's trials leads us to its next. Return False if we gave up."""
    origin, gaps = Trial(0.0, *line(0.0)), np.zeros(1)
    search = begin(origin)
    for step, expected in itertools.pairwise(steps):
        trial = Trial(step, *line(step))
        assert not is_acceptable(origin, trial, gaps)
        search, proposed = advance(search, origin, trial, gaps)
        if math.isnan(proposed):
            return False
        assert proposed == pytest.approx(expected, rel=1e-6)
    return is_acceptable(origin, Trial(steps[-1], *line(steps[-1])), gaps)


def test_line_search_tries_scipys_steps():
    rng = np.random.default_rng(0)
    lines = [line for _ in range(1500) if (line := convex_line(rng))(0.0)[1] < 0]
    assert sum(follows(line, scipys_steps(line, 1.0)) for line in lines) > 0.8 * len(lines) > 200
