import naive_tree
import numpy as np
import pytest
from engine_checks import (
    BINARY_SCORERS,
    MULTICLASS_SCORERS,
    check_engine,
    engine_of,
    fitted,
    folds_of,
)
from generated import TRAITS, generated_table
from hypothesis import given
from hypothesis import strategies as st
from numba import njit
from sklearn.base import clone
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from fsl_duck.data.encoding import ALWAYS, Fold
from fsl_duck.engines import Uncovered
from fsl_duck.engines.trees import data, dt, engine, gini, lockstep, rf
from fsl_duck.engines.trees import table as node_table
from fsl_duck.simd.lanes import load, store
from fsl_duck.subsets import space_of, subsets_of

both_models = pytest.mark.parametrize(
    "model", [DecisionTreeClassifier(), RandomForestClassifier(4)], ids=["dt", "rf"]
)


ROUNDINGS = {
    gini.UNFUSED: naive_tree.unfused,
    gini.RIGHT_FUSED: naive_tree.right_fused,
    gini.LEFT_FUSED: naive_tree.left_fused,
}


def fold_of(x, y, n_test, bits=None):
    x, y = np.ascontiguousarray(x, dtype=float), np.asarray(y, dtype=np.int64)
    bits = np.arange(x.shape[1]) if bits is None else np.asarray(bits)
    return Fold(x[n_test:], y[n_test:], x[:n_test], y[:n_test], bits, int(y.max()) + 1)


def awkward_column(rng, n_rows):
    """Draw a column with ties, or with gaps around float32's and scikit-learn's resolution."""
    codes = rng.integers(0, rng.choice([1, 2, 3, 9, 40, 1000]), n_rows)
    offset, step = rng.choice([(0, 1), (0, 6e-8), (1, 1.2e-7), (0.5, 6e-8), (-3, 0.1), (0, 1e30)])
    return offset + step * codes + rng.choice([0, 0, 1]) * rng.integers(0, 3, n_rows)


def awkward_fold(seed):
    rng = np.random.default_rng(seed)
    n_rows = rng.choice([3, 12, 60, 400])
    x = np.column_stack([awkward_column(rng, n_rows) for _ in range(rng.choice([4, 19]))])
    y = rng.integers(0, rng.choice([1, 2, 3, 12]), n_rows)
    return fold_of(x, y, n_rows // 3, np.arange(x.shape[1]) % 4)


@both_models
@pytest.mark.parametrize("trait", TRAITS)
def test_counts_match_sklearn(model, trait):
    fold = folds_of(generated_table(trait))[1]
    assert check_engine(model, fold, range(1, 64, 4), seeds=(0, 7)) == 1


@both_models
@given(seed=st.integers(0, 2**32 - 1))
def test_counts_match_sklearn_on_awkward_values(model, seed):
    assert check_engine(model, awkward_fold(seed), [15, 1, 6, 11, 13], seeds=(seed,)) == 1


@both_models
@pytest.mark.parametrize(
    ("n_classes", "scoring", "positive"),
    [(2, BINARY_SCORERS, 1), (2, BINARY_SCORERS, 0), (4, MULTICLASS_SCORERS, 1)],
)
def test_probabilities_match_in_pure_and_mixed_leaves(model, n_classes, scoring, positive):
    fold = folds_of(generated_table("ties", n_rows=100, n_classes=n_classes))[0]
    scoring = (*scoring, "matthews_corrcoef", "adjusted_rand_score")
    assert check_engine(model, fold, [1, 5, 62], (3,), scoring, positive) == 1


@both_models
def test_probabilities_match_when_no_row_of_the_fold_has_some_class(model):
    fold = folds_of(generated_table("ties"))[0]
    fold = fold._replace(y_train=fold.y_train + 1, y_test=fold.y_test + 1, n_classes=4)
    assert check_engine(model, fold, [1, 63], scoring="neg_log_loss") == 1


@both_models
def test_small_subsets_of_a_wide_table_match(model):
    fold = folds_of(generated_table("everything", n_columns=70))[0]
    space = space_of(70, max_features=3)
    assert check_engine(model, fold, space.subsets(np.arange(1, space.n_subsets, 4001))) == 1


def regression_fold(seed):
    rng, fold = np.random.default_rng(seed), awkward_fold(seed)
    offset, step, n_levels = rng.choice([(0, 1, 3), (-40, 0.25, 999), (100_000, 7, 4)])
    y_train, y_test = (
        offset + step * rng.integers(0, n_levels, y.size) for y in (fold.y_train, fold.y_test)
    )
    return fold._replace(y_train=y_train, y_test=y_test, n_classes=0)


@pytest.mark.parametrize("model", [DecisionTreeRegressor(), RandomForestRegressor(3)], ids=str)
@given(
    seed=st.integers(0, 2**32 - 1),
    limits=st.sampled_from([{}, {}, {"max_depth": 3}, {"min_samples_split": 5}]),
)
def test_regression_on_whole_numbers_matches(model, seed, limits):
    model, fold = clone(model).set_params(**limits), regression_fold(seed)
    proven = check_engine(model, fold, [15, 6, 1], (seed,), "neg_mean_absolute_error")
    assert proven == 1 or gini.installed_rounding() != gini.UNFUSED


def test_regression_follows_sklearn_where_a_cut_gains_nothing(monkeypatch):
    x = np.repeat([[0.0, 0], [0, 1], [1, 0], [1, 1]], 3, axis=0)
    model, stumps = DecisionTreeRegressor(), set()
    for spread in range(12):
        y = 1000.0 + np.array([0, 0, 1, 9, 9, 9, 9, 9, 9, -spread, spread, 1])
        fold = Fold(x, y, x, y, np.arange(2), 0)
        check_engine(model, fold, [3])
        stumps.add(fitted(model, fold, 3).get_depth() == 0)
    assert stumps == {False, True}
    monkeypatch.setattr(data, "installed_rounding", lambda: gini.RIGHT_FUSED)
    assert check_engine(model, fold, [3]) == 0


@pytest.mark.parametrize("targets", [[0.1, 2, 3], [1e9, 2, 3], [4e7, 4e7 + 1, 0]])
def test_targets_whose_sums_may_round_are_left_to_sklearn(targets):
    x, y = np.arange(3.0)[:, None], np.array(targets, float)
    with pytest.raises(Uncovered, match="whole numbers"):
        engine_of(DecisionTreeRegressor(), Fold(x, y, x, y, np.arange(1), 0), "r2")


def test_each_rounding_is_followed_and_they_grow_different_trees(monkeypatch):
    rng = np.random.default_rng(2)
    fold = fold_of(rng.integers(0, 9, (500, 4)), rng.integers(0, 2, 500), 300)
    masks, accuracies = [7, 11, 13, 14, 15], {}
    for rounding, score in ROUNDINGS.items():
        monkeypatch.setattr(data, "installed_rounding", lambda rounding=rounding: rounding)
        accuracies[rounding] = []
        for columns in map(fold.columns, masks):
            predicted = naive_tree.NaiveTree(score, 0, columns.size).fit_predict(
                fold.x_train[:, columns], fold.y_train, fold.x_test[:, columns]
            )
            accuracies[rounding].append((predicted == fold.y_test).mean())
        found = engine_of(DecisionTreeClassifier(), fold).evaluate(subsets_of(masks, 4))
        assert found.scores[:, 0].tolist() == accuracies[rounding]
    assert len(set(map(tuple, accuracies.values()))) == len(ROUNDINGS)
    monkeypatch.undo()
    assert check_engine(DecisionTreeClassifier(), fold, masks) == 1


def test_the_probe_knows_each_rounding_by_the_cuts_that_it_prefers():
    for rounding, score in ROUNDINGS.items():
        chosen = []
        for tie in gini.TIES.astype(int):
            x, y = np.divmod(np.repeat(np.arange(6), tie.ravel()), 2)
            chosen.append(np.argmax([naive_tree.cut_score(score, y, x <= cut) for cut in (0, 1)]))
        assert gini.rounding_that_prefers(chosen) == rounding
    assert gini.rounding_that_prefers([0] * len(gini.TIES)) == gini.UNKNOWN


@both_models
def test_an_unknown_rounding_turns_the_engine_off(model, monkeypatch):
    monkeypatch.setattr(engine, "installed_rounding", lambda: gini.UNKNOWN)
    with pytest.raises(Uncovered, match="does not round"):
        engine_of(model, folds_of(generated_table("plain"))[0])


@pytest.mark.parametrize(
    "parameters",
    [
        {"max_depth": 2},
        {"max_features": 2},
        {"max_features": 0.6},
        {"max_features": "log2"},
        {"max_features": None},
        {"min_samples_split": 7},
        {"min_samples_split": 0.3},
        {"min_samples_leaf": 4},
        {"min_samples_leaf": 0.1},
    ],
    ids=str,
)
def test_parameters_are_replayed(parameters):
    fold = folds_of(generated_table("everything", n_rows=120))[0]
    bootstrap = "min_samples_leaf" not in parameters
    forest = RandomForestClassifier(3, bootstrap=bootstrap, **parameters)
    for model in (DecisionTreeClassifier(**parameters), forest):
        assert check_engine(model, fold, range(3, 64, 6), seeds=(3,)) == 1


@pytest.mark.parametrize("trait", ["plain", "nominal"])
def test_a_full_forest_matches_although_decided_rows_stop_it_early(trait):
    fold = folds_of(generated_table(trait))[0]
    assert check_engine(RandomForestClassifier(), fold, [1, 33, 63]) == 1


@both_models
def test_high_bits_and_pinned_columns(model):
    rng = np.random.default_rng(0)
    bits = [ALWAYS] * 8 + list(range(62))
    fold = fold_of(rng.integers(0, 4, (60, 70)), rng.integers(0, 3, 60), 20, bits)
    assert check_engine(model, fold, [0, 2**61, 2**62 - 1, 5]) == 1


@pytest.mark.parametrize("n_columns", [lockstep.MAX_COLUMNS, lockstep.MAX_COLUMNS + 1])
def test_trees_match_on_both_sides_of_the_widest_lockstep(n_columns):
    rng = np.random.default_rng(0)
    x = rng.integers(0, rng.choice([1, 2, 1000], n_columns), (90, n_columns))
    fold = fold_of(x, rng.integers(0, 3, 90), 30, np.arange(n_columns).clip(max=40) % 4)
    assert check_engine(DecisionTreeClassifier(), fold, range(1, 16), seeds=(0, 1, 2)) == 1


@njit
def lane_remainders(numbers, divisor):
    found = np.empty(numbers.size, np.int8)
    for start in range(0, numbers.size, 32):
        store(found, start, lockstep.remainders(load(numbers, start, 32), divisor))
    return found


def test_remainders_without_division_are_exact():
    ends = np.r_[:1024, 2**31 - 1024 : 2**31]
    numbers = np.r_[ends, np.random.default_rng(0).integers(0, 2**31, 4096)].astype(np.uint32)
    for divisor in range(1, lockstep.MAX_COLUMNS + 1):
        assert np.array_equal(lane_remainders(numbers, divisor), numbers % divisor)


@both_models
def test_heavy_nodes_match(model):
    rng = np.random.default_rng(0)
    x = np.column_stack([rng.normal(size=12_000), rng.integers(0, 6, (12_000, 2))])
    y = (x.sum(axis=1) + rng.normal(size=12_000) / 4 > 5).astype(int)
    assert check_engine(model, fold_of(x, y, 500), [7, 6]) == 1


@pytest.mark.parametrize(
    "model",
    [DecisionTreeClassifier(), RandomForestClassifier(2, bootstrap=False)],
    ids=["dt", "rf"],
)
@pytest.mark.parametrize(("copies", "share_proven"), [(10, 1), (3000, 0)])
def test_a_cut_that_gains_nothing_is_deferred_only_at_a_heavy_node(model, copies, share_proven):
    x = np.tile([[0, 0], [0, 1], [1, 0], [1, 1]], (copies, 1))
    assert check_engine(model, fold_of(x, x[:, 0] ^ x[:, 1], 4), [3]) == share_proven


@both_models
@pytest.mark.parametrize("scoring", ["f1_macro", "neg_brier_score"])
def test_results_depend_on_neither_company_nor_memory(model, scoring, monkeypatch):
    fold = folds_of(generated_table("ties", n_rows=100))[0]
    prepared, every = engine_of(model, fold, scoring, (0, 1)), subsets_of(range(1, 64), 6)
    alone = [prepared.evaluate(subsets_of([mask], 6)).scores[0] for mask in range(1, 64)]
    np.testing.assert_allclose(prepared.evaluate(every).scores, alone, rtol=1e-14)

    monkeypatch.setattr(node_table, "TABLE_BYTES", 40_000)
    monkeypatch.setattr(dt, "BLOCK_CELLS", 1000)
    monkeypatch.setattr(rf, "VOTE_BYTES", 30_000)
    monkeypatch.setattr(rf, "SAMPLE_BYTES", 0)
    cramped = engine_of(model, fold, scoring, (0, 1)).evaluate(every)
    assert cramped.proven.all()
    np.testing.assert_allclose(cramped.scores, alone, rtol=1e-14)


def test_a_tree_too_large_for_the_table_is_deferred(monkeypatch):
    monkeypatch.setattr(node_table, "TABLE_BYTES", 4000)
    fold = folds_of(generated_table("constant", n_rows=200))[0]
    assert check_engine(DecisionTreeClassifier(), fold, [1, 2]) == 0.5


@pytest.mark.parametrize(
    "model",
    [
        DecisionTreeClassifier(criterion="entropy"),
        DecisionTreeClassifier(class_weight="balanced"),
        DecisionTreeClassifier(max_depth=0),
        RandomForestClassifier(min_samples_leaf=2),
        RandomForestClassifier(min_samples_leaf=1.0),
        RandomForestClassifier(max_samples=0.5),
    ],
    ids=str,
)
def test_other_parameters_are_left_to_sklearn(model):
    with pytest.raises(Uncovered, match=r"criterion|class_weight|max_|min_samples_leaf"):
        engine_of(model, folds_of(generated_table("plain"))[0])


@both_models
@pytest.mark.parametrize("cell", [np.nan, np.inf, 1e39])
def test_cells_that_float32_cannot_rank_are_left_to_sklearn(model, cell):
    with pytest.raises(Uncovered, match=r"missing cells|values up to"):
        engine_of(model, fold_of([[cell], [1], [2]], [0, 1, 0], 1))
