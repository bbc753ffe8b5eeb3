import sys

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
from sklearn.metrics import get_scorer
from sklearn.naive_bayes import GaussianNB

from fsl_duck.data.encoding import ALWAYS, Fold
from fsl_duck.engines import Uncovered, nb
from fsl_duck.engines.columns import ColumnIndex
from fsl_duck.engines.lattice import UNFINISHED, plan_walk, total_over_columns
from fsl_duck.engines.nb import exact
from fsl_duck.engines.nb.moments import moments_of
from fsl_duck.subsets import space_of, subsets_of


@pytest.fixture(autouse=True, scope="module")
def even_few_subsets_walk():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(nb, "SHORTEST_WALK", 1)
        yield


def fold_of(x_train, y_train, x_test, y_test):
    x_train, x_test = (np.ascontiguousarray(x, dtype=float) for x in (x_train, x_test))
    y_train, y_test = np.array(y_train), np.array(y_test)
    n_classes = max(y_train.max(), y_test.max()) + 1
    return Fold(x_train, y_train, x_test, y_test, np.arange(x_train.shape[1]), int(n_classes))


@pytest.mark.parametrize("trait", TRAITS)
def test_every_subset_matches_sklearn(trait):
    fold = folds_of(generated_table(trait))[0]
    assert check_engine(GaussianNB(), fold, range(1, 64)) == 1


@pytest.mark.parametrize("smoothing", [0, 1e-3, 2])
def test_smoothing_follows_each_subsets_most_variable_column(smoothing):
    table = generated_table("everything", seed=1)
    table.values[:, 1:5] *= [1, 30, 0.01, 4]
    assert check_engine(GaussianNB(var_smoothing=smoothing), folds_of(table)[1], range(1, 64)) == 1


def test_classes_with_the_same_statistics_go_to_the_first():
    x = np.random.default_rng(0).normal(size=(10, 3))
    fold = fold_of(np.vstack([x, x]), [2] * 10 + [1] * 10, x, [0, 1] * 5)
    assert check_engine(GaussianNB(), fold, range(1, 8)) == 1


@pytest.mark.parametrize("last_bit", [4, ALWAYS])
def test_classes_that_some_subsets_cannot_tell_apart_need_no_replay(monkeypatch, last_bit):
    rng = np.random.default_rng(0)
    x = np.tile(rng.normal(size=(10, 5)), (4, 1))
    x[10:20, 0] += 1
    x[20:30, 1] *= 2
    x[30:, 4] -= 1
    fold = fold_of(x, np.arange(40) // 10, rng.normal(size=(60, 5)), np.arange(60) % 4)
    fold.column_bits[4] = last_bit
    monkeypatch.delattr(nb.NaiveBayes, "_exactly")
    masks = [mask for mask in range(2 ** (fold.column_bits.max() + 1)) if mask.bit_count() > 1]
    assert check_engine(GaussianNB(), fold, masks) == 1


def test_ties_that_only_rounding_breaks_match_sklearn():
    # Each class is another's columns rotated, so a row of equal values ties them all on paper.
    rng = np.random.default_rng(0)
    x = rng.normal(size=(7, 12))
    x_train = np.vstack([np.roll(x, 4 * label, axis=1) for label in range(3)])
    x_test = rng.normal(size=(90, 1)).repeat(12, axis=1)
    fold = fold_of(x_train, np.arange(21) // 7, x_test, np.arange(90) % 3)
    assert check_engine(GaussianNB(), fold, [0x111 * mask for mask in range(1, 16)]) == 1


@pytest.mark.parametrize("value", [0, 0.1, 1e9 / 7])
def test_subsets_of_constant_columns_match_sklearn(value):
    x_test = value + np.random.default_rng(0).integers(0, 2, (12, 3))
    fold = fold_of(np.full((70, 3), value), [1] * 11 + [2] * 40 + [3] * 19, x_test, [1, 2, 3] * 4)
    assert check_engine(GaussianNB(), fold, range(1, 8)) == 1


def test_a_single_training_class_is_always_predicted():
    x = np.random.default_rng(0).normal(size=(9, 3))
    assert check_engine(GaussianNB(), fold_of(x[:5], [1] * 5, x[5:], [0, 1, 1, 2]), [1, 3, 7]) == 1


def test_many_classes_and_rows_span_several_blocks():
    fold = folds_of(generated_table("ties", n_rows=1100, n_classes=70))[0]
    assert check_engine(GaussianNB(), fold, [63, 5, 62, 16], seeds=(0, 1)) == 1


def test_high_bits_and_pinned_columns():
    bits = np.r_[np.arange(62), [ALWAYS] * 8]
    fold = folds_of(generated_table("nominal", n_columns=70), bits=bits)[0]
    assert check_engine(GaussianNB(), fold, [2**62 - 1, 0, 2**61, 1, 2**61 + 2**33]) == 1


@given(
    seed=st.integers(0, 10**6),
    n_rows=st.integers(2, 30),
    n_levels=st.sampled_from([2, 3, 1000]),
    scales=st.lists(st.sampled_from([1e-170, 1e-40, 0.1, 1, 1e6, 1e45]), min_size=4, max_size=4),
    shift=st.sampled_from([0, 1e12]),
)
def test_any_magnitudes_match_sklearn(seed, n_rows, n_levels, scales, shift):
    rng = np.random.default_rng(seed)
    x = rng.integers(0, n_levels, (n_rows + 11, 4)) * np.array(scales) + shift
    y = rng.integers(0, 4, n_rows + 11)
    fold = fold_of(x[:n_rows], y[:n_rows], x[n_rows:], y[n_rows:])
    assert check_engine(GaussianNB(), fold, rng.permutation(15)[:8] + 1) == 1


def test_clear_winners_need_no_second_look(monkeypatch):
    monkeypatch.delattr(nb.NaiveBayes, "_exactly")
    masks = [mask for mask in range(64) if mask.bit_count() > 1]
    assert check_engine(GaussianNB(), folds_of(generated_table("plain"))[2], masks) == 1


@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize("trait", ["plain", "ties", "duplicates", "nominal"])
def test_ranking_and_probability_scores_match_sklearn(trait, n_classes):
    fold = folds_of(generated_table(trait, n_classes=n_classes))[0]
    scorers = BINARY_SCORERS if n_classes == 2 else MULTICLASS_SCORERS
    masks = [1, 2, 3, 12, 33, 63]
    assert check_engine(GaussianNB(), fold, masks, scoring=scorers, positive=n_classes - 2) == 1


@given(
    seed=st.integers(0, 10**6),
    width=st.integers(1, 20) | st.integers(120, 700),
    n_classes=st.sampled_from([2, 3, 11]),
    n_rows=st.integers(1, 20),
)
def test_probabilities_match_to_the_last_bit(seed, width, n_classes, n_rows):
    rng = np.random.default_rng(seed)
    x, y = np.round(rng.normal(size=(60, width)) ** 3, 1), np.arange(60) % n_classes
    x[y == 1] = x[y == seed % 2][: np.sum(y == 1)]
    model = exact.ExactModel(moments_of(x, y, alone=width == 1), x[:n_rows] * 2, 1e-9)
    outputs = np.arange(n_classes)[n_classes == 2 :]
    found = exact.probabilities(model.joint(np.arange(width), np.array([0, width])), outputs)
    expected = GaussianNB().fit(x, y).predict_proba(x[:n_rows] * 2)
    assert found[0].T.tolist() == expected[:, outputs].tolist()


def test_probabilities_that_scikit_learn_would_refuse_to_rank_are_deferred():
    y = np.arange(12) % 3
    x = np.c_[np.zeros(12), y + np.random.default_rng(0).normal(size=12)]
    fold = fold_of(x, y, x + np.array([1e5, 0]), y)
    with pytest.raises(ValueError, match="sum up to 1"):
        get_scorer("roc_auc_ovr")(GaussianNB().fit(x, y), fold.x_test, y)
    found = engine_of(GaussianNB(), fold, "roc_auc_ovr").evaluate(subsets_of([2, 3], 2))
    assert found.proven.tolist() == [True, False]


@given(seed=st.integers(0, 10**6), scoring=st.sampled_from(["accuracy", "roc_auc"]))
def test_the_wide_screen_never_differs_from_the_exact_scores(seed, scoring):
    rng = np.random.default_rng(seed)
    y = np.arange(41) % 2
    x = np.round(rng.standard_t(1.5, (41, 64)) + y[:, None] * rng.exponential(4, 64), seed % 3)
    x *= 10 ** rng.uniform(0, seed % 7, 64)
    engine = engine_of(GaussianNB(), fold_of(x[:20], y[:20], x[20:], y[20:]), scoring)
    subsets = space_of(64, 1, 3).subsets(range(1, 4000))
    with np.errstate(all="ignore"):
        gaps = engine._screened(subsets) - engine._exactly(subsets, np.arange(len(subsets)))
    assert not (np.abs(gaps) > 1e-12).any()
    assert np.isfinite(gaps).any()


def wide_fold(trait, kept=0):
    table = generated_table(trait, n_rows=50, n_columns=70, n_classes=2)
    table.values[:, 4:-1] *= 10 ** np.random.default_rng(0).uniform(-2, 3, 65)
    return folds_of(table, bits=np.maximum(np.arange(70) - kept, ALWAYS))[0]


@pytest.mark.parametrize("scoring", ["matthews_corrcoef", "roc_auc", "average_precision"])
@pytest.mark.parametrize(("trait", "kept"), [("plain", 0), ("ties", 2), ("nominal", 0)])
def test_wide_tables_match_sklearn(trait, kept, scoring):
    fold, space = wide_fold(trait, kept), space_of(70 - kept, 1, 3)
    subsets = space.subsets(np.arange(1, 5000))
    engine = engine_of(GaussianNB(), fold, scoring, positive=kept // 2)
    exactly = engine._exactly(subsets, np.arange(len(subsets)))
    np.testing.assert_allclose(engine.evaluate(subsets).scores[:, 0], exactly, rtol=0, atol=1e-12)
    assert np.isfinite(engine._screened(subsets)).mean() > 0.2
    few = space.subsets(np.arange(1, 5000, 999))
    assert check_engine(GaussianNB(), fold, few, scoring=scoring, positive=kept // 2) == 1


def test_a_search_on_a_wide_table_of_many_classes_matches_sklearn():
    fold = folds_of(generated_table("nominal", n_columns=70))[0]
    masks = [2**69, 2**70 - 1, 2**64 + 5]
    assert check_engine(GaussianNB(), fold, masks, scoring=["accuracy", "roc_auc_ovr"]) == 1


def test_columns_come_in_the_folds_order_with_bundles_and_kept_ones():
    fold = fold_of(np.zeros((1, 8)), [0], np.zeros((1, 8)), [0])
    fold = fold._replace(column_bits=np.array([2, 2, ALWAYS, 0, 1, 0, ALWAYS, 2]))
    index, members = ColumnIndex(fold.column_bits), subsets_of(range(8), 3).members
    columns, bounds = index.of(members, index.widths(members))
    found = [each.tolist() for each in np.split(columns, bounds[1:-1])]
    assert found == [fold.columns(mask).tolist() for mask in range(8)]


@pytest.mark.parametrize(("name", "value"), [("priors", [0.2, 0.3, 0.5]), ("var_smoothing", -1)])
def test_other_parameters_are_named_as_not_covered(name, value):
    with pytest.raises(Uncovered, match=f"does not cover {name}=.*It covers"):
        engine_of(GaussianNB(**{name: value}), folds_of(generated_table("plain"))[0])


@pytest.mark.parametrize(
    ("value", "remedy"), [(np.nan, "Imputer"), (np.inf, "scale"), (1e200, "scale")]
)
def test_values_that_could_overflow_are_not_covered(value, remedy):
    fold = folds_of(generated_table("plain"))[0]
    fold.x_test[0, 0] = value
    with pytest.raises(Uncovered, match=remedy):
        engine_of(GaussianNB(), fold)


def test_weights_are_refused():
    with pytest.raises(Uncovered, match="--weights"):
        engine_of(GaussianNB(), weighted(folds_of(generated_table("plain"))[0]))


def test_an_engine_that_cannot_be_imported_or_compiled_says_why(monkeypatch):
    fold = folds_of(generated_table("plain"))[0]
    monkeypatch.setattr(nb.NaiveBayes, "score", lambda *_: njit(lambda: object())())
    with pytest.raises(Uncovered, match=r"^[^\n]*cannot be compiled here \(TypingError[^\n]*$"):
        engine_of(GaussianNB(), fold).evaluate(subsets_of([1], 6))
    monkeypatch.setitem(sys.modules, nb.__name__, None)
    with pytest.raises(Uncovered, match=r"cannot be imported here \(ModuleNotFoundError"):
        engine_of(GaussianNB(), fold)


@given(st.sets(st.integers(0, 40) | st.integers(0, 2**62 - 1), min_size=1))
def test_the_walk_adds_up_each_masks_bits(chosen):
    masks, sums, reached = np.array(sorted(chosen)), [0] * 64, {}
    for depth, bit, subset in plan_walk(masks).tolist():
        sums[depth + 1] = sums[depth] + (0 if bit == ALWAYS else 2**bit)
        if subset != UNFINISHED:
            reached[subset] = sums[depth + 1]
    assert reached == dict(enumerate(masks.tolist()))


def test_consecutive_masks_take_one_step_each():
    assert len(plan_walk(np.arange(256))) == 256


def test_a_repeated_mask_is_refused_rather_than_left_unscored():
    with pytest.raises(ValueError, match="distinct"):
        plan_walk(np.array([3, 5, 5]))


def test_totals_count_pinned_columns_and_whole_blocks():
    bits, values = np.array([0, ALWAYS, 2, 2]), np.array([1.0, 10, 100, 1000])
    assert total_over_columns(np.array([0, 3, 4]), bits, values).tolist() == [10, 11, 1110]
