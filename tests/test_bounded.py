"""`max_features`: every subset of up to K features, against a naive loop."""

import shutil
from collections import Counter
from itertools import combinations

import numpy as np
import pytest
from generated import generated_frame
from hypothesis import given
from hypothesis import strategies as st
from sklearn.model_selection import cross_val_score
from sklearn.naive_bayes import GaussianNB

from fsl_duck import FslDuckError, Warehouse
from fsl_duck.enumeration import plan, results
from fsl_duck.enumeration.census import CensusTaker
from fsl_duck.enumeration.leaderboard import Leaderboard
from fsl_duck.subsets import space_of
from fsl_duck.workflows import storing

NARROW = generated_frame("ties", n_columns=7)
WIDE = generated_frame("ties", n_columns=70, n_classes=2)
COMPLETE_ONLY = (
    "fitness neighbors neighbor_pairs neutrality ruggedness fdc plateau_components "
    "landscape_summary local_optima basins lon_edges funnels model_correlation search_traps"
)


def by_features(warehouse, model=None):
    rows = warehouse.sql("from subsets where model = coalesce(?, model)", [model])
    return dict(zip(map(tuple, rows["features"]), rows["fitness"], strict=True))


def state(warehouse):
    tables = "subsets fold_scores histogram_by_size best_by_size stored_feature_bests"
    return [warehouse.sql(f"from {name} order by all").to_json() for name in tables.split()]


@pytest.fixture
def keeping_best(monkeypatch):
    monkeypatch.setattr(results, "MAX_STORED", 20)
    monkeypatch.setattr(results, "MAX_WITH_FOLD_SCORES", 10)
    monkeypatch.setattr(results, "BEST_PER_SIZE", 5)


def test_scores_and_fold_scores_are_those_of_a_naive_loop(warehouse):
    warehouse.run(NARROW, "nb", max_features=2, out="report.html")
    subsets = [each for size in (1, 2) for each in combinations(NARROW.columns[:-1], size)]
    folds = {s: cross_val_score(GaussianNB(), NARROW[list(s)], NARROW["label"]) for s in subsets}
    assert by_features(warehouse) == pytest.approx(
        {s: f.mean() for s, f in folds.items()}, abs=1e-9
    )
    stored = warehouse.sql(
        "select features, list(score order by fold) from fold_scores group by all"
    )
    assert len(stored) == len(subsets)
    for features, scores in stored.values:
        assert scores == pytest.approx(folds[tuple(features)], abs=1e-9)
    best = max(subsets, key=lambda each: round(folds[each].mean(), 9))
    assert warehouse.best()["fitness"][0] == pytest.approx(folds[best].mean())
    for view in COMPLETE_ONLY.split():
        assert warehouse.sql(f"from {view}").empty, view
    assert warehouse.sql("from search_summary")["mean_regret"].item() >= 0
    assert warehouse.verify()["status"].item() == "ok"


@pytest.mark.slow
@pytest.mark.parametrize("model", ["nb", "knn", "dt", "svc", "lr", "cfs"])
def test_a_wide_table_scores_as_its_columns_do_alone(warehouse, model):
    names = ["f0", "f30", "f31", "f62", "f69"]
    warehouse.enumerate(WIDE, model, max_features=2, name="wide", runs=1, jobs=1)
    wide = by_features(warehouse)
    assert len(wide) == 70 * 71 / 2
    assert warehouse.sql("select count(mask) from subsets").values.item() == 0
    few = Warehouse("few.duckdb")
    few.enumerate(WIDE[[*names, "label"]], model, max_features=2, runs=1, engine="sklearn")
    assert by_features(few).items() <= wide.items()


def test_masks_are_the_key_up_to_63_features(warehouse):
    warehouse.enumerate(WIDE.iloc[:, -64:], "nb", max_features=1)
    last = warehouse.sql("from subsets order by mask desc").iloc[0]
    assert (last["mask"], list(last["features"])) == (2**62, ["f69"])


def test_kept_features_are_not_counted_and_k_is_part_of_the_identity(warehouse):
    for limit in (1, 2, 6, None):
        warehouse.enumerate(NARROW, "nb", keep=["f3"], max_features=limit)
    found = warehouse.sql("select model, n_subsets from landscapes order by landscape_id")
    assert found.values.tolist() == [["nb-keep-max1", 7], ["nb-keep-max2", 22], ["nb-keep", 64]]
    assert (
        by_features(warehouse, "nb-keep-max2").items() <= by_features(warehouse, "nb-keep").items()
    )
    assert warehouse.enumerate("data", "nb-keep-max2")["landscape_id"].item() == 2


@pytest.mark.slow
@pytest.mark.parametrize(("frame", "limit"), [(NARROW, 4), (WIDE, 2)])
def test_a_large_space_keeps_its_best_however_it_is_run(frame, limit, monkeypatch, request):
    whole = Warehouse("whole.duckdb")
    whole.enumerate(frame, "nb", max_features=limit)
    request.getfixturevalue("keeping_best")
    once = Warehouse("once.duckdb")
    once.run(frame, "nb", max_features=limit)
    query = """select rank, fitness from subsets
        qualify row_number() over (partition by size order by fitness desc, rank) <= 5 order by 1"""
    assert once.sql("select rank, fitness from subsets order by 1").equals(whole.sql(query))
    for view in ("histogram_by_size", "stored_feature_bests", "fitness_histogram"):
        assert once.sql(f"from {view} order by all").equals(whole.sql(f"from {view} order by all"))
    assert once.sql("from search_summary")["mean_regret"].item() >= 0

    # Stop after each store, and carry on with tasks of another size.
    stopped, store = Warehouse("stopped.duckdb"), storing.LandscapeWriter._store

    def store_one(writer, wait):
        writer.pending = writer.pending[1:2] or writer.pending
        if not store(writer, wait).finished:
            raise KeyboardInterrupt
        return writer.landscape

    with monkeypatch.context() as patch:
        patch.setattr(storing.LandscapeWriter, "_store", store_one)
        for size in (16, 8):
            patch.setattr(plan, "LARGEST_TASK", size * len(frame.columns) // 8)
            with pytest.raises(KeyboardInterrupt):
                stopped.enumerate(frame, "nb", max_features=limit)
    assert stopped.verify()["status"].item() == "unfinished"
    shutil.copy(stopped.path, "behind.duckdb")
    stopped.enumerate(frame, "nb", max_features=limit)
    behind = Warehouse("behind.duckdb")
    behind.merge(once.path)
    once.export("copy.duckdb", data=False)
    for other in (stopped, behind, Warehouse("copy.duckdb")):
        assert state(other) == state(once) and other.verify()["status"].item() == "ok"


def test_a_bounded_landscape_is_assessed_within_its_limit(warehouse, keeping_best):
    scores = warehouse.assess(NARROW, "nb", max_features=2, permutations=2, reshuffles=2).iloc[0]
    assert scores["null_best_fitness"] < scores["best_fitness"] and scores["n_reshuffles"] == 2
    assert max(map(len, warehouse.sql("from nested_folds")["features"])) <= 2


def test_a_refusal_names_a_size_that_can_be_had(warehouse):
    with pytest.raises(
        FslDuckError, match=r"70 features.*--max-features \d \([\d,]+ subsets, about"
    ):
        warehouse.enumerate(WIDE, "nb")
    with pytest.raises(FslDuckError, match=r"10\^12.*fits is --max-features 10 \(.*, about"):
        warehouse.enumerate(WIDE, "nb", max_features=11)
    with pytest.raises(FslDuckError, match="Give 1 or more"):
        warehouse.enumerate(WIDE, "nb", max_features=0)
    assert not warehouse.path.exists()
    left = warehouse.estimate(WIDE.iloc[:, -31:], "nb", max_features=30)["subsets_left"]
    assert left.item() == 2**30 - 1


@given(st.sampled_from([(6, 6), (8, 3), (64, 2)]), st.integers(1, 200), st.integers(0, 99))
def test_leaders_and_census_match_a_naive_count(shape, block, seed):
    space = space_of(shape[0], 1, shape[1])
    rng = np.random.default_rng(seed)
    fitness = rng.integers(-5, 30, space.ranks.stop) / 1000
    board, taker = Leaderboard(space, 4), CensusTaker(space, 1.0)
    block *= shape[0] // 6
    for start in rng.permutation(space.ranks[::block]).tolist():
        ranks = range(start, min(start + block, space.ranks.stop))
        subsets, scores = space.subsets(ranks), fitness[start : ranks.stop]
        taker.add(subsets, scores)
        at = board.contenders(start, subsets.sizes, scores)
        board.add(results.Leaders(start + at, subsets.sizes[at], scores[at], scores[at, None]))

    everything = space.subsets(space.ranks)
    rows = [(rank, everything.mask(rank - 1), fitness[rank]) for rank in space.ranks]
    ranked = sorted(rows, key=lambda row: (-row[2], row[0]))
    best = [[r for r, m, _ in ranked if m.bit_count() == size][:4] for size in space.sizes]
    assert board.leaders().ranks.tolist() == [rank for ranks in best for rank in ranks]
    census = taker.census()
    counts = Counter(m.bit_count() * 64000 + 32000 + round(f * 1000) for _, m, f in rows)
    assert dict(zip(census.cells, census.counts, strict=True)) == counts
    for bit in range(space.n_features):
        assert census.best_with[bit] == next(f for _, m, f in ranked if m >> bit & 1)
        assert census.best_without[bit] == next(f for _, m, f in ranked if not m >> bit & 1)
