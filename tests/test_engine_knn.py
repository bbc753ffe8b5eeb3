import itertools
import math

import numpy as np
import pytest
import sklearn
from engine_checks import (
    BINARY_SCORERS,
    MULTICLASS_SCORERS,
    REGRESSION_SCORERS,
    check_engine,
    engine_of,
    folds_of,
)
from generated import TRAITS, generated_table
from hypothesis import given
from hypothesis import strategies as st
from sklearn.neighbors import KDTree, KNeighborsClassifier, KNeighborsRegressor

from fsl_duck.data.encoding import ALWAYS, Fold
from fsl_duck.engines import Uncovered, knn
from fsl_duck.engines.blocks import blocks_of
from fsl_duck.engines.knn import build
from fsl_duck.engines.knn.halving import LIBRARIES, halve
from fsl_duck.engines.knn.neighbors import UNDECIDED, Queries
from fsl_duck.engines.knn.screen import families_of, screen
from fsl_duck.engines.knn.tree import Build
from fsl_duck.scoring.paper_knn import PaperKNeighborsClassifier, first_of_partition
from fsl_duck.subsets import space_of


def grid_fold(seed, n_train, n_test, n_columns, n_levels=3, step=1.0, shift=0.0, n_classes=3):
    """Random labels on a coarse grid: most rows have tied neighbors, and the choice matters."""
    rng = np.random.default_rng(seed)
    x = rng.integers(0, n_levels, (n_train + n_test, n_columns)) * np.float64(step) + shift
    y = rng.integers(0, n_classes, len(x))
    return Fold(x[:n_train], y[:n_train], x[n_train:], y[n_train:], np.arange(n_columns), n_classes)


def one_hot_fold(seed, widths, n_train=120, n_test=30):
    """Blocks in which some rows have no level, and a column of tenths wherever the width is 1."""
    rng, size = np.random.default_rng(seed), n_train + n_test
    codes = [rng.integers(-1, max(width, 3), (size, 1)) for width in widths]
    x = np.hstack(
        [
            code == np.arange(width) if width > 1 else code / 10
            for code, width in zip(codes, widths, strict=True)
        ]
    ).astype(float)
    y, bits = rng.integers(0, 3, size), np.repeat(np.arange(len(widths)), widths)
    return Fold(x[:n_train], y[:n_train], x[n_train:], y[n_train:], bits, 3)


def screened(fold, masks, k, depth):
    answers = np.full((masks.size, fold.y_test.size, depth), UNDECIDED, np.int32)
    blocks, none = blocks_of(fold), np.zeros(masks.size, bool)
    families = families_of(blocks.bits, blocks.train.var(axis=1), masks)
    screen(Queries(blocks, fold.y_train, masks, none, k, answers), families, none)
    return answers


def naive_certain_answer(distances, y, k, depth):
    kth = np.sort(distances)[k - 1]
    sure, tied = y[distances < kth].tolist(), y[distances == kth].tolist()
    choices = [sorted([*sure, *chosen]) for chosen in itertools.combinations(tied, k - len(sure))]
    answers = {tuple(each) if depth == k else (np.bincount(each).argmax(),) for each in choices}
    return list(answers.pop()) if len(answers) == 1 else None


@pytest.mark.parametrize("trait", TRAITS)
def test_every_subset_matches_sklearn(trait):
    fold = folds_of(generated_table(trait, n_rows=160))[0]
    assert check_engine(KNeighborsClassifier(), fold, range(1, 64)) == 1


@pytest.mark.parametrize("algorithm", ["kd_tree", "brute"])
@pytest.mark.parametrize(("step", "shift"), [(1, 0), (0.1, 0), (1 / 3, 1e6), (1, 1e9), (1e-30, 0)])
def test_ties_and_near_ties_fall_as_in_sklearn(algorithm, step, shift):
    # Both sides span several of brute force's chunks, the last of a single test row.
    fold = grid_fold(0, 530, 257, 6, n_levels=4, step=step, shift=shift)
    model = KNeighborsClassifier(algorithm=algorithm)
    assert check_engine(model, fold, [1, 6, *range(56, 64)]) == 1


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
    assert check_engine(KNeighborsClassifier(k, leaf_size=leaf_size), fold, masks) == 1


@given(seed=st.integers(0, 10**6), k=st.integers(1, 5), votes=st.booleans())
def test_the_screen_decides_exactly_what_ties_cannot_change(seed, k, votes):
    fold, masks, depth = grid_fold(seed, 14, 4, 6), np.arange(1, 64), 1 if votes else k
    squares = (fold.x_test[:, None] - fold.x_train) ** 2
    for mask, answers in zip(masks, screened(fold, masks, k, depth).tolist(), strict=True):
        for row, answer in zip(squares[..., fold.columns(mask)].sum(2), answers, strict=True):
            expected = naive_certain_answer(row, fold.y_train, k, depth)
            assert (None if answer[0] == UNDECIDED else sorted(answer)) == expected


@pytest.mark.parametrize(("n_classes", "scoring"), [(2, BINARY_SCORERS), (3, MULTICLASS_SCORERS)])
@pytest.mark.parametrize(("k", "n_levels"), [(1, 3), (5, 3), (5, 50), (20, 4)])
def test_probabilities_match_sklearn(n_classes, scoring, k, n_levels):
    fold = grid_fold(8, 150, 40, 17, n_levels, step=0.1, n_classes=n_classes)
    masks = [1, 6, 29, 2**17 - 1]
    assert check_engine(KNeighborsClassifier(k), fold, masks, scoring=scoring) == 1


@pytest.mark.parametrize(
    ("k", "n_levels", "decimals"), [(1, 3, 9), (5, 3, 0), (5, 50, 9), (20, 4, 1)]
)
def test_regression_matches_sklearn(k, n_levels, decimals):
    y = np.random.default_rng(0).normal(size=190).round(decimals)
    fold = grid_fold(9, 150, 40, 17, n_levels, step=0.1)
    fold = fold._replace(y_train=y[:150], y_test=y[150:], n_classes=0)
    masks = [*range(1, 8), 2**17 - 1]
    assert check_engine(KNeighborsRegressor(k), fold, masks, scoring=REGRESSION_SCORERS) == 1


def test_targets_whose_sums_lose_the_digits_that_matter_are_deferred():
    y = 1e12 + np.random.default_rng(0).normal(size=100)
    fold = grid_fold(9, 80, 20, 2)._replace(y_train=y[:80], y_test=y[80:], n_classes=0)
    assert check_engine(KNeighborsRegressor(), fold, [1, 2, 3]) == 0


def test_pairs_of_a_wide_table_match_sklearn():
    fold, space = grid_fold(10, 70, 15, 70, step=0.1), space_of(70, max_features=2)
    engine = engine_of(KNeighborsClassifier(), fold, "f1_macro")
    subsets = space.subsets(space.ranks)
    together = engine.evaluate(subsets).scores
    for place in range(0, len(subsets), 199):
        alone = space.subsets(space.ranks[place : place + 1])
        assert check_engine(KNeighborsClassifier(), fold, alone) == 1
        assert engine.evaluate(alone).scores[0] == together[place]


@pytest.mark.parametrize("model", [KNeighborsClassifier, PaperKNeighborsClassifier])
@pytest.mark.parametrize("k", [2, 5])
def test_one_hot_blocks_match_their_columns(model, k):
    fold = one_hot_fold(k, [3, 1, 40, 2, 12])
    assert blocks_of(fold).widths.tolist() == [3, 1, 40, 2, 12]
    assert check_engine(model(k), fold, range(1, 32), scoring=("f1_macro", "neg_log_loss")) == 1


def test_the_papers_ties_hold_wherever_brute_force_is_used():
    assert check_engine(PaperKNeighborsClassifier(), grid_fold(0, 11, 30, 3), range(1, 8)) == 1


def test_columns_that_are_not_one_hot_stay_apart():
    fold = one_hot_fold(0, [3, 3, 3])
    fold.x_test[0, :2], fold.x_train[0, 3:6] = 1, (0.5, 0.5, 0)
    assert blocks_of(fold).widths.tolist() == [1] * 6 + [3]


def test_the_papers_ties_are_those_of_numpys_scalar_routine():
    # What np.argpartition(values, k - 1)[:k] gave with NumPy 2.4 and its vector routines off.
    values = [(place * place + place // 7) % 4 for place in range(90)]
    recorded = {2: [0, 2], 5: [0, 21, 58, 60, 62], 9: [0, 21, 30, 32, 55, 56, 58, 60, 62]}
    assert {k: sorted(first_of_partition(values, k)) for k in recorded} == recorded


def test_the_installed_build_is_known_and_the_probes_tell_builds_apart():
    assert build.UNKNOWN not in build.installed_build()
    for probe, builds in [
        (build.tied_points(), [Build(library, 1, 0.0) for library in LIBRARIES]),
        (build.rounded_points(), [Build(0, group, 0.0) for group in build.GROUPS]),
    ]:
        assert len({build.neighbors_under(each, *probe).tobytes() for each in builds}) == len(
            builds
        )


def test_boxes_are_measured_as_the_installed_tree_does():
    for t in range(20_000_301, 20_000_341, 2):
        x, origin = t * np.array([[-5.0, 0], [3, 4], [4, 5]]), np.zeros((1, 2))
        expected = KDTree(x, leaf_size=1).query(origin, return_distance=False)
        assert build.neighbors_under(build.installed_build(), x, origin, 1, 1) == expected
        by_pow = math.pow(5 * t, 2) > 25.0 * t * t
        assert build.neighbors_under(Build(0, 1, 2.0), x, origin, 1, 1) == by_pow
        assert build.neighbors_under(Build(0, 1, 0.0), x, origin, 1, 1) == 0


def halved(keys, library):
    """Return the rows in the order that the root of a tree on one column leaves them."""
    items = keys.argsort().argsort() << 32 | np.arange(keys.size)
    halve(items, library, np.empty(keys.size + 1, np.int64))
    return items & 0xFFFFFFFF


def awkward_keys(n):
    """Yield orders that take each library down all its paths, the GNU one's heap included."""
    rising = np.arange(n)
    yield from (rising, -rising, rising * 37 % 101 * n + rising)
    yield np.minimum(rising, n - rising) * n + rising


@pytest.mark.parametrize("n", [3, 4, 8, 33, 41, 42, 100, 500])
def test_nodes_are_halved_as_the_installed_library_does(n):
    for keys in awkward_keys(n):
        _, order, _, _ = KDTree(keys[:, None], leaf_size=(n - 1) // 2).get_arrays()
        assert halved(keys, build.installed_build().library).tolist() == order.tolist()


@pytest.mark.parametrize(
    ("library", "checksum"), [(0, 41071719560), (1, 41106930721), (2, 42203224070)]
)
def test_nodes_are_halved_as_each_library_was_seen_to(library, checksum):
    # The sum of place² * row, after std::nth_element of libstdc++ 12, libc++ 14 and MSVC's.
    orders = [halved(keys, library) for n in (8, 41, 42, 500) for keys in awkward_keys(n)]
    assert sum(order @ np.arange(order.size) ** 2 for order in orders) == checksum


def test_ties_are_deferred_as_far_as_the_build_is_unknown(monkeypatch):
    fold, known = grid_fold(7, 100, 30, 3, step=np.array([1, 1, 0.1])), build.installed_build()
    monkeypatch.setattr(knn, "installed_build", lambda: known._replace(group=build.UNKNOWN))
    assert check_engine(KNeighborsClassifier(), fold, [1, 2, 3]) == 1
    assert check_engine(KNeighborsClassifier(), fold, [4, 5, 6, 7]) == 0
    monkeypatch.setattr(knn, "installed_build", lambda: known._replace(library=build.UNKNOWN))
    assert check_engine(KNeighborsClassifier(), fold, [1, 2, 3]) == 0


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
    with pytest.raises(Uncovered, match=next(iter(params))):
        engine_of(KNeighborsClassifier(**params), grid_fold(0, 20, 5, 2))


@pytest.mark.parametrize("value", [np.nan, np.inf, 1e20, 1e-200])
def test_extreme_values_are_not_covered(value):
    fold = grid_fold(0, 20, 5, 2)
    fold.x_train[0, 0] = value
    with pytest.raises(Uncovered):
        engine_of(KNeighborsClassifier(), fold)
