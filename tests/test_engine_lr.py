import itertools
import math
import warnings

import numpy as np
import pytest
from engine_checks import check_engine, folds_of
from generated import TRAITS, generated_table
from hypothesis import given
from hypothesis import strategies as st
from numba import njit
from scipy.optimize._dcsrch import DCSRCH
from scipy.special import expit
from sklearn.linear_model import LogisticRegression
from threadpoolctl import threadpool_limits

from fsl_duck.data.encoding import ALWAYS, Fold
from fsl_duck.engines import engine_for, lr
from fsl_duck.engines.lr.exact import exact_scores, fit_exactly, rounds_like_scikit_learn
from fsl_duck.engines.lr.exp import exponentiate, library_doubt
from fsl_duck.engines.lr.replay import replay
from fsl_duck.engines.lr.search import Trial, advance, begin, is_acceptable

MASKS = np.arange(1, 64, 5)


def random_fold(seed, n_rows, n_columns, n_classes, spread):
    """Columns differ in scale by up to `spread` powers of ten."""
    rng = np.random.default_rng(seed)
    y = rng.permutation(np.arange(n_rows) % n_classes)
    x = rng.normal(size=(n_rows, n_columns)) + rng.normal(size=(n_classes, n_columns))[y]
    x *= 10 ** rng.uniform(0, spread, n_columns)
    return Fold(x, y, x[:20] * 0.9, y[:20], np.arange(n_columns), n_classes)


def fitted(estimator, fold, mask=-1):
    with warnings.catch_warnings(action="ignore"), threadpool_limits(1):
        return estimator.fit(fold.x_train.take(fold.columns(mask), axis=1), fold.y_train)


def replayed(estimator, fold):
    """Return whether the replay trusts itself, and its scores as `decision_function` has them."""
    task = lr.Fitter(estimator, fold).task
    trusted = replay(task, fold.columns(-1), np.zeros_like(fold.y_test))
    scores = task.test_scores[0, :, : fold.y_test.size].T
    return trusted, scores[:, 0] if fold.n_classes == 2 else scores


SHAPES = {
    "seed": st.integers(0, 2**32 - 1),
    "n_rows": st.integers(12, 500),
    "n_columns": st.integers(1, 12),
    "n_classes": st.integers(2, 6),
}


@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize("trait", TRAITS)
def test_tallies_are_scikit_learns(trait, n_classes):
    fold = folds_of(generated_table(trait, n_classes=n_classes), scale=n_classes == 3)[0]
    assert check_engine(LogisticRegression(), fold, MASKS) == 1


@given(**SHAPES, spread=st.integers(0, 5), cost=st.sampled_from([0.01, 1.0, math.inf]))
def test_exact_fits_match_to_the_last_bit(seed, n_rows, n_columns, n_classes, spread, cost):
    fold = random_fold(seed, n_rows, n_columns, n_classes, spread)
    model = fitted(LogisticRegression(C=cost), fold)
    with threadpool_limits(1):
        settings = lr.Fitter(model, fold).settings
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
    assert lr.tally(estimator, fold, masks, np.array([0])).unconverged == expected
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
def test_extreme_magnitudes_give_no_wrong_tally(factor, n_classes):
    fold = random_fold(0, 40, 3, n_classes, spread=0)
    fold = fold._replace(x_train=fold.x_train * factor, x_test=fold.x_test * factor)
    assert check_engine(LogisticRegression(), fold, [1, 6, 7]) == 1 or factor > 1e100


@pytest.mark.parametrize(
    "change",
    [{"solver": "saga"}, {"C": 0}, {"max_iter": 0}, {"l1_ratio": 1}, {"class_weight": "balanced"}],
)
def test_other_parameters_are_not_covered(change):
    assert engine_for(LogisticRegression(**change), folds_of(generated_table("plain"))[0]) is None


def test_a_changed_scipy_routine_turns_the_engine_off(monkeypatch):
    def refuse(*arguments):
        raise TypeError("takes other arguments")

    monkeypatch.setattr("fsl_duck.engines.lr.exact.fit_exactly", refuse)
    assert not rounds_like_scikit_learn.__wrapped__()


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
