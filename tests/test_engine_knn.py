import itertools

import numpy as np
import pytest
import sklearn
from engine_checks import check_engine, folds_of
from generated import TRAITS, generated_table
from hypothesis import given
from hypothesis import strategies as st
from sklearn.neighbors import KNeighborsClassifier

from fsl_duck.data.encoding import ALWAYS, Fold
from fsl_duck.engines import engine_for, knn
from fsl_duck.engines.knn import routines
from fsl_duck.engines.knn.neighbors import UNDECIDED
from fsl_duck.engines.knn.screen import families_of, screen

# Where the tree fuses its arithmetic, subsets with a near tie are left to scikit-learn.
ALL_PROVEN = float(routines.tree_rounds_each_step())


def grid_fold(seed, n_train, n_test, n_columns, n_levels=3, step=1.0, shift=0.0, n_classes=3):
    """Random labels on a coarse grid: most rows have tied neighbors, and the choice matters."""
    rng = np.random.default_rng(seed)
    x = rng.integers(0, n_levels, (n_train + n_test, n_columns)) * np.float64(step) + shift
    y = rng.integers(0, n_classes, len(x))
    return Fold(x[:n_train], y[:n_train], x[n_train:], y[n_train:], np.arange(n_columns), n_classes)


def screened(fold, masks, k):
    predictions = np.full((masks.size, fold.y_test.size), UNDECIDED, np.int32)
    by_column, brute_force = np.ascontiguousarray(fold.x_train.T), np.zeros(masks.size, bool)
    screen(fold, by_column, families_of(fold, masks), brute_force, k, predictions)
    return predictions


def naive_certain_winner(distances, y, k):
    kth = np.sort(distances)[k - 1]
    sure, tied = y[distances < kth].tolist(), y[distances == kth].tolist()
    choices = itertools.combinations(tied, k - len(sure))
    winners = {np.bincount([*sure, *chosen]).argmax() for chosen in choices}
    return winners.pop() if len(winners) == 1 else UNDECIDED


@pytest.mark.parametrize("trait", TRAITS)
def test_every_subset_matches_sklearn(trait):
    fold = folds_of(generated_table(trait, n_rows=160))[0]
    assert check_engine(KNeighborsClassifier(), fold, range(1, 64)) >= ALL_PROVEN


@pytest.mark.parametrize("algorithm", ["kd_tree", "brute"])
@pytest.mark.parametrize(("step", "shift"), [(1, 0), (0.1, 0), (1 / 3, 1e6), (1, 1e9), (1e-30, 0)])
def test_ties_and_near_ties_fall_as_in_sklearn(algorithm, step, shift):
    # Both sides span several of brute force's chunks, the last of a single test row.
    fold = grid_fold(0, 530, 257, 6, n_levels=4, step=step, shift=shift)
    model = KNeighborsClassifier(algorithm=algorithm)
    assert check_engine(model, fold, [1, 6, *range(56, 64)]) >= ALL_PROVEN


def test_sixteen_columns_switch_to_brute_force():
    masks = [2**14 - 1 + (high << 14) for high in range(8)]
    assert check_engine(KNeighborsClassifier(), grid_fold(1, 200, 50, 17, n_levels=2), masks) == 1


@pytest.mark.parametrize("k", [1, 2, 16, 17, 39, 40, 80])
def test_any_number_of_neighbors_up_to_all_rows(k):
    model = KNeighborsClassifier(k, metric="euclidean")
    assert check_engine(model, grid_fold(2, 80, 30, 3), range(1, 8), seeds=(0, 1)) == 1


def test_a_lone_subset_of_many_rows_skips_the_screen(monkeypatch):
    monkeypatch.delattr(knn, "screen")
    assert check_engine(KNeighborsClassifier(), grid_fold(3, 5000, 300, 5, n_levels=6), [31]) == 1


def test_the_configured_chunk_size_is_followed():
    fold = grid_fold(4, 150, 70, 17, step=0.1)
    with sklearn.config_context(pairwise_dist_chunk_size=23):
        assert check_engine(KNeighborsClassifier(), fold, [2**17 - 1, 2**17 - 2]) == 1


def test_high_bits_and_pinned_columns():
    fold = grid_fold(5, 90, 20, 66)._replace(column_bits=np.r_[np.arange(62), [ALWAYS] * 4])
    masks = [2**62 - 1, 0, 2**61, 1, 2**61 + 2**33]
    assert check_engine(KNeighborsClassifier(), fold, masks) == 1


def test_batches_of_unordered_masks_keep_their_places(monkeypatch):
    monkeypatch.setattr(knn, "SUBSETS_AT_ONCE", 16)
    masks = np.random.default_rng(0).permutation(63)[:40] + 1
    assert check_engine(KNeighborsClassifier(), grid_fold(6, 70, 20, 6), masks) == 1


@given(
    seed=st.integers(0, 10**6),
    n_train=st.integers(7, 300),
    n_levels=st.sampled_from([1, 2, 5, 100]),
    step=st.sampled_from([1, 0.5, 0.1, 1e-22, 1e12]),
    n_classes=st.integers(1, 5),
    k=st.integers(1, 7),
    leaf_size=st.sampled_from([1, 7, 30, 100]),
)
def test_any_grid_matches_sklearn(seed, n_train, n_levels, step, n_classes, k, leaf_size):
    fold = grid_fold(seed, n_train, 25, 7, n_levels, step, n_classes=n_classes)
    masks = np.random.default_rng(seed).permutation(127)[:10] + 1
    assert check_engine(KNeighborsClassifier(k, leaf_size=leaf_size), fold, masks) >= ALL_PROVEN


@given(seed=st.integers(0, 10**6), k=st.integers(1, 5))
def test_the_screen_decides_exactly_the_votes_that_ties_cannot_change(seed, k):
    fold, masks = grid_fold(seed, 14, 4, 6), np.arange(1, 64)
    squares = (fold.x_test[:, None] - fold.x_train) ** 2
    expected = [
        [
            naive_certain_winner(row[:, fold.columns(mask)].sum(1), fold.y_train, k)
            for row in squares
        ]
        for mask in masks
    ]
    assert screened(fold, masks, k).tolist() == expected


def test_rounded_ties_are_deferred_where_the_tree_rounds_otherwise(monkeypatch):
    monkeypatch.setattr(routines, "tree_rounds_each_step", lambda: False)
    fold = grid_fold(7, 100, 30, 3, step=np.array([1, 1, 0.1]))
    assert check_engine(KNeighborsClassifier(), fold, [1, 2, 3]) == 1
    assert check_engine(KNeighborsClassifier(), fold, [4, 5, 6, 7]) == 0


def test_a_changed_or_missing_routine_is_not_called():
    assert routines._routine("utils._heap", "heap_push", "int", "double *, intp_t") is None
    assert routines._routine("utils._heap", "heap_pop", "int", "double *") is None


@pytest.mark.parametrize(
    "params",
    [
        {"weights": "distance"},
        {"p": 1},
        {"metric": "cosine"},
        {"algorithm": "ball_tree"},
        {"n_neighbors": 0},
        {"n_neighbors": 2.5},
        {"n_neighbors": 21},
        {"leaf_size": 0},
    ],
)
def test_other_parameters_are_not_covered(params):
    assert engine_for(KNeighborsClassifier(**params), grid_fold(0, 20, 5, 2)) is None


@pytest.mark.parametrize("value", [np.nan, np.inf, 1e20, 1e-200])
def test_extreme_values_are_not_covered(value):
    fold = grid_fold(0, 20, 5, 2)
    fold.x_train[0, 0] = value
    assert engine_for(KNeighborsClassifier(), fold) is None
