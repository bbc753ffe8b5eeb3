"""The file in DuckDB alone: read-only, renamed, and attached under another name."""

import json
import os
import shutil
import subprocess
import sys

import numpy as np
import pytest
from generated import scores_frame

from fsl_duck.warehouse.schema import scripts

CLIENT = """
import duckdb, json, sys
path, views, examples = json.load(sys.stdin)
config = {"autoload_known_extensions": False, "autoinstall_known_extensions": False}
def summed(client, view):
    rows = client.execute(f"from {view}").fetchall()
    return [len(rows), round(sum(c for row in rows for c in row if isinstance(c, int | float)), 4)]
found = {"version": duckdb.__version__}
with duckdb.connect(path, read_only=True, config=config) as client:
    found["opened"] = {view: summed(client, view) for view in views}
    found["examples"] = [len(client.cursor().execute(query).fetchall()) for query in examples]
with duckdb.connect(config=config) as client:
    client.execute(f"attach '{path}' as theirs (read_only)")
    client.execute("create table fitness (decoy int); create table landscapes (decoy int)")
    found["attached"] = {view: summed(client, f"theirs.{view}") for view in views}
print(json.dumps(found))
"""
MOST_ROWS = """
import duckdb, json, re, sys
path, queries = json.load(sys.stdin)
def most(node):
    counts = [v for k, v in node.items() if re.search("^operator_cardinality|intermediate_rows", k)]
    below = [v for value in node.values() for v in (value if isinstance(value, list) else [value])]
    is_scan = "SCAN" in str(node.get("operator_type", node.get("type")))
    return max([0, *([] if is_scan else counts), *(most(v) for v in below if isinstance(v, dict))])
with duckdb.connect() as client:
    client.execute(f"attach '{path}' as theirs (read_only)")
    plans = [client.execute(f"explain (analyze, format json) {q}").fetchone()[1] for q in queries]
print(json.dumps([most(json.loads(plan)) for plan in plans]))
"""
needs_duckdb_1_4 = pytest.mark.skipif(
    "FSL_DUCK_OLD_PYTHON" not in os.environ, reason="needs a Python with DuckDB 1.4"
)


def run(python, script, *request):
    text = json.dumps(request)
    done = subprocess.run([python, "-c", script], input=text, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def ask(python, path):
    return run(python, CLIENT, path, list(scripts("views")), list(scripts("examples").values()))


@pytest.fixture
def mailed(filled):
    return shutil.copy(filled.path, "renamed.db")


def test_every_view_and_example_answers(mailed):
    found = ask(sys.executable, mailed)
    assert found["attached"] == found["opened"]
    assert [view for view, (n_rows, _) in found["opened"].items() if not n_rows] == []
    assert found["examples"] and all(found["examples"])


@needs_duckdb_1_4
def test_duckdb_1_4_gives_the_same_answers(filled, mailed):
    filled.export("exported.duckdb")
    filled.remove("tiny")
    for path in (mailed, "exported.duckdb", str(filled.path)):
        old, new = ask(os.environ["FSL_DUCK_OLD_PYTHON"], path), ask(sys.executable, path)
        assert old["version"].startswith("1.4.")
        assert old["opened"] == old["attached"] == new["opened"]
        assert old["examples"] == new["examples"]


def test_a_plain_where_does_no_work_on_other_landscapes(warehouse):
    rng = np.random.default_rng(0)
    for dataset, model, n in [("a", "nb", 12), ("b", "nb", 4), ("b", "knn", 4), ("c", "nb", 12)]:
        warehouse.import_scores(scores_frame(rng.integers(0, 9, 2**n - 1) / 8), dataset, model)
    views = ["subsets", "neighbors", "neighbor_pairs", *scripts("views", "measures")]
    wheres = ["dataset = 'b' and model = 'nb'", "landscape_id = 2"]
    queries = [f"from theirs.{view} where {where}" for view in views for where in wheres]
    for python in {sys.executable, os.environ.get("FSL_DUCK_OLD_PYTHON", sys.executable)}:
        found = run(python, MOST_ROWS, str(warehouse.path), [*queries, "from theirs.fdc"])
        assert found.pop() > 4000
        assert {query: n for query, n in zip(queries, found, strict=True) if not 0 < n < 1000} == {}


def test_a_subset_is_found_by_its_features_in_any_order(filled):
    query = """
        select mask from subsets
        where dataset = 'small' and model = 'nb' and feature_set = list_sort(['f4', 'f0', 'f2'])
    """
    assert filled.sql(query)["mask"].tolist() == [0b10101]
