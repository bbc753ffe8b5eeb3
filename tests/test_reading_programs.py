"""Tables from other programs: statistics packages, Excel, GEO, polars and OpenML."""

import gzip
import io
import subprocess
import sys
import zipfile
from datetime import date
from importlib.resources import files
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pyreadstat
import pytest
import xlwt
from hypothesis import given
from hypothesis import strategies as st

from fsl_duck.data.arff_file import read_arff
from fsl_duck.data.frames import is_frame
from fsl_duck.data.options import ReadOptions
from fsl_duck.data.sources import read_frame, read_source
from fsl_duck.errors import FslDuckError
from fsl_duck.paper.sets import LANDSCAPE_SETS, read_set

PLAIN = pd.DataFrame(
    {"dose": [1.234, None, 3.0, 4.5], "ward": ["b", "a", None, "b"], "y": ["ill", "None"] * 2}
)
DIGEST = read_frame(PLAIN).table.digest


@pytest.mark.parametrize("suffix", ["sav", "dta"])
def test_value_labels_are_levels(suffix):
    write = getattr(pyreadstat, f"write_{suffix}")
    coded = PLAIN.assign(ward=[1, 2, None, 1], y=[5, 0] * 2)
    labels = {"ward": {1: "b", 2: "a", 3: "unused"}, "y": {0: "None", 5: "ill"}, "dose": {9: "?"}}
    write(coded, f"a.{suffix}", variable_value_labels=labels)
    assert read_source(f"a.{suffix}").table.digest == DIGEST


def test_partly_labelled_columns_and_missing_codes():
    frame = pd.DataFrame({"age": [*range(30, 49), 99], "mood": [1, 2, 3, 3] * 5, "y": [0, 1] * 10})
    labels = {"age": {99: "refused"}, "mood": {1: "low", 3: "high"}}
    pyreadstat.write_sav(frame, "a.sav", variable_value_labels=labels)
    with pytest.raises(FslDuckError, match=r"'refused' in row 20 of 'age'.*--missing refused"):
        read_source("a.sav")
    pyreadstat.write_sav(frame, "a.sav", variable_value_labels=labels, missing_ranges={"age": [99]})
    table = read_source("a.sav").table
    assert table.levels == (None, ("2", "high", "low"))
    np.testing.assert_array_equal(table.values[-2:, 0], [48, np.nan])


def test_a_sas_transport_file():
    pyreadstat.write_xport(PLAIN, "a.xpt")
    assert read_source("a.xpt").table.digest == DIGEST


def test_xls():
    book = xlwt.Workbook()
    book.add_sheet("empty")
    sheet = book.add_sheet("rows")
    for number, row in enumerate([PLAIN.columns, *PLAIN.astype(object).fillna("").to_numpy()]):
        for at, cell in enumerate(row):
            sheet.write(number, at + 1, cell)
        day = date(2024, 1, 9 - number) if number else "day"
        sheet.write(number, 0, day, xlwt.easyxf(num_format_str="D/M/YY"))
    book.save("a.xls")
    assert read_source("a.xls", ReadOptions(drop="day")).table.digest == DIGEST
    assert read_source("a.xls", ReadOptions(time="day")).table.time.tolist() == [3, 2, 1, 0]
    with pytest.raises(FslDuckError, match="'day' looks like dates"):
        read_source("a.xls")


def test_a_formula_without_a_saved_value_is_named_if_it_is_read():
    book = openpyxl.Workbook()
    rows = [("x", "twice", "y"), (1, 2, "a"), (2, "=A3*2", "b"), (3, 6, "a"), ("Total", "=B2+B4")]
    for row in rows:
        book.active.append(row)
    book.save("a.xlsx")
    for options in {}, {"nominal": "twice"}, {"target": "twice"}:
        with pytest.raises(FslDuckError, match="Cell B3 holds a formula with no saved value"):
            read_source("a.xlsx", ReadOptions(**options))
    assert read_source("a.xlsx", ReadOptions(drop="twice")).table.n_rows == 3

    # As Excel saves a formula that gives a number, and one that gives "".
    for kind, value, expected in (b"", b"4", 4), (b' t="str"', b"", np.nan):
        with zipfile.ZipFile("a.xlsx") as old, zipfile.ZipFile("b.xlsx", "w") as new:
            for name in old.namelist():
                xml = old.read(name).replace(b'<c r="B3"', b'<c r="B3"' + kind)
                new.writestr(name, xml.replace(b"*2</f>", b"*2</f><v>" + value + b"</v>"))
        np.testing.assert_array_equal(read_source("b.xlsx").table.values[:, 1], [2, expected, 6])


def test_aligned_numbers_before_a_tab():
    Path("a.data").write_text('18.5   8   307.0\t"big car"\n15.0   4    ?\t"small car"\n' * 3)
    for separator in None, "space":
        table = read_source("a.data", ReadOptions(separator=separator)).table
        np.testing.assert_array_equal(table.values[:2], [[18.5, 8, 307], [15, 4, np.nan]])
        assert table.classes == ("big car", "small car")


SERIES = """!Series_title\t"A "small" study"

!Sample_characteristics_ch1\t"tissue: skin"\t"state: well"\t"tissue: skin"
!Sample_characteristics_ch1\t"state: ill: badly"\t""\t"state: well"
!series_matrix_table_begin
"ID_REF"\t"GSM1"\t"GSM2"\t"GSM3"
"7001"\t1.234\tnull\t3
"b_at"\t4\t5\t
!series_matrix_table_end
"""


def test_a_series_matrix():
    Path("a.txt.gz").write_bytes(gzip.compress(SERIES.encode()))
    table = read_source("a.txt.gz").table
    assert (table.names, table.target) == (("7001", "b_at"), "state")
    assert [table.classes[code] for code in table.y] == ["ill: badly", "well", "well"]
    np.testing.assert_array_equal(table.values, [[1.234, 4], [np.nan, 5], [3, np.nan]])
    Path("a.txt").write_text(SERIES.replace("skin", "hair", 1))
    with pytest.raises(FslDuckError, match=r"'tissue', 'state'.*--target"):
        read_source("a.txt")
    table = read_source("a.txt", ReadOptions(target="state", nominal="tissue")).table
    assert table.names == ("tissue", "7001", "b_at")


@pytest.mark.parametrize(("end", "message"), [('"7001"', "no measurements"), ('"b_', "cut short")])
def test_a_series_matrix_that_is_not_whole(end, message):
    Path("a.txt").write_text(SERIES.partition(end)[0])
    with pytest.raises(FslDuckError, match=message):
        read_source("a.txt")


def test_a_polars_frame_is_read_as_its_pandas_twin():
    columns = {
        "dose": [1.5, None, 3.0, float("nan")],
        "count": [1, None, 3, 3],
        "ward": ["b", "a", None, "b"],
        "region": ["NA", "EU", None, "EU"],
        "smoker": [True, None, False, True],
        "day": [date(2024, 1, day) for day in (4, 2, 3, 1)],
        "y": [0, 1, 0, 1],
    }
    options = ReadOptions(time="day")
    expected = read_frame(pd.DataFrame(columns).astype({"region": "category"}), options).table
    for kind in pl.Categorical, pl.Enum(["NA", "EU"]):
        frame = pl.DataFrame(columns, schema_overrides={"region": kind})
        for source in frame, frame.lazy():
            assert is_frame(source)
            assert read_frame(source, options).table.digest == expected.digest
    assert not is_frame(frame["y"])


def test_polars_is_not_imported_for_those_who_do_not_use_it():
    program = (
        "import sys, fsl_duck.data.sources as s; s.is_frame(1); print('polars' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", program]).strip() == b"False"


@given(st.lists(st.text("ab ,'\"\\%{}\té", max_size=6), min_size=1, max_size=4, unique=True))
def test_arff_reads_what_liac_arff_writes(words):
    import arff

    labels = [f"x{word}x" for word in words]
    rows = [[label, 0.5, label] for label in labels] + [[None, None, None]]
    attributes = [("a b", "STRING"), ("x", "REAL"), ("y", labels)]
    text = arff.dumps({"relation": "r", "attributes": attributes, "data": rows})
    raw = read_arff(text)
    assert [column.name for column in raw.columns] == ["a b", "x", "y"]
    assert raw.columns[0].cells.tolist() == raw.columns[2].cells.tolist() == [*labels, ""]


@pytest.fixture
def recorded(openml, monkeypatch):
    """Answer with the replies of OpenML that scikit-learn's tests carry for one dataset."""

    class Reply(io.BytesIO):
        def info(self):
            return {"Content-Encoding": "gzip"}

    def replay(number):
        folder = files("sklearn.datasets") / "tests" / "data" / "openml" / f"id_{number}"
        kinds = {"features": "-jdf-", "qualities": "-jdq-", "download": ".arff", "json": "-jd-"}

        def urlopen(request):
            mark = next(mark for word, mark in kinds.items() if word in request.full_url)
            return Reply(next(f for f in folder.iterdir() if mark in f.name).read_bytes())

        monkeypatch.setattr("sklearn.datasets._openml.urlopen", urlopen)
        return f"openml:{number}"

    return replay


def test_a_column_that_openml_ignores_is_left_out_until_asked_for(recorded):
    source = recorded(62)
    _, table, notes = read_source(source)
    assert (table.values.shape, table.target, len(table.classes)) == ((101, 16), "type", 7)
    assert any("'animal'" in note for note in notes)
    assert read_set("zoo", source).table.digest == table.digest
    assert read_source(source, ReadOptions(nominal="animal")).table.names[0] == "animal"


def test_a_sparse_set_from_openml(recorded):
    with pytest.warns(UserWarning, match="inactive"):
        table = read_source(recorded(292)).table
    assert (len(table.names), table.classes) == (14, ("-1", "1"))


@pytest.mark.parametrize("name", LANDSCAPE_SETS)
def test_the_papers_sets_are_the_same_from_openml_and_from_a_file(
    name, shared, openml, monkeypatch
):
    from sklearn.datasets import _openml

    path, known = shared / "data" / "uci" / f"{name}.arff", LANDSCAPE_SETS[name]
    expected = read_set(name, str(path)).table
    openml(known.openml_id, name, path.read_text(), expected.target)
    listed = _openml._get_data_features

    def with_row_ids(*arguments):
        flags = {"ID": {"is_row_identifier": "true"}, "animal": {"is_ignore": "true"}}
        return [feature | flags.get(feature["name"], {}) for feature in listed(*arguments)]

    monkeypatch.setattr(_openml, "_get_data_features", with_row_ids)
    assert read_set(name, f"openml:{known.openml_id}").table.digest == expected.digest
