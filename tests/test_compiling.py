"""No edit leaves compiled code stale, and no state of the cache stops a job."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

import fsl_duck
from fsl_duck.compiling import sources
from fsl_duck.engines.trees import walks

ROOT = Path(fsl_duck.__file__).parent


@pytest.fixture
def package(tmp_path):
    folder = tmp_path / "package"
    folder.mkdir()
    (folder / "constants.py").write_text("ANSWER = 1\n")
    (folder / "helpers.py").write_text("from package.constants import (\n    ANSWER,\n)\n")
    (folder / "main.py").write_text(
        "from fsl_duck.compiling import compiled\n"
        "from package import helpers\n"
        "@compiled\n"
        "def answer(): return helpers.ANSWER\n"
        "print(answer(), answer.stats.cache_hits.total(), end='')\n"
    )
    return folder


def run(**variables):
    """Return the answer and the number of cache hits, and what was said."""
    inherited = {name: value for name, value in os.environ.items() if name != "NUMBA_CACHE_DIR"}
    done = subprocess.run(
        [sys.executable, "-B", "-c", "import package.main"],
        env=inherited | variables,
        capture_output=True,
        text=True,
        check=True,
    )
    return done.stdout, done.stderr


def test_a_kernel_depends_on_what_its_module_imports():
    found = {path.relative_to(ROOT).as_posix() for path in sources(walks.__name__)}
    assert {"engines/trees/cuts.py", "simd/lowering.py", "data/encoding.py"} <= found
    assert "engines/trees/rf.py" not in found


@pytest.mark.slow
def test_code_is_loaded_until_a_source_changes_or_the_cache_is_damaged(package):
    assert [run(), run()] == [("1 0", ""), ("1 1", "")]
    (package / "constants.py").write_text("ANSWER = 2\n")
    assert run() == ("2 0", "")
    for index in package.glob("__pycache__/*.nbi"):
        index.write_bytes(b"")
    assert run()[0] == "2 0"


@pytest.mark.skipif(os.name == "nt", reason="Windows always has a folder for the user's caches")
def test_code_runs_in_a_read_only_install_with_no_home(package):
    # A file in a folder's place stops root too, which permissions would not.
    (blocked := package / "__pycache__").touch()
    answer, said = run(HOME=str(blocked), XDG_CACHE_HOME=str(blocked))
    assert answer == "1 0"
    assert said.count("NUMBA_CACHE_DIR") == 1
