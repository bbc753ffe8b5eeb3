"""Charts and the report's content: valid, whole, and true to the warehouse."""

import re
from itertools import combinations
from pathlib import Path
from xml.etree import ElementTree

import networkx as nx
import numpy as np
import pandas as pd
import pytest
import vl_convert
from generated import generated_frame, scores_frame

from fsl_duck import FslDuckError
from fsl_duck.charts.benchmarks import pooled
from fsl_duck.charts.measures import rank_correlation
from fsl_duck.charts.names import CHARTS
from fsl_duck.charts.palette import model_palette
from fsl_duck.charts.significance import wilcoxon_caption, wilcoxon_table
from fsl_duck.text import number
from fsl_duck.warehouse import figures
from fsl_duck.workflows import reporting


def svg_of(chart):
    return ElementTree.fromstring(vl_convert.vegalite_to_svg(chart.to_dict(validate=True)))


def groups(svg, look):
    return [each for each in svg.iter() if look in each.get("class", "")]


def texts(svg):
    return [text for text in svg.itertext() if text]


def rows_of(chart):
    return [row for rows in chart.to_dict()["datasets"].values() for row in rows]


def tooltips(spec):
    if isinstance(spec, dict):
        yield from spec.get("tooltip", [])
        spec = list(spec.values())
    for part in spec if isinstance(spec, list) else []:
        yield from tooltips(part)


def rough(warehouse, n_features, dataset="d", model="m", names=None, levels=40):
    scores = np.random.default_rng(0).integers(0, levels, 2**n_features - 1) / levels
    warehouse.import_scores(scores_frame(scores), dataset, model, names)
    return warehouse.analyze().iloc[-1]


@pytest.mark.slow
@pytest.mark.parametrize("name", CHARTS)
def test_every_chart_is_valid_draws_marks_and_can_be_read(filled, name):
    chart = filled.chart(name)
    svg = svg_of(chart)
    assert any(len(marks) for marks in groups(svg, "role-mark"))
    assert "NaN" not in ElementTree.tostring(svg, "unicode")
    for axis in groups(svg, "role-axis-label"):
        assert len(texts(axis)) == len(set(texts(axis)))
    for tip in tooltips(chart.to_dict() | {"datasets": None}):
        assert "_" not in tip["title"] and (tip["type"] == "nominal" or tip["format"])


@pytest.mark.slow
@pytest.mark.parametrize(
    ("extension", "start"),
    [("png", b"\x89PNG"), ("svg", b"<svg"), ("pdf", b"%PDF"), ("json", b"{"), ("html", b"<!doc")],
)
def test_the_extension_chooses_the_format(filled, cli, extension, start):
    cli("chart", "lon", "--dataset", "small", "--model", "nb", "--out", f"lon.{extension}")
    assert Path(f"lon.{extension}").read_bytes().startswith(start)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["shapley", "interactions", "explorer"])
def test_long_names_are_drawn_whole(warehouse, name):
    names = [f"{'a question that starts like all the others ' * 2}{end}" for end in "abc"]
    rough(warehouse, 3, names=names)
    assert set(names) <= set(texts(svg_of(warehouse.chart(name))))


@pytest.mark.slow
def test_control_characters_and_javascript_names_are_only_text(warehouse):
    names = ["red\x1b[31m", "nul\x00\ufffe", "constructor", "__proto__", "a.b[0]'\""]
    rough(warehouse, 5, "d\x1b", "m\x07", names)
    for name in ("shapley", "interactions", "explorer", "lon", "best-by-size"):
        warehouse.chart(name, out=f"{name}.svg")
        assert groups(ElementTree.parse(f"{name}.svg").getroot(), "role-mark")
    for name in ("shapley", "interactions", "explorer"):
        shown = texts(ElementTree.parse(f"{name}.svg").getroot())
        assert {"red\\x1b[31m", "nul\\x00\\ufffe", *names[2:]} <= set(shown)
    nx.write_graphml(warehouse.network(), "lon.graphml")
    assert nx.read_graphml("lon.graphml").graph["dataset"] == "d\\x1b"


@pytest.mark.slow
@pytest.mark.parametrize("command", [("chart", "fdc"), ("report",)])
def test_no_output_replaces_the_warehouse(warehouse, cli, command):
    rough(warehouse, 3)
    stored = warehouse.path.rename("w.html")
    before = stored.read_bytes()
    assert "warehouse" in cli(*command, "--out", "./w.html", db=stored, fails=True)
    assert stored.read_bytes() == before


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["lon", "cm-lon"])
def test_a_network_is_drawn_whole_with_direction_and_plateaus(warehouse, kind):
    rough(warehouse, 9, levels=8)
    graph = warehouse.network(kind=kind)
    graph.remove_edges_from(list(nx.selfloop_edges(graph)))
    chart = warehouse.chart(kind)
    nodes = {row["features"]: row for row in rows_of(chart)}
    at = {(row["x"], row["y"]): features for features, row in nodes.items()}
    drawn = {(a, at[b]) for a, row in nodes.items() for b in zip(row["x2"], row["y2"], strict=True)}
    names = dict(graph.nodes(data="features"))
    assert drawn == {(names[a], names[b]) for a, b in graph.edges} and len(nodes) == len(graph)
    plateaus = warehouse.sql("select sum(plateau_size) from local_optima").iloc[0, 0]
    assert sum(row["plateau_size"] for row in nodes.values()) == plateaus > len(nodes)
    heads, optima = groups(svg_of(chart), "mark-symbol role-mark")
    assert (len(heads), len(optima)) == (len(drawn), len(nodes))
    assert chart.to_dict() == warehouse.chart(kind).to_dict()


def test_a_network_is_pruned_on_request_and_says_so(warehouse):
    summary = rough(warehouse, 9, levels=1000)
    nodes = rows_of(reporting.chart(warehouse.path, "lon", [], [], None, 10, 25))
    assert (len(nodes), sum(len(node["weight"]) for node in nodes)) == (10, 25)
    assert f"10 largest of {summary['n_local_optima']} nodes\n25 strongest of" in nodes[0]["panel"]
    assert max(node["fitness"] for node in nodes) == summary["best_fitness"]
    for name, limit in (("lon", 0), ("fdc", 5)):
        with pytest.raises(FslDuckError, match="--max-nodes"):
            reporting.chart(warehouse.path, name, [], [], None, limit)


@pytest.mark.slow
def test_past_what_can_be_drawn_only_the_largest_networks_are_cut(warehouse, monkeypatch):
    rough(warehouse, 5, "little")
    rough(warehouse, 9, "large")
    monkeypatch.setattr(figures, "DRAWABLE_EDGES", 200)
    nodes = rows_of(warehouse.chart("lon"))
    assert sum(len(node["weight"]) for node in nodes) == 200
    assert {node["panel"].split()[0] for node in nodes if "strongest" in node["panel"]} == {"large"}


def test_failed_runs_that_lost_alike_are_counted_in_one_mark(warehouse):
    rough(warehouse, 9, levels=1000)
    warehouse.search()
    marks = pd.DataFrame(rows_of(warehouse.chart("search-traps")))
    failed = warehouse.sql("select algorithm, sum(n_runs) from search_traps group by all")
    assert marks.groupby("search")["n_runs"].sum().to_dict() == dict(failed.to_numpy())
    assert not marks.duplicated(["search", "regret"]).any() and marks["n_subsets"].max() > 1


def test_the_chart_and_the_sentences_give_one_chance_and_its_basis(warehouse):
    rough(warehouse, 6, levels=12)
    warehouse.search()
    labels = {row["search"]: row["label"] for row in rows_of(warehouse.chart("search-success"))}
    sentence = warehouse.summary()["d / m"][2]
    assert f"backward selection {labels['sfs-backward']} (exact)" in sentence
    assert labels["ga"][0] == "≈" and f"algorithm {labels['ga'][1:]} (in 31 runs)" in sentence


@pytest.mark.slow
@pytest.mark.parametrize("scores", [[0.5], [0.5] * 7])
def test_the_smallest_and_flattest_landscapes_are_reported(warehouse, scores):
    warehouse.import_scores(scores_frame(scores), "d", "m")
    warehouse.analyze()
    warehouse.search()
    assert "has 1 local optimum" in warehouse.report().read_text()


def test_a_model_has_one_color_throughout(filled):
    colors = set()
    for dataset in ("small", "tiny", None):
        scale = filled.chart("fdc", dataset).to_dict()["encoding"]["color"]["scale"]
        colors.add(dict(zip(scale["domain"], scale["range"], strict=True))["nb"])
    assert len(colors) == 1


@pytest.mark.parametrize(
    "labels",
    [
        ["knn", "nb", "dt", "lr-scaled", "knn-scaled"],
        ["knn-roc_auc", "nb-roc_auc", "dt-roc_auc", "lr-scaled-roc_auc", "knn-scaled-roc_auc"],
        ["knn", "svc", "lr", "dt", "rf", "nb", "lda", "ridge", "gb", "cfs", "Mine"],
    ],
)
def test_models_differ_in_color_and_keep_their_family_s(labels):
    colors = model_palette(labels).colors
    channels = [np.array(list(bytes.fromhex(colors[label][1:]))) for label in labels]
    assert min(np.linalg.norm(a - b) for a, b in combinations(channels, 2)) > 60
    assert colors[labels[0]] == model_palette(["knn-scaled", "knn"]).colors["knn"]


@pytest.mark.slow
def test_the_correlations_are_colored_by_dataset(warehouse):
    for dataset in "abcd":
        for model, power in (("m", 1), ("n", -1)):
            warehouse.import_scores(scores_frame(np.arange(1.0, 8) ** power), dataset, model)
    warehouse.analyze()
    box, median, marks = warehouse.chart("model-correlation").to_dict()["layer"]
    color = marks["encoding"]["color"]
    assert color["field"] == "dataset" and len(set(color["scale"]["range"])) == 4
    assert (box["mark"]["type"], median["mark"]["type"]) == ("bar", "tick")


def test_difficulty_is_correlated_across_datasets_not_landscapes():
    rows = [("a", 10, 9), ("a", 10, 9), ("a", 10, 0), ("b", 20, 5), ("c", 30, 3), ("d", 40, 1)]
    summary = pd.DataFrame(rows, columns=["dataset", "n_rows", "n_local_optima"])
    assert rank_correlation(summary, "n_rows", "n_local_optima") == pytest.approx(-1)
    assert np.isnan(rank_correlation(summary[:5], "n_rows", "n_local_optima"))


@pytest.mark.parametrize(
    ("value", "text"),
    [(0.85926, "0.859"), (-1e-17, "0.000"), (-2.5e-6, "-2.5e-06"), (-2914.26, "-2,914.3")],
)
def test_scores_of_any_magnitude_stay_readable(value, text):
    assert number(value) == text


@pytest.mark.parametrize(("n_datasets", "lowest"), [(2, 0.5), (5, 0.0625), (6, 0.03125)])
def test_the_wilcoxon_caption_counts_the_datasets(n_datasets, lowest):
    rows = [
        (f"d{place}", variant, 0.8, 0.7 - place / 100, size + place * (variant == "ss"))
        for place in range(n_datasets)
        for variant, size in (("pgss", 5), ("ss", 20))
    ]
    columns = ["dataset", "variant", "score", "all_features_score", "n_selected"]
    tests = wilcoxon_table(pd.DataFrame(rows, columns=columns).assign(scoring="accuracy"))
    p = tests.set_index(["measure", "method", "against"])["p"]
    assert p["features", "pgss", "ss"] == lowest == tests["lowest possible p"].min()
    assert p["accuracy", "pgss", "ss"] == 1
    warning = f"On {n_datasets} datasets p cannot go below {lowest}"
    assert (warning in wilcoxon_caption(tests)) == (lowest > 0.05)


def test_a_selection_s_features_score_and_classifier_stand_together(filled):
    page = filled.report(dataset="wide").read_text()
    finding = re.search(r"On all rows it chose.*?</div>", page, re.S)[0]
    assert re.search(r"accuracy of nb \(Gaussian naive Bayes\) is [01]\.\d{3} with", finding)
    assert "Accuracy, chosen features" in page


def test_an_exact_explorer_takes_under_three_bytes_a_subset(warehouse):
    sizes = []
    for n_features in (3, 14):
        scores = np.bitwise_count(np.arange(1, 2**n_features)) / 20
        noise = np.random.default_rng(0).integers(0, 30, scores.size) / 270
        warehouse.import_scores(scores_frame(scores + noise), f"d{n_features}", "m")
        warehouse.analyze()
        warehouse.chart("explorer", f"d{n_features}", out="explorer.html")
        sizes.append(Path("explorer.html").stat().st_size)
    assert sizes[1] - sizes[0] < 3 * 2**14


@pytest.mark.slow
def test_a_bounded_landscape_is_reported_for_what_it_has(warehouse):
    warehouse.run(generated_frame(n_columns=70, n_classes=2), "nb", name="d", max_features=2)
    (sentences,) = warehouse.summary().values()
    assert "2,485 subsets of up to 2 features" in sentences[0]
    assert "A constant prediction scores 0.500" in sentences[1]
    page = warehouse.report().read_text()
    drawn = set(re.findall(r'<figure class="([a-z-]+)"', page))
    assert {"explorer", "pareto", "loss-without"} <= drawn and not {"lon", "shapley"} & drawn
    assert "holds all 2,485 subsets" in page and "controls are for the 60 features" in page
    with pytest.raises(FslDuckError, match="--max-features"):
        warehouse.chart("lon")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("n_columns", "options"),
    [(5, {"keep": ["f1"]}), (6, {"max_features": 2}), (70, {"keep": ["f9"], "max_features": 1})],
)
def test_the_explorer_opens_on_the_warehouse_s_best_subsets(warehouse, n_columns, options):
    warehouse.enumerate(generated_frame(n_columns=n_columns), "nb", name="d", **options)
    warehouse.analyze()
    best = warehouse.sql("from subsets order by fitness desc, size, rank limit 10")
    (marks,) = groups(svg_of(warehouse.chart("explorer")), "mark-symbol role-mark")
    dots = {re.match(r"feature: (.*?); place: (\d+)", m.get("aria-label")).groups() for m in marks}
    assert dots == {(f, str(place)) for place, row in enumerate(best["features"], 1) for f in row}


@pytest.mark.slow
def test_a_user_s_search_is_drawn_and_only_then_is_there_a_benchmark(warehouse):
    def count_up(objective, rng):
        for mask in range(1, 2**objective.n_features):
            objective(mask)

    rough(warehouse, 4)
    warehouse.search(runs=3)
    assert "Anytime curves" not in warehouse.report().read_text()
    warehouse.search(algorithm=[count_up, "ga"], runs=3, budget=15)
    page = warehouse.report().read_text()
    assert "Anytime curves" in page and "count_up within 15 evaluations 100% (in 3 runs)" in page
    cells = [row["search"] for row in rows_of(warehouse.chart("search-success"))]
    assert {"ga", "ga, budget 15", "count_up, budget 15"} < set(cells) and len(cells) == 5
    assert "count_up" in texts(svg_of(warehouse.chart("running-time")))


def test_pooled_curves_keep_their_last_value_and_compare_like_with_like():
    rows = [
        (1, "a", 1, 0.2),
        (1, "a", 5, 1.0),
        (2, "a", 1, 0.0),
        (2, "a", 9, 0.5),
        (3, "b", 1, 1.0),
    ]
    columns = ["landscape_id", "algorithm", "evaluations", "share_reached"]
    curves = pooled(pd.DataFrame(rows, columns=columns).assign(budget=pd.NA))
    assert curves.groupby("panel")["share_reached"].agg(list).to_dict() == {
        "2 landscapes (a)": [0.1, 0.5, 0.75],
        "1 landscape (b)": [1.0],
    }


@pytest.mark.slow
def test_the_report_leads_with_the_recommendation_and_rings_it_on_the_front(warehouse):
    frame = generated_frame(n_columns=4, n_rows=600)
    Path("costs.csv").write_text("feature,cost\nf0,1.5\nf1,20\nf2,300\nf3,4000\n")
    warehouse.run(frame, "nb", name="d", costs="costs.csv")
    advice = warehouse.sql("from recommendations").iloc[0]
    page = warehouse.report().read_text()
    first = re.search(r'<div class="blocks">(.*?)</div>', page, re.S)[1]
    assert "Use nb with" in first and ", ".join(advice["features"]) in first
    marks = pd.DataFrame(rows_of(warehouse.chart("pareto")))
    front = warehouse.sql("select cost from pareto_front order by cost")
    assert list(marks.loc[~marks["is_advised"], "cost"]) == list(front["cost"])
    assert list(marks.loc[marks["is_advised"], "cost"]) == [advice["cost"]]
