import io
import json
import os
import shutil
from hashlib import md5
from pathlib import Path
from urllib.error import URLError

import arff
import pytest
from generated import fill
from hypothesis import settings
from typer.testing import CliRunner

from fsl_duck import Warehouse
from fsl_duck.cli import app

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def shared():
    """The folder of outside data and expected values, which a fresh clone does not have."""
    if "FSL_DUCK_SHARED" not in os.environ:
        pytest.skip("set FSL_DUCK_SHARED to run the checks on public data")
    return Path(os.environ["FSL_DUCK_SHARED"])


@pytest.fixture(autouse=True)
def _in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("FSL_DUCK_DB", raising=False)


@pytest.fixture
def warehouse(tmp_path):
    return Warehouse(tmp_path / "test.duckdb")


@pytest.fixture
def cli(warehouse):
    """Run a command on the test's warehouse. With `fails`, it must end in a clean error."""

    def invoke(*arguments, fails=False, db=None, input=None):
        words = [*map(str, arguments), "--db", str(db or warehouse.path)]
        result = CliRunner().invoke(app, words, input=input, catch_exceptions=False)
        assert bool(result.exit_code) == fails, result.output
        return result.stderr if fails else result.stdout

    return invoke


@pytest.fixture(scope="session")
def _filled_file(tmp_path_factory):
    filled = Warehouse(tmp_path_factory.mktemp("filled") / "filled.duckdb")
    fill(filled)
    return filled.path


@pytest.fixture
def filled(warehouse, _filled_file):
    """The test's warehouse, with rows in every table."""
    shutil.copy(_filled_file, warehouse.path)
    return warehouse


@pytest.fixture
def openml(tmp_path, monkeypatch):
    """Stand in for the network. Call the fixture to publish an ARFF text under an id."""
    replies = {}

    class Reply(io.BytesIO):
        def info(self):
            return {}

    def urlopen(request):
        for ending, body in replies.items():
            if request.full_url.endswith(ending):
                return Reply(body if isinstance(body, bytes) else json.dumps(body).encode())
        raise URLError("offline")

    def publish(number, name, text, target):
        flags = {
            "is_ignore": "false",
            "is_row_identifier": "false",
            "number_of_missing_values": "0",
        }
        features = [
            {
                "index": str(index),
                "name": column,
                "data_type": "nominal" if isinstance(kind, list) else "numeric",
                "is_target": str(column == target).lower(),
                **flags,
            }
            for index, (column, kind) in enumerate(arff.loads(text)["attributes"])
        ]
        description = {"id": str(number), "name": name, "status": "active", "format": "ARFF"}
        description |= {"url": f"https://openml.invalid/{name}.arff", "description": ""}
        description["md5_checksum"] = md5(text.encode()).hexdigest()
        replies[f"data/{number}"] = {"data_set_description": description}
        replies[f"features/{number}"] = {"data_features": {"feature": features}}
        replies[f"qualities/{number}"] = {"data_qualities": {"quality": []}}
        replies[f"{name}.arff"] = text.encode()

    monkeypatch.setenv("SCIKIT_LEARN_DATA", str(tmp_path))
    monkeypatch.setattr("sklearn.datasets._openml.urlopen", urlopen)
    monkeypatch.setattr("sklearn.datasets._openml.time.sleep", lambda seconds: None)
    return publish
