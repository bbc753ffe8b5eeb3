"""Nothing stale and nothing lost: deletions, staging folders, spools, modes and outputs."""

import os
import stat
import subprocess
import sys
from pathlib import Path

import duckdb
import pytest

from fsl_duck import FslDuckError
from fsl_duck.warehouse import copying, files, schema
from fsl_duck.warehouse.connection import MAIN, reading, writing
from fsl_duck.warehouse.sandbox import Connection

KILLED_WHILE_COPYING = """
import os, sys
from pathlib import Path
from fsl_duck.warehouse import files
with files.staging(Path(sys.argv[1])) as staged:
    staged.write_text("rows")
    os._exit(9)
"""
on_posix = pytest.mark.skipif(os.name != "posix", reason="needs modes, owners and links")


def ids_in_use(warehouse, key):
    with reading(warehouse.path) as db:
        tables = [name for name, found in schema.columns_by_table(db, MAIN).items() if key in found]
        return {each for name in tables for each in db.column(f"select distinct {key} from {name}")}


@pytest.mark.parametrize("client", ["ours", "bare"])
def test_what_derives_from_a_deleted_row_goes_and_its_id_is_not_reused(filled, client):
    last = max(ids_in_use(filled, "landscape_id"))
    change = f"""
        delete from landscapes where landscape_id = {last} or digest in (
            select other_digest from stored_correlations
        );
        delete from datasets where dataset = 'wide';
    """
    if client == "ours":
        filled.sql(change, write=True)
    else:
        with duckdb.connect(filled.path) as bare:
            bare.execute(change)
    with writing(filled.path) as db:
        assert db.next_id("landscapes", "landscape_id") == last + 1
    for owner, key in {"datasets": "dataset", **schema.OWNERS}.items():
        assert ids_in_use(filled, key) - {None} == set(filled.sql(f"from {owner}")[key])
    assert "wide" not in ids_in_use(filled, "dataset")
    assert filled.sql("from stored_correlations").empty and len(filled.sql("from fitness"))


def test_renaming_a_dataset_a_table_at_a_time_loses_nothing(filled):
    n_rows = len(filled.sql("from dataset_cells"))
    filled.sql("update datasets set dataset = 'renamed' where dataset = 'tiny'", write=True)
    assert len(filled.sql("from dataset_cells", write=True)) == n_rows
    with pytest.raises(FslDuckError, match="Nothing was changed"):
        filled.sql("delete from fitness; drop table chunks", write=True)
    with pytest.raises(FslDuckError, match="one transaction"):
        filled.sql("delete from fitness; commit", write=True)
    assert len(filled.sql("from fitness"))


def test_spools_go_with_what_they_wait_for(filled):
    found = filled.sql("""
        select dataset, model, landscapes.digest[:24], datasets.digest[:12]
        from landscapes inner join datasets using (dataset)
    """).values
    digests = {(dataset, model): rest for dataset, model, *rest in found}
    names = {
        "of small / nb": "-".join(digests["small", "nb"]),
        "of small / knn": digests["small", "knn"][0],
        "of tiny / nb": digests["tiny", "nb"][0],
        "unregistered, of tiny": "0" * 24 + "-" + digests["tiny", "nb"][1],
        "unregistered, of small": "1" * 24 + "-" + digests["small", "nb"][1],
        "of any dataset": "2" * 24,
    }
    spools = {what: Path(f"{filled.path}.spool-{name}-0123abcd") for what, name in names.items()}
    for path in spools.values():
        path.touch()
    filled.sql("delete from landscapes where dataset = 'small' and model = 'nb'", write=True)
    assert [what for what, path in spools.items() if not path.exists()] == ["of small / nb"]
    filled.remove("tiny")
    left = [what for what, path in spools.items() if path.exists()]
    assert left == ["of small / knn", "unregistered, of small"]


def test_a_killed_copys_folder_is_swept_but_not_a_live_or_a_users_one(warehouse):
    subprocess.run([sys.executable, "-c", KILLED_WHILE_COPYING, "out.duckdb"])
    (killed,) = Path().glob("*.partial-*")
    mine = Path("thesis.partial-chapter1")
    mine.mkdir()
    (mine / "notes.txt").touch()
    with files.staging(Path("live.duckdb")) as staged:
        staged.touch()
        warehouse.sql("select 1", write=True)
        subprocess.run([sys.executable, "-c", KILLED_WHILE_COPYING, "other.duckdb"])
        assert staged.exists() and not killed.exists()
    warehouse.sql("select 1", write=True)
    assert list(Path().glob("*.partial-*")) == [mine]


@on_posix
def test_copies_keep_the_mode_and_the_owner(filled):
    filled.path.chmod(0o640)
    if os.geteuid() == 0:
        os.chown(filled.path, 1234, 4321)
    before = filled.path.stat()
    filled.export("copy.duckdb")
    filled.export("tables", "tiny", format="csv", table="subsets")
    filled.remove("tiny")
    modes = {"copy.duckdb": 0o640, "tables": 0o750, "tables/subsets.csv": 0o640, filled.path: 0o640}
    for path, mode in modes.items():
        now = os.stat(path)
        assert (now.st_uid, now.st_gid) == (before.st_uid, before.st_gid)
        assert stat.S_IMODE(now.st_mode) == mode


@on_posix
def test_no_output_overwrites_the_warehouse_or_an_input(filled, cli):
    data, spool = Path("data.csv"), Path(f"{filled.path}.spool-{'0' * 24}-0123abcd")
    for path in (data, spool):
        path.touch()
    Path("soft").symlink_to(filled.path)
    Path("here").symlink_to(".")
    os.link(data, "hard")
    for out in ("soft", "here/test.duckdb", "here/test.duckdb.wal", spool, "hard", "data.csv"):
        with pytest.raises(FslDuckError, match="would destroy"):
            files.refuse_overwrite(Path(out), Path("soft"), data)
    files.refuse_overwrite(Path("report.html"), filled.path, data)
    assert "part of the warehouse" in cli("export", "test.duckdb.wal", fails=True)


def test_remove_closes_the_file_first_where_it_must(filled, monkeypatch):
    def replace_as_on_windows(staged, real):
        # This raises if the file is still attached in this process.
        duckdb.connect(real).close()
        os.rename(staged, real)

    monkeypatch.setattr(copying, "_CAN_REPLACE_OPEN_FILES", False)
    if os.name != "nt":
        monkeypatch.setattr(os, "replace", replace_as_on_windows)
    filled.remove("tiny")
    assert "tiny" not in set(filled.contents()["dataset"])


def test_a_sound_file_is_not_called_damaged(filled):
    with pytest.raises(FslDuckError) as caught, reading(filled.path) as db:
        db.rows("select no_such_function()")
    assert "failed while using" in str(caught.value) and "damaged" not in str(caught.value)


@pytest.mark.parametrize("error", [RuntimeError("Query interrupted"), duckdb.InterruptException()])
@pytest.mark.parametrize("step", ["attach", "seal"])
def test_an_interrupt_while_connecting_is_ctrl_c(filled, monkeypatch, error, step):
    def interrupted(*_):
        raise error

    monkeypatch.setattr(Connection, step, interrupted)
    with pytest.raises(KeyboardInterrupt):
        filled.contents()


def test_reading_a_warehouse_imports_no_heavy_library():
    modules = ", ".join(
        f"fsl_duck.warehouse.{path.stem}" for path in Path(files.__file__).parent.glob("[a-z]*.py")
    )
    check = f"import sys, {modules}; sys.exit(str({{'sklearn', 'numba'}} & {{*sys.modules}}))"
    done = subprocess.run([sys.executable, "-c", check], capture_output=True, text=True)
    assert done.stderr.strip() == "set()"
