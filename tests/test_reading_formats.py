"""The same data, however it was saved, is the same table."""

import gzip

import duckdb
import numpy as np
import openpyxl
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fsl_duck.data.options import ReadOptions
from fsl_duck.data.sources import describe, read_frame, read_source
from fsl_duck.errors import FslDuckError


@pytest.fixture(scope="module")
def frame():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(
        {
            "größe": rng.normal(0, 900, 30).round(3),
            "age": rng.integers(20, 80, 30),
            "home city": rng.choice(["Zürich", "New York, NY", "L'Aquila", 'the "big" one'], 30),
            "smoker": rng.choice([True, False], 30),
            "outcome": ["None", "mild", "très élevé"] * 10,
        }
    )
    frame.loc[4, "größe"] = frame.loc[7, "home city"] = None
    return frame


@pytest.fixture(scope="module")
def digest(frame):
    return read_frame(frame).table.digest


def saved(folder, content, name="data.csv"):
    path = folder / name
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def test_a_frame_is_coded_as_scikit_learn_would_sort_it(frame):
    table = read_frame(frame.set_axis([7] * 30)).table
    assert table.names == ("größe", "age", "home city", "smoker")
    cities = ("L'Aquila", "New York, NY", "Zürich", 'the "big" one')
    assert table.levels == (None, None, cities, ("False", "True"))
    assert table.classes == ("None", "mild", "très élevé")
    assert table.y.tolist() == [0, 1, 2] * 10
    assert table.y.dtype == np.int64
    np.testing.assert_array_equal(table.values[:, 0], frame["größe"])
    assert describe(table).astype(object).fillna("").to_numpy().tolist() == [
        ["größe", "feature", "numeric", "", 1],
        ["age", "feature", "numeric", "", 0],
        ["home city", "feature", "nominal", 4, 1],
        ["smoker", "feature", "nominal", 2, 0],
        ["outcome", "target", "nominal", 3, 0],
    ]


SAVES = {
    "clean": lambda f: f.to_csv(index=False),
    "decimal commas": lambda f: f.to_csv(index=False, sep=";", decimal=","),
    "quoted decimal commas": lambda f: f.to_csv(index=False, decimal=","),
    "tabs": lambda f: f.to_csv(index=False, sep="\t", na_rep="NA"),
    "bars": lambda f: f.to_csv(index=False, sep="|", na_rep="?"),
    "spaces": lambda f: f.to_csv(index=False, sep=" ", na_rep="?"),
    "padded": lambda f: f.to_csv(index=False, sep=";").replace(";", "; "),
    "all quoted": lambda f: f.to_csv(index=False, quoting=1),
    "bom": lambda f: f.to_csv(index=False, lineterminator="\r\n").encode("utf-8-sig"),
    "windows": lambda f: f.to_csv(index=False).encode("cp1252"),
    "utf-16": lambda f: f.to_csv(index=False, sep="\t").encode("utf-16"),
    "old mac": lambda f: f.to_csv(index=False, lineterminator="\r"),
    "title": lambda f: "A survey\nExported,today\n\n" + f.to_csv(index=False),
    "group names": lambda f: "Body,,Life,,Result\n" + f.to_csv(index=False),
    "separator line": lambda f: "sep=;\n" + f.to_csv(index=False, sep=";"),
    "footer": lambda f: f.to_csv(index=False) + ",,,,\nTotal,99,,,\nSource: a survey\n",
    "empty rows": lambda f: f.to_csv(index=False).replace("\n", "\n\n"),
    "trailing separators": lambda f: f.to_csv(index=False).replace("\n", ",\n"),
    "joined": lambda f: f[:9].to_csv(index=False) + f[9:].to_csv(index=False),
}


@pytest.mark.parametrize("save", SAVES)
def test_every_way_to_save_csv_gives_one_table(save, frame, digest, tmp_path):
    assert read_source(saved(tmp_path, SAVES[save](frame))).table.digest == digest


def test_gzip_is_named_without_both_extensions(frame, digest, tmp_path):
    content = gzip.compress(frame.to_csv(index=False).encode())
    reading = read_source(saved(tmp_path, content, "my.survey.CSV.gz"))
    assert (reading.name, reading.table.digest) == ("my.survey", digest)


def test_parquet_gives_the_same_table(frame, digest, tmp_path):
    path = tmp_path / "age=1 [copy]" / "data.parquet"
    path.parent.mkdir()
    duckdb.from_df(frame).write_parquet(str(path))
    assert read_source(path).table.digest == digest


def test_a_workbook_gives_the_same_table_wherever_it_starts(frame, digest, tmp_path):
    with pd.ExcelWriter(tmp_path / "data.xlsx") as writer:
        pd.DataFrame({"About": ["A survey"]}).to_excel(writer, sheet_name="cover", index=False)
        frame.to_excel(writer, sheet_name="rows", index=False, startrow=3, startcol=2)
        writer.sheets["rows"]["C1"] = "Table 1"
    reading = read_source(tmp_path / "data.xlsx")
    assert reading.table.digest == digest
    assert "'rows'" in reading.notes[0]


def test_one_of_several_sheets_must_be_chosen(frame, digest, tmp_path):
    path = tmp_path / "data.xlsx"
    with pd.ExcelWriter(path) as writer:
        frame[:9].to_excel(writer, sheet_name="pilot", index=False)
        frame.to_excel(writer, sheet_name="main", index=False)
    with pytest.raises(FslDuckError, match=r"'pilot', 'main'.*--sheet"):
        read_source(path)
    with pytest.raises(FslDuckError, match="Unknown sheet 'man'"):
        read_source(path, ReadOptions(sheet="man"))
    assert read_source(path, ReadOptions(sheet="main")).table.digest == digest


def test_typed_and_text_numbers_in_one_sheet(tmp_path):
    book, path = openpyxl.Workbook(), tmp_path / "data.xlsx"
    for row in [("x", "y"), (1.234, "a"), ("2,5", "b"), (3.125, "a")]:
        book.active.append(row)
    book.save(path)
    with pytest.raises(FslDuckError, match=r"'2,5' in row 3 .*--decimal ,"):
        read_source(path)
    table = read_source(path, ReadOptions(decimal=",")).table
    assert table.values[:, 0].tolist() == [1.234, 2.5, 3.125]


@given(
    numbers=st.lists(st.floats(allow_infinity=False), min_size=3, max_size=12),
    style=st.sampled_from([(",", "."), (";", ","), ("\t", ".")]),
)
def test_floats_come_back_exactly(numbers, style, tmp_path_factory):
    numbers = [0.5, *numbers]
    frame = pd.DataFrame({"x": numbers, "y": np.arange(len(numbers)) % 2})
    text = frame.to_csv(index=False, sep=style[0], decimal=style[1])
    table = read_source(saved(tmp_path_factory.mktemp("floats"), text)).table
    np.testing.assert_array_equal(table.values[:, 0], numbers)


@given(st.lists(st.text("bcé病 ,;\"'\n|", max_size=30), min_size=2, max_size=4, unique=True))
def test_awkward_labels_come_back_exactly(tmp_path_factory, words):
    labels = [f"x{word}x" for word in words] * 4
    frame = pd.DataFrame({"a": 0.5, "b": 2, "y": labels})
    path = saved(tmp_path_factory.mktemp("labels"), frame.to_csv(index=False))
    table = read_source(path, ReadOptions(separator=",")).table
    assert [table.classes[code] for code in table.y] == labels


def test_a_table_of_many_batches_keeps_its_order(tmp_path):
    rng = np.random.default_rng(1)
    frame = pd.DataFrame(rng.normal(size=(3000, 5))).add_prefix("x")
    frame["y"] = rng.choice(["a label too long to be stored in place", "b"], 3000)
    table = read_source(saved(tmp_path, "Title\n" + frame.to_csv(index=False))).table
    np.testing.assert_array_equal(table.values, frame.iloc[:, :5])
    assert [table.classes[code] for code in table.y] == frame["y"].tolist()


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("1.5,2,a\n2.5,3,b\n3.5,1,a\n", ("#1", "#2")),
        ("1.5  2   0\n2.5  3   1\n 3.5 10  0\n", ("#1", "#2")),
        ("'u','v','a'\n'u','w','b'\n'x','v','a'\n", ("#1", "#2")),
        ("p,q,y\nu,v,a\nu,v,b\nu,v,a\nu,v,b\n", ("p", "q")),
        ("400,410,420,y\n.1,.2,.3,a\n.2,.1,.3,b\n.2,.1,.3,a\n.2,.1,.3,b\n", ("400", "410", "420")),
        ("0,1,2,3\n.1,.2,.3,0\n.2,.1,.3,1\n", ("0", "1", "2")),
        ("a,a,,y\n1,2,3,0\n2,1,3,1\n", ("a", "a#2", "#3")),
        ('"=1+1","</script>",[b].c,y\n1,2,3,0\n2,1,3,1\n', ("=1+1", "</script>", "[b].c")),
    ],
)
def test_headers(text, names, tmp_path):
    assert read_source(saved(tmp_path, text)).table.names == names


def test_a_doubtful_first_row_needs_an_option(tmp_path):
    path = saved(tmp_path, "7,2,c\n" + "1,2,a\n3,4,b\n" * 3)
    with pytest.raises(FslDuckError, match="--header or --no-header"):
        read_source(path)
    assert read_source(path, ReadOptions(header=True)).table.names == ("7", "2")
    assert read_source(path, ReadOptions(header=False)).table.classes == ("a", "b", "c")


def test_layout_options_override_detection(tmp_path):
    text = "\n".join(['An "open title', "размер:y", "1,5:да", "-:нет"]).encode("cp1251")
    options = ReadOptions(encoding="cp1251", separator=":", skip_rows=1, missing=("-",))
    table = read_source(saved(tmp_path, text), options).table
    assert (table.names, table.classes) == (("размер",), ("да", "нет"))
    np.testing.assert_array_equal(table.values, [[1.5], [np.nan]])


def test_genes_in_rows(tmp_path):
    path = saved(tmp_path, "g1 0.5 1.5 2.5 3.5\ng2 4.5 5.5 6.5 7.5\nclass 1 1 0 0\n")
    with pytest.raises(FslDuckError, match="--transpose"):
        read_source(path)
    table = read_source(path, ReadOptions(transpose=True)).table
    assert (table.names, table.y.tolist()) == (("g1", "g2"), [1, 1, 0, 0])
    assert table.values[1].tolist() == [1.5, 5.5]


def test_orange_types_and_roles(tmp_path):
    text = "y\tx\tcode\tnote\nd\tc\td\ts\nclass\t\t\tmeta\na\t1\t10\tp\nb\t?\t9\tq\n"
    table = read_source(saved(tmp_path, text, "data.tab")).table
    assert (table.target, table.names, table.levels) == ("y", ("x", "code"), (None, ("9", "10")))


ARFF = """% A comment
@RELATION\tsome rows
@attribute\t'it\\'s a count' integer
@attribute code { '9' , '10', unused}
@attribute class {NA,None}
@data
2.5, 10, NA
% Another comment
?,?,None
{2 None}
"""


def test_arff_keeps_declared_kinds_in_dense_and_sparse_rows(tmp_path):
    table = read_source(saved(tmp_path, ARFF, "data.arff")).table
    assert (table.names, table.levels) == (("it's a count", "code"), (None, ("10", "9")))
    np.testing.assert_array_equal(table.values, [[2.5, 0], [np.nan, np.nan], [0, 1]])
    assert (table.classes, table.y.tolist()) == (("NA", "None"), [0, 1, 1])


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", "", "is empty"),
        ("a.csv", "x,y\n", "no data rows"),
        ("a.csv", "x\n1\n2\n", "--separator"),
        ("a.csv", "x,z,y\n1,2,a\n3,b\n5,6,a\n", "Row 3 has 2 cells"),
        ("a.csv", "x,z,y\n1,2,a\n3,4,5,b\n5,6,a\n", "Row 3 has 4 cells"),
        ("a.csv", "x,z,y\n1,5,2,5,a\n3,5,4,5,b\n1,5,6,5,a\n", "Row 1 has 3 cells"),
        ("a.csv", "x,z\n1.5,2,a\n2.5,4,b\n3.5,6,a\n", "Row 1 has 2 cells"),
        ("a.csv", 'x,y\n1,a\n2,"b\n3,a\n', "Line 3 has a quote"),
        ("a.csv", "x,z,y\ncm,kg,\n1,2,a\n3,4,b\n5,6,a\n", "Row 2.*second header"),
        ("a.csv", bytes(range(256)), "not text"),
        ("a.csv.gz", gzip.compress(b"x,y\n1,a\n2,b\n")[:-6], "cannot be read"),
        ("a.xlsx", "x,y\n1,a\n", "not a readable xlsx"),
        ("a.parquet", "x,y\n1,a\n", "not a readable Parquet"),
        ("a.xls", "anything", "not a readable xls "),
        ("a.ods", "anything", "Save the table as"),
        ("a.sav", "anything", "not a readable .sav"),
        ("a.dta", "anything", "not a readable .dta"),
        ("a.sas7bdat", "anything", "not a readable .sas7bdat"),
        ("a.csv", ("x,y\n1,да\n2,нет\n" + "3,?\n" * 500).encode("cp1251"), "--encoding"),
        ("a.csv", "ηλικία,y\n1,a\n2,b\n".encode("cp1253"), "--encoding"),
        ("a.arff", ARFF + "{3 1}\n", "Line 11 .*number of an attribute"),
        ("a.arff", ARFF + "1,9,NA,{2}\n", "Line 11 .*one cell for each"),
        ("a.arff", "@attribute x\n@data\n", "Line 1 lacks"),
        ("a.arff", "x,y\n1,a\n", "no @data"),
        ("a.arff", ARFF.split("2.5")[0], "no data rows"),
        ("a.arff", ARFF + "1,11%,NA\n", "Line 11 .*does not declare"),
        ("a.arff", ARFF + "1,9\n", "Line 11 "),
        ("a.arff", ARFF + "one,9,NA\n", "'one' in data row 4"),
        ("a.arff", ARFF.replace("integer", "relational"), "Line 3 .*'relational'"),
        ("a.arff", ARFF.replace("integer", "date yyyy"), "dates or times"),
    ],
    ids=lambda value: str(value)[:16],
)
def test_a_broken_file_is_refused_with_its_cause(name, content, message, tmp_path):
    with pytest.raises(FslDuckError, match=message):
        read_source(saved(tmp_path, content, name))


def test_a_missing_file_and_a_folder(tmp_path):
    with pytest.raises(FslDuckError, match=r"There is no file .*wine, iris"):
        read_source(tmp_path / "absent.csv")
    with pytest.raises(FslDuckError, match="is a folder"):
        read_source(tmp_path)


def test_bundled_sets_equal_their_loaders():
    from sklearn.datasets import load_diabetes, load_wine

    for name, load in [("wine", load_wine), ("diabetes", load_diabetes)]:
        table, expected = read_source(name).table, load()
        np.testing.assert_array_equal(table.values, expected.data)
        np.testing.assert_array_equal(table.y, expected.target)
        assert (table.classes is None) == (name == "diabetes")
    with pytest.raises(FslDuckError, match="--transpose does not apply"):
        read_source("wine", ReadOptions(transpose=True))


def test_a_file_wins_over_a_bundled_set(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    saved(tmp_path, "x,y\n1,a\n2,b\n", "wine")
    assert read_source("wine").table.n_rows == 2


def test_openml_uses_the_default_target(openml):
    content = "@relation r\n@attribute y {b,a}\n@attribute x real\n@data\nb,0.5\na,1.5\n"
    openml(7, "tiny", content, target="y")
    name, table, _ = read_source("openml:7")
    assert (name, table.target, table.y.tolist()) == ("tiny", "y", [1, 0])
    assert table.values.tolist() == [[0.5], [1.5]]


@pytest.mark.filterwarnings("ignore:A network error")
def test_openml_offline_and_with_a_bad_id(openml):
    with pytest.raises(FslDuckError, match="could not be reached"):
        read_source("openml:7")
    with pytest.raises(FslDuckError, match="is a number"):
        read_source("openml:iris")
