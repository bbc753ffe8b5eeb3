"""The commands, as a user types them."""

import csv
import io
import json
import subprocess
import sys
from importlib import metadata
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from generated import generated_frame, scores_frame
from typer.testing import CliRunner

from fsl_duck.cli import app


@pytest.fixture
def table():
    generated_frame("everything", n_columns=5).to_csv("table.csv", index=False)
    return "table.csv"


def test_the_main_job(cli, table):
    said = cli("run", table)
    assert all(f"table / {model}" in said for model in ("knn", "nb", "dt"))
    assert "optimistic" in said and "held out from the choice" in said
    assert "The best of 31 subsets" in Path("report.html").read_text()
    rows = json.loads(cli("sql", "from search_summary", "--format", "json"))
    assert len(rows) == 15 and {row["n_runs"] for row in rows} == {31}
    assert cli("list").count("analyzed") == 5


@pytest.mark.slow
def test_a_stored_label_names_its_landscape(cli, table):
    assert "table / nb-scaled" in cli("run", table, "--model", "nb", "--scale")
    scores = cli("assess", "table", "--model", "nb-scaled", "--permutations", 2, "--format", "json")
    assert 0 < json.loads(scores)[0]["nested_score"] < 1


def test_the_version():
    result = CliRunner().invoke(app, ["--version"])
    assert (result.exit_code, result.stdout) == (0, f"fsl-duck {metadata.version('fsl-duck')}\n")


def test_a_dry_run_writes_nothing(cli, table, warehouse):
    (estimate,) = json.loads(
        cli("enumerate", table, "--model", "nb", "--dry-run", "--format", "json")
    )
    assert estimate["subsets_left"] == 31 and estimate["engine"] == "nb"
    assert not warehouse.path.exists()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("run nowhere.csv", "no file nowhere.csv"),
        ("run table.csv --target nope", "nope"),
        ("run table.csv --model nb --model nope", "Unknown model 'nope'"),
        ("run table.csv --model no.module:factory", "No module named"),
        ("run table.csv --param depth=3", "Unknown parameter 'depth'"),
        ("run table.csv --param depth", "has no '='"),
        ("run table.csv --model knn --param n_neighbors=-1", "n_neighbors"),
        ("run table.csv --scoring nope", "Unknown scorer"),
        ("run table.csv --scoring f1", "f1_macro"),
        ("run table.csv --folds 1", "--folds"),
        ("run table.csv --folds 500", "--folds"),
        ("run table.csv --jobs 0", "--jobs"),
        ("run table.csv --keep nope", "Unknown feature"),
        ("run table.csv --out table.csv", "--out"),
        ("run table.csv --name small", "--name"),
        ("run one-class.csv", "class"),
        ("run continuous.csv", "--task regression"),
        ("run continuous.csv --task regression --model nb", "no regression form"),
        ("run breast_cancer", "fsl-duck select"),
        ("enumerate small --from-selection", "no such selection"),
        ("select table.csv --method nope", "Unknown method"),
        ("sample table.csv", "fsl-duck enumerate"),
        ("search --algorithm nope", "Unknown algorithm"),
        ("analyze --dataset nope", "Unknown dataset"),
        ("best small --model nope", "Unknown model"),
        ("chart nope", "Unknown chart"),
        ("chart fdc --out fdc.gif", ".png"),
        ("sql selekt", "syntax error"),
        ("import table.csv --dataset d --model m", "mask and fitness"),
        ("paper --datasets nope", "Unknown dataset"),
        ("paper --time-limit soon", "30m"),
    ],
)
def test_bad_input_is_explained_and_changes_nothing(cli, filled, table, command, message):
    frame = pd.read_csv(table)
    frame.assign(label="same").to_csv("one-class.csv", index=False)
    frame.assign(label=np.linspace(0, 1, 60) ** 2).to_csv("continuous.csv", index=False)
    before = filled.path.read_bytes()
    assert message in cli(*command.split(), fails=True)
    assert filled.path.read_bytes() == before


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("1,.5\n3,.5", "lacks 1"),
        ("1,.5\n1,.5", "twice"),
        ("1,\n2,.5\n3,.5", "finite"),
        ("1.5,.5", "whole"),
    ],
)
def test_import_takes_only_whole_landscapes(cli, warehouse, rows, message):
    Path("scores.csv").write_text(f"mask,fitness\n{rows}\n")
    assert message in cli("import", "scores.csv", "--dataset", "d", "--model", "m", fails=True)
    assert not warehouse.path.exists()


def test_searches_on_imported_scores_skip_pgss(cli, warehouse, capsys):
    scores_frame(np.random.default_rng(0).random(63)).to_csv(
        "scores.csv", sep=";", decimal=",", index=False
    )
    cli("import", "scores.csv", "--dataset", "d", "--model", "m")
    found = warehouse.search(algorithm="all", runs=3)
    assert set(found["algorithm"]) == {"sfs-forward", "sfs-backward", "ga", "ss"}
    assert "pgss skipped" in capsys.readouterr().err


def test_best_lists_ties_sizes_and_the_simplest_good_subset(filled, cli):
    listed = pd.read_csv(io.StringIO(cli("best", "small", "--model", "knn", "--format", "csv")))
    subsets = filled.sql("from subsets where dataset = 'small' and model = 'knn'")
    folds = filled.sql("from landscapes where dataset = 'small' and model = 'knn'")[
        "best_fold_scores"
    ][0]
    by_kind = dict(iter(listed.groupby("kind")))
    best = subsets["fitness"].max()
    assert set(by_kind["best"]["mask"]) == set(subsets.query("fitness == @best")["mask"])
    assert list(by_kind["best of size"]["fitness"]) == list(
        subsets.groupby("size")["fitness"].max()
    )
    good = subsets[subsets["fitness"] >= best - np.std(folds, ddof=1) / np.sqrt(5)]
    assert by_kind["within one SE"]["size"].item() == good["size"].min()


def test_own_models_parameters_and_bundles(cli, table, warehouse):
    Path("my_models.py").write_text(
        "from sklearn.svm import LinearSVC\ndef make():\n    return LinearSVC()\n"
    )
    cli("enumerate", table, "--model", "my_models:make", "--bundle", "both=f2,f3", "--keep", "f0")
    cli("enumerate", table, "--model", "knn", "--model", "nb", "--param", "n_neighbors=3")
    stored = warehouse.sql("select model, n_features from landscapes order by landscape_id")
    assert stored.values.tolist() == [["make-keep-bundled", 3], ["knn-n_neighbors=3", 5], ["nb", 5]]


def test_sql_is_read_only_unless_asked(filled, cli):
    assert "--write" in cli("sql", "delete from fitness", fails=True)
    assert "--allow-files" in cli("sql", "copy (select 1) to 'out.csv'", fails=True)
    cli("sql", "create table notes as select 'mine' as note", "--write")
    assert cli("sql", "-", "--format", "csv", input="from notes") == "note\nmine\n"


def test_long_tables_are_cut_for_people_only(filled, cli):
    assert len(cli("sql", "from range(5000)").splitlines()) == 503
    assert len(cli("sql", "from range(5000)", "--format", "csv").splitlines()) == 5001


def test_the_default_report_replaces_only_a_report(filled, cli):
    Path("report.html").write_text("my thesis")
    assert "--out" in cli("report", fails=True)
    assert Path("report.html").read_text() == "my thesis"


@pytest.mark.slow
def test_names_stay_text(cli, warehouse):
    names = ['it\'s "x"; --', "</script><b>", "a.b[0]", "[red]x[/red]", "=1+1", "\x1b[2Jwiped"]
    frame = generated_frame().set_axis([*names, "label"], axis=1)
    warehouse.run(frame, "nb", name="=d'\"</script>", label="@m<i>", out="page.html")
    page = Path("page.html").read_text()
    assert "</script><b>" not in page and "@m<i>" not in page
    assert "&lt;/script&gt;" in page
    shown = cli("explain")
    assert all(name in shown for name in names[:-1]) and "\x1b" not in shown
    cli("export", "tables", "--format", "csv", "--table", "feature_effects")
    for text in (cli("explain", "--format", "csv"), Path("tables/feature_effects.csv").read_text()):
        rows = list(csv.DictReader(io.StringIO(text)))
        assert {row["feature"] for row in rows} == {
            "'" * name.startswith("=") + name for name in names
        }
        assert (rows[0]["dataset"], rows[0]["model"]) == ("'=d'\"</script>", "'@m<i>")


@pytest.mark.parametrize("arguments", [["--help"], ["sql", "select 1"], ["list"]])
def test_quick_commands_import_nothing_heavy(filled, arguments, monkeypatch):
    monkeypatch.setenv("FSL_DUCK_DB", str(filled.path))
    launcher = Path(__file__).parents[1] / "cli.py"

    def imported(*words):
        command = [sys.executable, "-X", "importtime", *words]
        return set(subprocess.run(command, capture_output=True, check=True).stderr.decode().split())

    # DuckDB 1.4 itself imports pandas to bind a parameter.
    by_duckdb = imported("-c", "import duckdb; duckdb.execute('select ?', [1])")
    ours = imported(launcher, *arguments) - by_duckdb
    assert not {"pandas", "numpy", "sklearn", "numba", "altair"} & ours
