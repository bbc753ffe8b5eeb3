import numpy as np
import pytest
from engine_checks import check_engine, folds_of
from generated import TRAITS, generated_table
from hypothesis import given
from hypothesis import strategies as st
from numba import njit
from sklearn.ensemble import RandomForestClassifier
from sklearn.tree import DecisionTreeClassifier

from fsl_duck.data.encoding import ALWAYS, Fold
from fsl_duck.engines import engine_for
from fsl_duck.engines.trees import dt, lockstep, rf
from fsl_duck.engines.trees import table as node_table
from fsl_duck.simd.lanes import load, store

both_models = pytest.mark.parametrize(
    "model", [DecisionTreeClassifier(), RandomForestClassifier(4)], ids=["dt", "rf"]
)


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


@pytest.mark.parametrize(
    ("engine", "model"), [(dt, DecisionTreeClassifier()), (rf, RandomForestClassifier(5))]
)
def test_results_depend_on_neither_company_nor_memory(engine, model, monkeypatch):
    fold = folds_of(generated_table("ties", n_rows=100))[0]
    masks, seeds = np.arange(1, 64), np.arange(2)
    alone = [engine.tally(model, fold, mask[None], seeds).counts[0] for mask in masks]
    assert np.array_equal(engine.tally(model, fold, masks, seeds).counts, alone)

    monkeypatch.setattr(node_table, "TABLE_BYTES", 40_000)
    monkeypatch.setattr(rf, "VOTE_BYTES", 30_000)
    cramped = engine.tally(model, fold, masks, seeds)
    assert cramped.proven.all()
    assert np.array_equal(cramped.counts, alone)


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
    assert engine_for(model, folds_of(generated_table("plain"))[0]) is None


@both_models
@pytest.mark.parametrize("cell", [np.nan, np.inf, 1e39])
def test_cells_that_float32_cannot_rank_are_left_to_sklearn(model, cell):
    assert engine_for(model, fold_of([[cell], [1], [2]], [0, 1, 0], 1)) is None
