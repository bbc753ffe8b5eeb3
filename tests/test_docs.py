"""The docs stay true."""

import inspect
import re
import shlex
from pathlib import Path

import pytest
import references
from typer.testing import CliRunner

from fsl_duck import Warehouse
from fsl_duck.cli import app

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def code(page, language):
    return "".join(re.findall(rf"```{language}\n(.*?)```", (ROOT / page).read_text(), flags=re.S))


@pytest.mark.slow
def test_the_tutorial_runs():
    for line in code("docs/tutorial.md", "sh").splitlines():
        result = CliRunner().invoke(app, shlex.split(line)[1:], catch_exceptions=False)
        assert result.exit_code == 0 and result.stdout, (line, result.output)
    assert Warehouse().explain("wine", "knn").set_index("feature")["shapley"]["proline"] < 0


@pytest.mark.slow
@pytest.mark.parametrize("page", ["docs/api.md", "README.md"])
def test_the_python_examples_run(page):
    names = {}
    exec(code(page, "python"), names)
    assert len(names["chosen"]) > 0


@pytest.mark.slow
def test_the_search_examples_run():
    pytest.importorskip("optuna")
    names = {}
    exec(code("docs/searches.md", "python"), names)
    assert set(names["ranking"]["algorithm"]) == {"random_search", "ga", "ss"}
    runs = names["warehouse"].sql("from search_runs where algorithm = 'tpe'")
    assert runs["evaluations"].tolist() == [15, 15] and names["objective"].evaluations == 1


def test_the_references_are_current():
    for path, text in references.pages().items():
        assert path.read_text() == text, "run: uv run python docs/references.py"


def test_everything_in_the_file_has_a_comment(filled):
    for kind in ("tables", "views", "columns"):
        assert filled.sql(f"from duckdb_{kind}() where not internal and comment is null").empty


def test_every_method_is_documented_with_its_parameters():
    page = (ROOT / "docs" / "api.md").read_text()
    for name, method in vars(Warehouse).items():
        if not name.startswith("_"):
            _, *parameters = inspect.signature(method).parameters
            listed = re.search(rf"\| `{name}\((.*?)\)`", page)[1].replace("=", "")
            assert listed == ", ".join(parameters).replace("options", "...")


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target in re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text()):
        assert (page.parent / target).exists(), target
