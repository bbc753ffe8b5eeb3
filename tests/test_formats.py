"""Files of every released format read, merge, upgrade and resume, whole."""

import json
import os
import shutil
import subprocess
import sys
import tarfile
from pathlib import Path

import duckdb
import pytest
from formats.make import FOLDS, LABELS, SUBJECT, BySubject, frame
from test_bare_duckdb import ask, needs_duckdb_1_4

from fsl_duck import FslDuckError, Warehouse
from fsl_duck.scoring.identity import environment
from fsl_duck.warehouse import redaction, schema
from fsl_duck.warehouse.connection import MAIN, reading

FIXTURES = sorted(Path(__file__).with_name("formats").glob("version-*.tar.xz"))
TABLES = [name for name in schema.table_names() if name not in schema.BOOKKEEPING]
SECRETS = [*LABELS, SUBJECT, *map(str, FOLDS)]
OWN = "select (select note from notes), (from lab.visits), percent(2), count(*) from my_bests"
KILLED_WHILE_UPGRADING = """
import os, sys
from pathlib import Path
from fsl_duck.warehouse.connection import writing
with writing(Path(sys.argv[1])) as db:
    db.rows("insert into fitness select 99, range, random() from range(300000)")
    os._exit(9)
"""


def unpack(fixture):
    with tarfile.open(fixture) as archive:
        for member in archive:
            Path(member.name).write_bytes(archive.extractfile(member).read())
    return Warehouse("old.duckdb")


@pytest.fixture(params=FIXTURES, ids=lambda path: path.name.partition(".")[0])
def old(request):
    return unpack(request.param)


@pytest.fixture
def first():
    return unpack(FIXTURES[0])


def contents(warehouse, names):
    """Return the types and the rows of tables and views. The last digits of a sum can vary."""
    with reading(warehouse.path) as db:
        found = {name: db.frame(f"from {name} order by all") for name in names}
        return {name: (list(rows.dtypes), rows.to_json()) for name, rows in found.items()}


@pytest.mark.slow
def test_an_old_file_reads_as_it_will_after_its_upgrade(old):
    names = [*TABLES, *schema.scripts("views")]
    before = old.path.read_bytes()
    old.path.chmod(0o444)
    read = contents(old, names)
    assert old.sql(OWN).values.tolist() == [["mine", 7, 200, 4]]
    assert old.sql("from feature_effects")["loss_without"].notna().all()
    assert set(old.verify(sample=2)["status"]) <= {"ok", "unfinished", "different environment"}
    for change in ("delete from landscapes", "delete from notes", "create table t (a int)"):
        with pytest.raises(FslDuckError, match="--write"):
            old.sql(change)
    assert old.path.read_bytes() == before
    old.path.chmod(0o644)
    old.sql("select 1", write=True)
    assert old.sql("from warehouse_info")["format_version"].item() == schema.FORMAT_VERSION
    assert contents(old, names) == read
    assert old.sql(OWN).values.tolist() == [["mine", 7, 200, 4]]
    assert len(old.sql("from duckdb_indexes() where index_name = 'by_mask'")) == 1


def test_reading_an_old_file_copies_none_of_its_subsets(first):
    copied = first.sql(
        "from duckdb_tables() where database_name = ? and estimated_size > 0", [MAIN]
    )
    assert not {"fitness", "stored_basins", "stored_edges", "stored_runs"} & {*copied["table_name"]}


def test_an_upgrade_keeps_every_row_and_gives_a_new_files_schema(first, warehouse):
    described = """
        select table_name, column_name, data_type, is_nullable, comment from duckdb_columns()
        where list_contains(?, table_name) and database_name = current_database() order by all
    """
    names = [*TABLES, *schema.scripts("views")]
    shutil.copy(first.path, "before.duckdb")
    fresh = warehouse.sql(described, [names], write=True)
    assert fresh["comment"].notna().all()
    assert first.sql(described, [names], write=True).equals(fresh)
    with duckdb.connect(first.path, read_only=True) as bare:
        bare.execute("attach 'before.duckdb' as before (read_only)")
        for table in set(schema.table_names(1)) & set(TABLES):
            rows = bare.sql(f"from before.{table}")
            assert len(rows), table
            columns = ", ".join(f'"{name}"' for name in rows.columns)
            assert not rows.except_(bare.sql(f"select {columns} from {table}")).fetchall(), table


def test_a_kill_during_the_upgrade_loses_nothing(first):
    before = contents(first, TABLES)
    assert (
        subprocess.run([sys.executable, "-c", KILLED_WHILE_UPGRADING, first.path]).returncode == 9
    )
    with duckdb.connect(first.path, read_only=True) as bare:
        assert bare.sql("select format_version from warehouse_info").fetchall() == [(1,)]
    first.sql("select 1", write=True)
    assert contents(first, TABLES) == before


def test_a_users_table_keeps_its_rows_when_a_format_takes_its_name(first):
    with duckdb.connect(first.path) as bare:
        bare.execute("""
            create table fold_scores as select 1 as a;
            create view ID_COUNTERS as select 2 as a;
            create table my_id_counters as select 3 as a;
        """)
    query = "from my_fold_scores union all from my_my_id_counters union all from my_id_counters"
    assert first.sql(query)["a"].tolist() == first.sql(query, write=True)["a"].tolist() == [1, 2, 3]


@pytest.mark.slow
def test_an_old_file_resumes_from_its_spool(old):
    (spool,) = Path().glob("*.spool-*")
    waiting = [json.loads(line) for line in spool.read_text().splitlines()]
    with duckdb.connect(old.path) as bare:
        # As if it had been made here; the check of other machines' scores has its own tests.
        ((made_in,),) = bare.sql("select distinct environment from chunks").fetchall()
        bare.execute("update chunks set environment = ?", [environment()])
    spool.write_text(spool.read_text().replace(made_in, environment()))
    old.enumerate("halted", ["nb", "knn"])
    progress = old.sql("from landscape_progress where dataset = 'halted' order by model")
    assert progress[["model", "n_scored"]].values.tolist() == [["knn", 31], ["nb", 31]]
    seconds = old.sql("from chunks")["seconds"].tolist()
    assert all(line[4] in seconds for line in waiting) and not spool.exists()
    assert set(old.verify("halted", sample=31)["status"]) == {"ok"}
    assert old.estimate("small", ["nb", "knn"])["subsets_left"].tolist() == [0, 0]


@pytest.mark.slow
def test_an_old_file_is_merged_from_and_exported_untouched(old, warehouse):
    before = old.path.read_bytes()
    assert set(warehouse.merge(old.path)["outcome"]) == {"added"}
    old.export("whole.duckdb")
    assert old.path.read_bytes() == before
    # A merge fills in the fitness beside fold scores, which format 1 did not have there.
    names = [name.replace("stored_fold_scores", "fold_scores") for name in TABLES]
    expected = contents(old, names)
    assert contents(warehouse, names) == contents(Warehouse("whole.duckdb"), names) == expected
    assert Warehouse("whole.duckdb").sql(OWN).equals(old.sql(OWN))


@pytest.mark.slow
def test_a_copy_without_data_quotes_nothing_and_merges_back(old):
    assert_is_shared_safely(old)


def assert_is_shared_safely(private):
    private.export("public.duckdb", data=False)
    public = Warehouse("public.duckdb")
    # DuckDB compresses text, so the cells are searched as well as the bytes.
    text = str(contents(public, TABLES)) + public.path.read_bytes().decode("latin-1")
    cells = public.sql("select protocol from landscapes")["protocol"].sum()
    assert not [secret for secret in SECRETS if secret in (cells if secret.isdigit() else text)]
    assert len(public.sql("from subsets")) == len(private.sql("from subsets"))
    assert set(public.verify()["status"]) <= {"ok", "unfinished"}
    assert set(private.merge(public.path)["outcome"]) == {"already here"}
    public.merge(private.path)
    assert "damaged" not in set(public.verify(sample=2)["status"])


@pytest.mark.slow
def test_a_copy_without_data_of_a_new_file_quotes_nothing(warehouse):
    warehouse.load(frame(3, 5), name="private")
    warehouse.enumerate("private", "nb", folds=BySubject(48))
    warehouse.enumerate("private", "nb", scoring="recall", positive=LABELS[0])
    own = {"params": {"strategy": "constant", "constant": LABELS[0]}}
    warehouse.enumerate("private", "sklearn.dummy:DummyClassifier", **own)
    assert_is_shared_safely(warehouse)


def test_a_copy_without_data_lacks_only_the_columns_meant(first):
    with reading(first.path) as db:
        types = schema.column_types(db, MAIN)
    emptied = {
        column
        for table in set(TABLES) - set(schema.RAW_TABLES)
        for column, kind in types[table].items()
        if not redaction.is_shared(column, kind)
    }
    assert emptied == {*redaction.WITHHELD, *redaction.LABELS, *redaction.REWRITTEN}


@needs_duckdb_1_4
def test_duckdb_1_4_opens_an_upgraded_file(first):
    first.sql("select 1", write=True)
    found = ask(os.environ["FSL_DUCK_OLD_PYTHON"], str(first.path))
    assert found["opened"] == ask(sys.executable, str(first.path))["opened"]
