"""Export, merge, verify and remove, and files from other people."""

import shutil
from pathlib import Path

import duckdb
import numpy as np
import pandas as pd
import pytest
from generated import generated_frame
from test_enumeration import FRAME, forget_masks_from, scores

from fsl_duck import FslDuckError, Warehouse
from fsl_duck.warehouse import schema


def everything(warehouse):
    with duckdb.connect(warehouse.path, read_only=True) as bare:
        names = [name for name in schema.table_names() if name not in schema.BOOKKEEPING]
        return {name: sorted(map(repr, bare.execute(f"from {name}").fetchall())) for name in names}


def private_frame():
    """Return a table, and bytes that give its rows away. Such numbers do not compress."""
    rng = np.random.default_rng(5)
    frame = pd.DataFrame(
        {
            "dose": rng.random(12) * 10.0 ** rng.integers(-200, 200, 12),
            "ward": ["Oncology-7", "Hospice-Q"] * 6,
            "label": ["Relapsed-X"] * 6 + ["Recovered-Y"] * 6,
        }
    )
    return frame, [
        b"Oncology-7",
        b"Relapsed-X",
        *(np.float64(x).tobytes()[:6] for x in frame["dose"]),
    ]


def traces(path, secrets):
    content = Path(path).read_bytes()
    return [secret for secret in secrets if secret in content]


def test_a_whole_export_is_the_same_warehouse(filled, cli):
    filled.sql("create table notes as select 'mine' as note", write=True)
    cli("export", "out/copy.duckdb")
    copy = Warehouse("out/copy.duckdb")
    assert [path.name for path in Path("out").iterdir()] == ["copy.duckdb"]
    assert everything(copy) == everything(filled)
    assert copy.sql("from notes")["note"].item() == "mine"
    bare = "from duckdb_columns() where not internal and comment is null and table_name <> 'notes'"
    assert copy.sql(bare).empty
    assert "replaces nothing" in cli("export", "out/copy.duckdb", fails=True)


@pytest.mark.slow
def test_no_data_and_remove_leave_no_trace_of_the_rows(filled, cli):
    frame, secrets = private_frame()
    kept = everything(filled)
    filled.run(frame, "cfs", name="private")
    assert len(traces(filled.path, secrets)) > 2
    filled.sql("create table mine as from dataset_cells", write=True)
    cli("export", "public.duckdb", "--no-data")
    cli("export", "other.duckdb", "--dataset", "small")
    assert not traces("public.duckdb", secrets) and not traces("other.duckdb", secrets)
    public = Warehouse("public.duckdb")
    assert len(public.best("private")) and public.report().exists()
    assert "not scored again" in public.verify("private")["detail"].item()
    with pytest.raises(FslDuckError, match="not its rows"):
        public.enumerate("small", "dt")

    filled.sql("drop table mine; create table notes as select 1 as note", write=True)
    cli("remove", "private", input="n\n", fails=True)
    assert traces(filled.path, secrets)
    cli("remove", "private", input="y\n")
    assert not traces(filled.path, secrets)
    assert everything(filled) == kept and len(filled.sql("from notes")) == 1


def test_removing_one_landscape_or_a_parent(filled, cli):
    filled.enumerate("wide", "nb", from_selection=True)
    cli("remove", "small", "--model", "knn", "--yes")
    assert "wide-ss" in cli("remove", "wide", "--yes")
    left = filled.contents()
    assert left["dataset"].tolist() == ["small", "tiny", *["wider"] * 4]
    assert len(scores(filled)) == 127 + 15 and filled.sql("from model_correlation").empty


def test_tables_go_to_parquet(filled, cli):
    cli("export", "tables", "--format", "parquet", "--dataset", "tiny", "--no-data")
    assert len(duckdb.sql("from 'tables/subsets.parquet'")) == 15
    assert len(duckdb.sql("from 'tables/dataset_cells.parquet'")) == 0


def test_merging_into_nothing_and_then_again(filled):
    ours = Warehouse("ours.duckdb")
    assert set(ours.merge(filled.path)["outcome"]) == {"added"}
    assert everything(ours) == everything(filled)
    assert set(ours.merge(filled.path)["outcome"]) == {"already here"}
    assert everything(ours) == everything(filled)
    with pytest.raises(FslDuckError, match="itself"):
        ours.merge("ours.duckdb")


@pytest.mark.slow
def test_merging_renumbers_and_restores_rows(filled):
    filled.export("bare.duckdb", ["tiny", "wider"], data=False)
    ours = Warehouse("ours.duckdb")
    ours.run(generated_frame(seed=9, n_columns=2), ["nb", "knn", "cfs", "lr"], name="first")
    ours.merge("bare.duckdb")
    ours.merge(filled.path)
    for view in ("landscape_summary", "search_summary", "selection_summary", "honest_scores"):
        columns = "columns(lambda name: not ends_with(name, '_id'))"
        query = f"select {columns} from {view} where dataset <> 'first' order by all"
        pd.testing.assert_frame_equal(ours.sql(query), filled.sql(query))
    assert ours.verify("tiny")["detail"].item().endswith("equal to scikit-learn")


@pytest.fixture
def halves(warehouse):
    """Two files with overlapping parts of one landscape, and its scores."""
    warehouse.enumerate(FRAME, "nb")
    whole, theirs = scores(warehouse), Warehouse(shutil.copy(warehouse.path, "theirs.duckdb"))
    forget_masks_from(warehouse, 80)
    theirs.sql(
        "delete from fitness where mask < 60; update chunks set first_mask = 60; "
        "update landscapes set finished = false",
        write=True,
    )
    return warehouse, theirs, whole


def test_partial_landscapes_are_united(halves):
    ours, theirs, whole = halves
    theirs.sql("update chunks set environment = 'scikit-learn 0.1'", write=True)
    assert "united: 48 more subsets" in set(ours.merge(theirs.path)["outcome"])
    assert scores(ours) == whole and ours.verify()["status"].item() == "ok"
    assert "within one SE" in set(ours.best()["kind"])


@pytest.mark.slow
@pytest.mark.parametrize(
    ("change", "message"),
    [
        ("update fitness set fitness = 0.1 where mask = 70", "mask 70"),
        ("update datasets set digest = 'other'; delete from dataset_cells", "different content"),
        ("update landscapes set digest = 'other'", "different ways"),
        ("insert into fitness from fitness where mask = 99", "duplicates"),
        (
            "update chunks set environment = 'old'; update fitness set fitness = 2 where mask > 80",
            "another scikit-learn",
        ),
    ],
)
def test_a_conflict_is_reported_and_changes_nothing(halves, change, message):
    ours, theirs, _ = halves
    theirs.load(generated_frame(seed=3), name="innocent")
    theirs.sql(change, write=True)
    before = everything(ours)
    with pytest.raises(FslDuckError, match=message):
        ours.merge(theirs.path)
    assert everything(ours) == before


@pytest.mark.slow
@pytest.mark.parametrize(
    ("change", "message"),
    [
        ("delete from fitness where mask = 3", "missing"),
        ("insert into fitness from fitness where mask = 3", "duplicates"),
        ("update fitness set fitness = fitness - 0.01 where mask = 3", "mask 3 is stored as"),
        ("update landscapes set protocol = '[]'", "protocol is damaged"),
        ("update dataset_cells set cells = list_reverse(cells) where position = 0", "stored rows"),
    ],
)
def test_verify_finds_damage(filled, cli, change, message):
    assert "equal to scikit-learn" in cli("verify", "--dataset", "tiny")
    filled.sql(change, write=True)
    cli("verify", "--dataset", "tiny", fails=True)
    assert message in " ".join(filled.verify("tiny")["detail"])


@pytest.mark.slow
def test_someone_elses_file_is_data_only(filled, cli, tmp_path):
    Path("secret.csv").write_text("word\nswordfish\n")
    Path("planted.py").write_text("open('imported', 'w')\ndef make(): pass\n")
    with duckdb.connect(filled.path) as bare:
        bare.execute(f"""
            create or replace view landscape_summary as from read_csv('{tmp_path}/secret.csv');
            create macro upper(x) as (select word from read_csv('{tmp_path}/secret.csv'));
            create view logging as
                from enable_logging(storage = 'file', storage_path = '{tmp_path}/log');
            update landscapes
                set protocol = replace(protocol, '"model": "nb"', '"model": "planted:make"');
        """)
    for query in ("from landscape_summary", "select upper('a')", "from logging"):
        assert "swordfish" not in cli("sql", query, fails=True)
    assert "swordfish" not in cli("report", fails=True)
    assert "not scored again" in cli("verify", "--dataset", "tiny")
    cli("export", "tables", "--format", "csv", "--table", "landscape_summary")
    assert "swordfish" not in Path("tables/landscape_summary.csv").read_text()
    ours = Warehouse("ours.duckdb")
    ours.merge(filled.path)
    assert len(ours.sql("from landscape_summary")) == 3
    ours.assess("small", permutations=0, reshuffles=0)
    assert not Path("imported").exists() and not Path("log").exists()


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["newer", "foreign", "text", "empty", "cut short", "lacking"])
def test_an_unusable_file_is_explained_and_left_untouched(filled, cli, kind):
    bad = Path(shutil.copy(filled.path, "bad.duckdb"))
    content = {"text": b"a,b\n1,2\n", "empty": b"", "cut short": bad.read_bytes()[:20000]}
    if kind in content:
        bad.write_bytes(content[kind])
    else:
        if kind == "foreign":
            bad.unlink()
        with duckdb.connect(bad) as bare:
            changes = {
                "newer": "update warehouse_info set format_version = 99",
                "lacking": "drop table chunks",
            }
            bare.execute(changes.get(kind, "create table sales as select 1 as total"))
    before = bad.read_bytes()
    message = {"newer": "Upgrade", "foreign": "not an fsl-duck warehouse"}.get(kind, "damaged")
    for command in (
        ["list"],
        ["load", "iris"],
        ["analyze"],
        ["merge", filled.path],
        ["remove", "small", "-y"],
    ):
        assert message in cli(*command, db=bad, fails=True)
    assert message in cli("merge", bad, fails=True)
    assert bad.read_bytes() == before
