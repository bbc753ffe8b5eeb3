"""The Gram engine gives scikit-learn's scores for least squares, ridge and LDA, or defers."""

import numpy as np
import pytest
from engine_checks import (
    BINARY_SCORERS,
    MULTICLASS_SCORERS,
    REGRESSION_SCORERS,
    check_engine,
    engine_of,
    folds_of,
    weighted,
)
from generated import TRAITS, generated_table
from hypothesis import given
from hypothesis import strategies as st
from sklearn.datasets import load_breast_cancer
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.linear_model import LinearRegression, Ridge, RidgeClassifier

from fsl_duck.data.encoding import ALWAYS, Fold
from fsl_duck.engines import Uncovered
from fsl_duck.engines.gram.base import GramEngine
from fsl_duck.subsets import space_of, subsets_of

SOME_MASKS = [1, 2, 12, 13, 21, 33, 46, 62, 63]


def fold_of(x, y, n_classes=0, bits=None):
    """Test on the first fifth of the rows."""
    cut, bits = len(y) // 5, np.arange(x.shape[1]) if bits is None else np.array(bits)
    return Fold(x[cut:].copy(), y[cut:], x[:cut].copy(), y[:cut], bits, n_classes)


def linear_table(n_rows=80, n_columns=6, seed=0):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(n_rows, n_columns))
    return x, x[:, :3].sum(axis=1) + rng.normal(size=n_rows), rng


def as_regression(fold):
    train, test = (y + np.sin(np.arange(y.size)) for y in (fold.y_train, fold.y_test))
    return fold._replace(y_train=train, y_test=test, n_classes=0)


def share_eliminated(estimator, fold, masks, scoring="r2"):
    """Return the share of subsets that the elimination proves, with no slower method's help."""
    subsets = subsets_of(masks, fold.column_bits.max() + 1)
    return np.isfinite(GramEngine.score(engine_of(estimator, fold, scoring), subsets)).mean()


@pytest.mark.parametrize("estimator", [LinearRegression(), Ridge(0.3)], ids=repr)
@pytest.mark.parametrize("trait", TRAITS)
def test_regression_is_scikit_learns(estimator, trait):
    fold = as_regression(folds_of(generated_table(trait))[1])
    if trait in ("ties", "everything"):
        fold = weighted(fold)
    assert check_engine(estimator, fold, SOME_MASKS, scoring=REGRESSION_SCORERS) > 0.85


@pytest.mark.parametrize("n_classes", [2, 4])
@pytest.mark.parametrize("trait", ["plain", "ties", "duplicates", "nominal", "constant"])
def test_lda_is_scikit_learns(trait, n_classes):
    fold = folds_of(generated_table(trait, n_rows=120, n_classes=n_classes))[0]
    scorers = ("f1_macro", *(BINARY_SCORERS if n_classes == 2 else MULTICLASS_SCORERS)[::2])
    proven = check_engine(LinearDiscriminantAnalysis(), fold, SOME_MASKS, scoring=scorers)
    # scikit-learn scales up what rounding leaves of a constant, and fits that.
    assert proven > (0.4 if trait == "constant" else 0.6)


@pytest.mark.parametrize("trait", ["rare class", "everything"])
def test_lda_counts_where_classes_are_rare(trait):
    for fold in folds_of(generated_table(trait, n_rows=120))[:3]:
        assert check_engine(LinearDiscriminantAnalysis(), fold, [4, 12, 20, 13, 61]) > 0.5


@pytest.mark.parametrize("n_classes", [2, 3])
def test_ridge_classifier_is_scikit_learns(n_classes):
    fold = weighted(folds_of(generated_table("nominal", n_rows=100, n_classes=n_classes))[0])
    scorers = ("accuracy", "average_precision")
    assert check_engine(RidgeClassifier(), fold, SOME_MASKS, scoring=scorers) > 0.7


def test_lda_defers_where_scikit_learn_drops_a_direction_between_classes():
    x, _, _ = linear_table(150, 2)
    y = np.arange(150) % 3
    for label in range(3):
        x[y == label] -= x[30:][y[30:] == label].mean(axis=0)
    x += np.array([[0, 0], [1, 1 + 1e-5], [2, 2]])[y]
    engine = engine_of(LinearDiscriminantAnalysis(), fold_of(x, y, 3), "neg_log_loss")
    assert engine.evaluate(subsets_of([1, 2, 3], 2)).proven.tolist() == [True, True, False]


@pytest.mark.parametrize("noise", [0, 1e-10, 1e-8, 1e-7, 1e-5, 1e-3])
def test_copies_with_any_noise(noise):
    x, y, rng = linear_table()
    x[:, 4] = x[:, 1] + noise * rng.normal(size=80)
    assert check_engine(LinearRegression(), fold_of(x, y), [18, 19, 63]) == 1
    check_engine(
        LinearDiscriminantAnalysis(), fold_of(x, (y > 0) * 1, 2), [18, 63], scoring="neg_log_loss"
    )


def test_a_near_copy_is_not_mistaken_for_the_exact_sum_that_it_is_part_of():
    x, y, _ = linear_table()
    x[:, 5] = x[:, 0] + 1e-7 * x[:, 1]
    assert check_engine(LinearRegression(), fold_of(x, y), [0b100001, 0b100011]) == 1


def test_one_hot_blocks_copies_and_constants_need_no_slower_method():
    x, y, rng = linear_table(200)
    towns = rng.integers(6, size=200)
    # One town is only in the test rows.
    towns[3] = 6
    lands = np.minimum(towns, 5) // 2
    x = np.column_stack([x[:, :3], 3 * x[:, 0], np.full(200, 0.1), np.eye(7)[towns]])
    fold = fold_of(x, y, bits=[0, 1, 2, 3, 4, *[5] * 7])
    masks = np.setdiff1d(np.arange(1, 64), [16])
    assert share_eliminated(LinearRegression(), fold, masks) == 1
    assert check_engine(LinearRegression(), fold, masks[::5]) == 1

    nested = fold_of(np.hstack([x, np.eye(3)[lands]])[4:], y[4:], bits=[*fold.column_bits, 6, 6, 6])
    assert share_eliminated(LinearRegression(), nested, [96, 97, 127]) == 1
    assert check_engine(LinearRegression(), nested, [96, 97, 127]) == 1


def test_levels_that_only_one_training_row_shares():
    x, y, _ = linear_table()
    x[:, 4:] = 0
    x[40, 4:], x[0, 4] = 1, 1
    assert (
        check_engine(LinearRegression(), fold_of(x, y), [48, 49, 63], scoring=REGRESSION_SCORERS)
        == 1
    )


@pytest.mark.parametrize("scale", [1e-9, 1e4, 3e5, 3e6, 1e9])
def test_a_users_least_squares_keeps_its_cut_off(scale):
    x, y, _ = linear_table()
    x[:, 1] *= scale
    assert check_engine(LinearRegression(), fold_of(x, y), [2, 3, 7, 63]) == 1
    assert check_engine(Ridge(), fold_of(x, y), [2, 3, 7, 63]) == 1


@pytest.mark.parametrize("estimator", [LinearRegression(), Ridge()], ids=repr)
def test_more_columns_than_rows(estimator):
    x, y, _ = linear_table(15, 20)
    masks = [2**size - 1 for size in (10, 11, 12, 13, 20)]
    assert check_engine(estimator, fold_of(x, y), masks, scoring=REGRESSION_SCORERS) == 1
    x[:, 0] *= 1e6
    check_engine(estimator, fold_of(x, y), masks)


@given(st.integers(0, 2**32), st.integers(0, 9), st.integers(0, 9), st.integers(0, 7))
def test_no_offset_scale_or_collinearity_gives_a_wrong_score(seed, offset, scale, closeness):
    x, y, rng = linear_table(40, 5, seed)
    x[:, 3] = x[:, :2].sum(axis=1) + x[:, 3] / 10**closeness
    x = (x + 10 ** (offset * rng.random(5))) * 10 ** (scale * (rng.random(5) - 0.5))
    for estimator in (LinearRegression(), Ridge(1e-3)):
        check_engine(estimator, fold_of(x, y), [11, 31], scoring=REGRESSION_SCORERS[1:])
    fold = fold_of(x, np.arange(40) % 2, 2)
    check_engine(LinearDiscriminantAnalysis(), fold, [31], scoring="neg_brier_score")


@pytest.mark.parametrize("scoring", ["r2", "neg_max_error"])
def test_a_score_does_not_depend_on_the_other_subsets(scoring):
    x, y, rng = linear_table(n_columns=13)
    fold = fold_of(x, y, bits=[0, 1, 1, 2, 3, 4, ALWAYS, 5, 6, 7, 5, 8, ALWAYS])
    engine, masks = engine_of(LinearRegression(), fold, scoring), np.arange(512)
    together = engine.evaluate(subsets_of(masks, 9)).scores
    for some in (masks[37:301], rng.permutation(masks), masks[np.bitwise_count(masks) == 5], [77]):
        assert (engine.evaluate(subsets_of(some, 9)).scores == together[some]).all()
    assert check_engine(LinearRegression(), fold, [0, 2, 32, 511], scoring=scoring) == 1


def test_small_subsets_of_a_wide_table():
    x, y, _ = linear_table(40, 100)
    space = space_of(100, 1, 3)
    # Too few to pay for a table of products, and then enough.
    few = space.subsets(np.array([7, 100, 101, 5050, 5051, space.ranks[-1]]))
    engine = engine_of(LinearRegression(), fold_of(x, y), "r2")
    before = engine.evaluate(few).scores
    assert engine.evaluate(space.subsets(range(1, 20000))).proven.all()
    assert (engine.evaluate(few).scores == before).all()
    assert check_engine(LinearRegression(), fold_of(x, y), few) == 1
    assert check_engine(LinearDiscriminantAnalysis(), fold_of(x, (y > 0) * 1, 2), few) == 1


def test_nothing_is_deferred_on_thirty_correlated_columns():
    x, y = load_breast_cancer(return_X_y=True)
    masks, scaled = np.arange(2**30 - 2048, 2**30), (x - x.mean(axis=0)) / x.std(axis=0)
    for estimator, fold, scoring in [
        (LinearRegression(), fold_of(scaled, y * 1.0), "neg_mean_squared_error"),
        (Ridge(), fold_of(x, y * 1.0), "neg_mean_absolute_error"),
        (LinearDiscriminantAnalysis(), fold_of(x, y, 2), "roc_auc"),
    ]:
        assert share_eliminated(estimator, fold, masks, scoring) == 1
        check_engine(estimator, fold, masks[-17:], scoring=scoring)


@pytest.mark.parametrize(
    "estimator", [LinearRegression(positive=True), Ridge(0), Ridge(solver="sag")], ids=repr
)
def test_other_parameters_are_not_covered(estimator):
    with pytest.raises(Uncovered, match="does not cover"):
        engine_of(estimator, fold_of(*linear_table()[:2]), "r2")
