"""The SQL views and the Python analysis against their naive twins."""

import duckdb
import naive_landscape as naive
import networkx as nx
import numpy as np
import pytest
from generated import generated_frame, scores_frame
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.stats import spearmanr

from fsl_duck import FslDuckError, Warehouse
from fsl_duck.landscape import network
from fsl_duck.landscape.analysis import analyze_arrays
from fsl_duck.landscape.attribution import attribute


def snake():
    """A plateau that winds through the cube, so that labels have far to spread."""
    path, scores = [255], np.zeros(256)
    for _ in range(200):
        steps = [path[-1] ^ 2**bit for bit in (3, 7, 0, 5, 2, 6, 1, 4)]
        free = [s for s in steps if s and all((s ^ old).bit_count() > 1 for old in path[:-1])]
        path += free[:1]
    scores[path] = 1
    return scores[1:] + (scores[1:] == 0) * np.arange(255) / 1000


RNG = np.random.default_rng(0)
LANDSCAPES = {
    f"n{n}-levels{levels}": RNG.integers(0, levels, 2**n - 1) / 8 + 0.125
    for n, levels in [
        (1, 1),
        (2, 1),
        (2, 2),
        (2, 9),
        (3, 2),
        (5, 1),
        (6, 3),
        (7, 5),
        (8, 7),
        (9, 40),
    ]
} | {"tie-free": RNG.random(255).round(9), "snake": snake()}


@pytest.fixture(scope="module")
def analyzed(tmp_path_factory):
    """One file with them all, so that no view may mix landscapes up."""
    warehouse = Warehouse(tmp_path_factory.mktemp("landscapes") / "all.duckdb")
    for name, scores in LANDSCAPES.items():
        warehouse.import_scores(scores_frame(scores), name, "m")
    frame = generated_frame("ties", n_columns=7)
    warehouse.enumerate(frame, "knn", name="kept", keep=["f3"])
    warehouse.analyze()
    with duckdb.connect(warehouse.path, read_only=True) as bare:
        for view in ("neutrality", "ruggedness", "fdc", "plateau_components", "neighbors"):
            bare.execute(f"create temporary table live_{view} as from {view}")
        yield bare


def assert_measures(found, expected):
    for name, value in expected.items():
        wanted = None if value is None else pytest.approx(value, abs=1e-9)
        assert found[name] == wanted, name


@pytest.mark.parametrize("name", [*LANDSCAPES, "kept"])
def test_views_equal_the_naive_analysis(analyzed, name):
    def rows(columns, view):
        return analyzed.execute(
            f"select {columns} from {view} where dataset = ?", [name]
        ).fetchall()

    fitness = dict(rows("mask, fitness", "subsets"))
    n = max(fitness).bit_length()
    assert (0 in fitness) == (name == "kept")
    measures, plateaus, basins, edges, cm_edges, funnels = naive.analysis(fitness, n)

    summary = rows(", ".join(measures), "landscape_summary")
    assert_measures(dict(zip(measures, *summary, strict=True)), measures)
    for view in ("neutrality", "ruggedness", "fdc"):
        assert_measures({view: rows(view, f"live_{view}")[0][0]}, {view: measures[view]})
    pairs = [(a, b, fitness[b]) for a in fitness for b in naive.neighbors(fitness, n, a)]
    assert sorted(rows("mask, neighbor_mask, neighbor_fitness", "live_neighbors")) == sorted(pairs)
    assert dict(rows("mask, plateau_id", "live_plateau_components")) == plateaus
    assert dict(rows("mask, optimum_id", "basins")) == basins
    for view, expected in (("lon_edges", edges), ("cm_lon_edges", cm_edges)):
        assert dict(rows("(source, target), weight", view)) == pytest.approx(expected)
    rising = {(a, b) for a, b in edges if fitness[b] >= fitness[a]}
    assert set(rows("source, target", "monotonic_lon_edges")) == rising
    assert dict(rows("sink_id, n_nodes", "funnels")) == {s: len(f) for s, f in funnels.items()}
    nodes = dict(rows("cm_node_id, basin_size", "cm_lon_nodes"))
    shares = {s: sum(nodes[each] for each in f) / len(fitness) for s, f in funnels.items()}
    assert dict(rows("sink_id, basin_share", "funnels")) == pytest.approx(shares)
    without = [[fitness[m] for m in fitness if not m >> bit & 1] for bit in range(n)]
    losses = [max(fitness.values()) - max(scores) if scores else None for scores in without]
    assert dict(rows("bit, loss_without", "feature_effects")) == dict(enumerate(losses))
    for view in ("fitness_histogram", "best_by_size", "fitness_by_distance"):
        assert rows("sum(n_subsets)", view) == [(len(fitness),)]


def test_views_of_many_features_equal_plain_numpy(warehouse):
    """At 14 features a mask has two halves, and plateaus take several rounds to unite."""
    rng, masks = np.random.default_rng(2), np.arange(2**14)
    fitness = rng.integers(0, 9, masks.size) / 8
    fitness[[0, 5000, 9000]] = -1, 2, 1.5
    warehouse.import_scores(scores_frame(fitness[1:]), "d", "m")
    ends = [(masks, masks ^ 1 << bit) for bit in range(14)]
    ties = np.hstack([np.array([a, b])[:, fitness[a] == fitness[b]] for a, b in ends])
    _, plateau = connected_components(coo_array((np.ones(ties.shape[1]), ties)))
    lowest = np.unique(plateau, return_index=True)[1][plateau]
    found = warehouse.sql("from plateau_components order by mask")["plateau_id"]
    assert found.tolist() == lowest[1:].tolist()
    bests = warehouse.sql("from feature_bests order by bit")["best_without"]
    assert bests.tolist() == [fitness[masks >> bit & 1 == 0].max() for bit in range(14)]


def test_a_bounded_landscape_has_only_what_is_defined_for_it(warehouse):
    warehouse.enumerate(generated_frame(n_columns=5), "nb", max_features=2)
    warehouse.analyze()
    subsets = warehouse.sql("from subsets")
    effects = warehouse.sql("from feature_effects order by bit")
    without = [subsets["fitness"][subsets["mask"] & 2**bit == 0].max() for bit in range(5)]
    assert effects["loss_without"].tolist() == (subsets["fitness"].max() - without).tolist()
    assert effects["shapley"].isna().all()
    for view in ("neutrality", "ruggedness", "fdc", "plateau_components", "neighbors"):
        assert warehouse.sql(f"from {view}").empty


def test_a_network_that_is_too_large_is_refused_by_name(warehouse, monkeypatch):
    warehouse.import_scores(scores_frame(np.bitwise_count(np.arange(1, 64)) % 2), "parity", "m")
    monkeypatch.setattr(network, "MAX_EDGES", 32 * 15 - 1)
    with pytest.raises(FslDuckError, match="parity / m is too rugged"):
        warehouse.analyze()
    monkeypatch.setattr(network, "MAX_EDGES", 32 * 15)
    monkeypatch.setattr(network, "_BLOCK", 100)
    assert warehouse.analyze()["n_lon_edges"].item() == 32 * 15
    edges = warehouse.sql("select distinct source, target from lon_edges")
    assert len(edges) == 32 * 15 and set(np.bitwise_count(edges["source"] ^ edges["target"])) == {2}


@st.composite
def landscapes(draw):
    n = draw(st.integers(1, 7))
    rng = np.random.default_rng(draw(st.integers(0, 2**16)))
    fitness = rng.integers(0, draw(st.sampled_from([1, 2, 4, 1000])), 2**n) / 1024
    if draw(st.booleans()):
        fitness[0] = -np.inf
    return fitness, n


@given(landscapes())
def test_array_analysis_equals_the_naive_one(landscape):
    fitness, n = landscape
    feasible = {mask: value for mask, value in enumerate(fitness) if np.isfinite(value)}
    expected, plateaus, *_ = naive.analysis(feasible, n)
    plateau = np.array([plateaus.get(mask, mask) for mask in range(2**n)], dtype=np.int32)
    measures = analyze_arrays(fitness, plateau, [f"f{bit}" for bit in range(n)], 0.0).measures
    assert_measures(measures, {name: expected[name] for name in measures})


@given(landscapes())
def test_attribution_equals_its_definitions(landscape):
    fitness, n = landscape
    value = dict(enumerate(np.where(np.isinf(fitness), 0.25, fitness)))
    found = attribute(fitness, 0.25)
    assert found.shapley == pytest.approx([naive.shapley(value, n, bit) for bit in range(n)])
    assert found.shapley.sum() == pytest.approx(value[2**n - 1] - value[0])
    gains = [
        np.mean([value[m | 2**b] - value[m] for m in value if not m >> b & 1]) for b in range(n)
    ]
    assert found.mean_effect == pytest.approx(gains)
    if n > 1:
        squares = [value[m + 3] - value[m + 1] - value[m + 2] + value[m] for m in range(0, 2**n, 4)]
        assert found.interaction[0] == pytest.approx(np.mean(squares))
    additive = (found.mean_effect**2).sum() / 4
    assert np.nan_to_num(found.variance_share[0]) * np.var(list(value.values())) == pytest.approx(
        additive
    )


def test_shapley_values_single_out_planted_features(warehouse):
    frame = generated_frame(n_rows=200, n_columns=7, n_classes=2)
    rng = np.random.default_rng(1)
    frame.iloc[:, :7] = rng.normal(size=(200, 7))
    frame["label"] = np.where(frame["f1"] + frame["f4"] > 0, "yes", "no")
    frame["f6"] = 2.0
    warehouse.run(frame, "knn")
    effects = warehouse.explain().set_index("feature")
    assert set(effects.index[:2]) == {"f1", "f4"}
    full, empty = warehouse.sql(
        "select fitness, empty_fitness from fitness, landscapes where mask = 127"
    ).iloc[0]
    assert effects["shapley"].sum() == pytest.approx(full - empty)
    assert empty == pytest.approx(frame["label"].value_counts(normalize=True).max(), abs=0.02)


def test_a_feature_without_any_effect_never_matters(warehouse):
    warehouse.import_scores(
        scores_frame([0.1, 0.5, 0.6, 0.0, 0.1, 0.5, 0.6]), "d", "m", list("abc")
    )
    warehouse.analyze()
    assert warehouse.explain().query("never_matters")["feature"].tolist() == ["c"]


@pytest.mark.slow
def test_models_are_correlated_only_on_the_same_folds(warehouse):
    frame = generated_frame("ties")
    warehouse.enumerate(frame, ["nb", "knn", "cfs"])
    warehouse.enumerate(frame, "nb", seed=1)
    warehouse.analyze()
    found = warehouse.sql("from model_correlation").set_index(["model_a", "model_b"])["spearman"]
    assert set(found.index) == {("knn", "nb"), ("cfs", "knn"), ("cfs", "nb"), ("cfs", "nb-seed1")}
    scores = warehouse.sql("from subsets").pivot(index="mask", columns="model", values="fitness")
    assert found["knn", "nb"] == pytest.approx(spearmanr(scores["knn"], scores["nb"])[0])


def test_graphml_holds_the_whole_network(filled, cli):
    cli("export", "lon.graphml", "--dataset", "small", "--model", "knn")
    graph = nx.read_graphml("lon.graphml")
    summary = filled.analyze("small", "knn").iloc[0]
    assert (len(graph), graph.size()) == (summary["n_local_optima"], summary["n_lon_edges"])
    assert sum(size for _, size in graph.nodes(data="basin_size")) == 127
    assert "--dataset" in cli("export", "other.graphml", fails=True)


def test_a_score_with_units_keeps_its_precision(warehouse):
    scores = np.random.default_rng(0).random(31)
    warehouse.import_scores(scores_frame(scores * 1e-12), "d", "tiny")
    assert warehouse.analyze()["neutrality"].item() == 0
