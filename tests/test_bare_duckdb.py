"""The file in DuckDB alone: read-only, renamed, and attached under another name."""

import json
import os
import shutil
import subprocess
import sys

import pytest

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


def ask(python, path):
    request = json.dumps([path, list(scripts("views")), list(scripts("examples").values())])
    done = subprocess.run([python, "-c", CLIENT], input=request, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


@pytest.fixture
def mailed(filled):
    return shutil.copy(filled.path, "renamed.db")


def test_every_view_and_example_answers(mailed):
    found = ask(sys.executable, mailed)
    assert found["attached"] == found["opened"]
    assert all(n_rows for n_rows, _ in found["opened"].values())
    assert len(found["examples"]) == 12 and all(found["examples"])


@pytest.mark.skipif(
    "FSL_DUCK_OLD_PYTHON" not in os.environ, reason="needs a Python with DuckDB 1.4"
)
def test_duckdb_1_4_gives_the_same_answers(filled, mailed):
    filled.export("exported.duckdb")
    filled.remove("tiny")
    for path in (mailed, "exported.duckdb", str(filled.path)):
        old, new = ask(os.environ["FSL_DUCK_OLD_PYTHON"], path), ask(sys.executable, path)
        assert old["version"].startswith("1.4.")
        assert old["opened"] == old["attached"] == new["opened"]
        assert old["examples"] == new["examples"]
