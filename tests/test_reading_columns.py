"""What each column is taken for, and what is refused."""

import numpy as np
import pandas as pd
import pytest

from fsl_duck.data.options import ReadOptions
from fsl_duck.data.sources import read_frame, read_source
from fsl_duck.errors import FslDuckError

ROWS = 40
ORDER = np.random.default_rng(0).permutation(ROWS)


def rows(**columns):
    """Return the columns, repeated to length, before a feature and a target unless replaced."""
    columns = columns | {"w": [0.5, 1.5, 2.5]} | {"y": columns.get("y", ["a", "b"])}
    names = sorted(columns, key=lambda name: name == "y")
    return pd.DataFrame({name: (list(columns[name]) * ROWS)[:ROWS] for name in names})


@pytest.fixture
def read(tmp_path):
    def read(frame, sep=",", **options):
        frame.to_csv(tmp_path / "data.csv", index=False, sep=sep)
        return read_source(tmp_path / "data.csv", ReadOptions(**options))

    return read


def test_columns_are_chosen_by_name_position_or_list(read):
    frame = rows(a=[1], b=[2], **{"a,b": [3]})
    assert read(frame, features=("w", "#1")).table.names == ("a", "w")
    assert read(frame, drop=("a,b",)).table.names == ("a", "b", "w")
    assert read(frame, drop=("b, a",)).table.names == ("a,b", "w")
    assert read(frame, drop=("A", "B")).table.names == ("a,b", "w")
    with pytest.raises(FslDuckError, match="Unknown column 'ab'"):
        read(rows(Ab=[1], AB=[2]), drop=("ab",))
    reading = read(rows(x=[5], k=[0, 1]), drop=("w", "y"))
    assert "The target is 'k', the last column left" in reading.notes[0]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"target": "z"}, "Unknown column 'z'. Choose from: x, w, y"),
        ({"drop": ("#4",)}, "#1 to #3"),
        ({"drop": ("x", "w")}, "no feature"),
        ({"drop": ("x,w,y",)}, "No column is left"),
        ({"features": ("x", "y")}, "both in --features and the target"),
        ({"target": "y", "drop": ("y",)}, "both in --drop and the target"),
        ({"nominal": ("x",), "numeric": ("x",)}, "both --nominal and --numeric"),
        ({"target": "x"}, "only one class"),
        ({"target": "w"}, "continuous.*--task regression"),
        ({"task": "regression"}, "needs a target of numbers"),
        ({"task": "ranking"}, "Unknown --task"),
        ({"groups": "x"}, "only one group"),
        ({"decimal": ";"}, "--decimal takes"),
        ({"separator": "::"}, "--separator takes"),
        ({"encoding": "utf-9"}, "Check --encoding"),
        ({"sheet": "one"}, "--sheet does not apply"),
        ({"skip_rows": 99}, "no data rows"),
    ],
)
def test_a_bad_request_is_refused(options, message, read):
    with pytest.raises(FslDuckError, match=message):
        read(rows(x=[1]), **options)


@pytest.mark.parametrize(
    ("labels", "classes"),
    [
        ([10, 9, -1], ("-1", "9", "10")),
        (["1.0", "1", "2"], ("1", "2")),
        (["hid", "hId"], ("hId", "hid")),
        (["None", "NA"], ("NA", "None")),
        (["true", "false"], ("false", "true")),
        (["10", "9", "other"], ("10", "9", "other")),
        (["rare"] + ["common"] * 39, ("common", "rare")),
    ],
)
def test_classes(labels, classes, read):
    assert read(rows(y=labels), header=True).table.classes == classes


def test_rows_without_a_label_are_counted_and_take_their_levels_along(read):
    reading = read(rows(x=["p", "q", "gone", "gone"], y=["a", "b", "", "?"]))
    assert (reading.table.n_rows, reading.table.levels[0]) == (20, ("p", "q"))
    assert "Left out 20 rows without a label, starting at row 4." in reading.notes
    assert read(rows(y=["0", "1", "NA", "1"])).table.n_rows == 30


def test_na_as_both_a_missing_number_and_a_label_needs_an_option(read):
    frame = rows(x=["1", "NA", "2"], y=["a", "b", "NA", "a"])
    with pytest.raises(FslDuckError, match=r"--missing NA .*--nominal y"):
        read(frame)
    assert read(frame, missing=("NA",)).table.classes == ("a", "b")
    assert read(frame, nominal=("y",)).table.classes == ("NA", "a", "b")


def test_na_in_a_text_feature_is_missing_unless_the_column_is_named(read):
    frame = rows(x=["EU", "NA", "None"])
    assert read(frame).table.levels[0] == ("EU", "None")
    assert read(frame, nominal=("x",)).table.levels[0] == ("EU", "NA", "None")


def test_a_rare_look_alike_is_a_slip_until_confirmed(read):
    frame = rows(y=["well", "sick"] * 19 + ["Well", "sick"])
    with pytest.raises(FslDuckError, match=r"'Well' in row 40 .*'well'.*--nominal y"):
        read(frame)
    assert read(frame, nominal=("y",)).table.classes == ("Well", "sick", "well")


def test_tasks(read):
    table = read(rows(y=[0.5, 2.5]), task="regression").table
    assert (table.classes, table.y[:2].tolist()) == (None, [0.5, 2.5])
    assert read(rows(y=[0.5, 2.5]), task="classification").table.classes == ("0.5", "2.5")
    with pytest.raises(FslDuckError, match="--task regression"):
        read(rows(y=ORDER))
    with pytest.raises(FslDuckError, match=r"identifier.*--target"):
        read(rows(y=[f"p{row}" for row in ORDER]))


def test_groups_are_numbered_in_sorted_order(read):
    table = read(rows(id=[10, 9]), groups="id").table
    assert (table.names, table.group_name, table.groups[:2].tolist()) == (("w",), "id", [1, 0])
    long_ids = rows(id=[2**60 + 1, 2**60])
    for reading in read(long_ids, groups="id"), read_frame(long_ids, ReadOptions(groups="id")):
        assert reading.table.groups[:2].tolist() == [1, 0]
    with pytest.raises(FslDuckError, match="missing in row 3"):
        read(rows(id=["p", "", "q"]), groups="id")


@pytest.mark.parametrize("word", ["unknown", "<0.1", "1_0", "#DIV/0!", "-", "1.2.3"])
@pytest.mark.parametrize("numbers", [ORDER / 4, ORDER % 2])
def test_a_stray_word_is_named(word, numbers, read):
    cells = [*numbers[:5], word, *numbers[6:]]
    with pytest.raises(FslDuckError, match=f"'{word}' in row 7 of 'x'.*--missing"):
        read(rows(x=cells))
    expected = np.where(np.arange(ROWS) == 5, np.nan, numbers)
    np.testing.assert_array_equal(read(rows(x=cells), missing=(word,)).table.values[:, 0], expected)


def test_infinities_and_sentinels(read):
    frame = rows(x=[1, -np.inf, -999])
    for load in read, read_frame:
        with pytest.raises(FslDuckError, match=r"'x' is infinite in row \d.*--missing -inf"):
            load(frame)
    values = read(frame, missing=("-inf", "-999")).table.values[:3, 0]
    np.testing.assert_array_equal(values, [1, np.nan, np.nan])


@pytest.mark.parametrize(("mark", "other"), [".,", ",."])
def test_a_mark_before_three_digits_is_not_guessed(mark, other, read):
    frame = rows(x=[f"1{mark}234", "15"]).drop(columns="w")
    with pytest.raises(FslDuckError, match=r"row 2 of 'x'.*--decimal"):
        read(frame, sep=";")
    assert read(frame, sep=";", decimal=mark).table.values[0, 0] == 1.234
    assert read(frame, sep=";", decimal=other).table.values[0, 0] == 1234
    frame.insert(1, "proof", f"0{other}5")
    assert read(frame, sep=";").table.values[0].tolist() == [1234, 0.5]


def test_numbers_with_a_unit_need_an_option(read):
    frame = rows(x=[f"{number}.5 kg" for number in range(8)])
    with pytest.raises(FslDuckError, match=r"unit 'kg'.*--numeric x"):
        read(frame)
    assert read(frame, numeric=("x",)).table.values[:2, 0].tolist() == [0.5, 1.5]
    with pytest.raises(FslDuckError, match="not a number"):
        read(rows(x=["1 kg", "5 g"]), numeric=("x",))


SUSPECTS = {
    "line": range(1, ROWS + 1),
    "PassengerId": ORDER * 3,
    "patient_id": ORDER // 2,
    "MRN": 400_000 + 131 * ORDER,
    "": ORDER * 7,
    "name": [f"n{row}" for row in ORDER],
    "seen": ["2024-01-31", "2024-02-01"],
    "born": ["31/01/1990", "1 Feb 1991"],
    "day": [20240131, 20240201],
    "remark": [f"the patient felt better after {days} days" for days in range(12)],
}


@pytest.mark.parametrize("name", SUSPECTS)
def test_a_column_that_is_no_feature_stops_the_load_until_insisted_on(name, read):
    frame, name = rows(**{name: SUSPECTS[name]}), name or "#1"
    with pytest.raises(FslDuckError, match=f"'{name}' looks like .*--drop '?{name}"):
        read(frame)
    assert read(frame, drop=(name,)).table.names == ("w",)
    assert read(frame, nominal=(name,)).table.names == (name, "w")
    assert read(frame, features=(name,)).table.names == (name,)


def test_one_message_names_every_such_column(read):
    with pytest.raises(FslDuckError, match="--drop id --drop 'seen on', or insist with --numeric"):
        read(rows(id=ORDER, **{"seen on": SUSPECTS["seen"]}))


def test_row_names_under_a_short_header(tmp_path):
    path = tmp_path / "data.txt"
    path.write_text('"x" "y"\n' + "".join(f'"{row}" 0.5 {row % 2}\n' for row in range(1, 9)))
    with pytest.raises(FslDuckError, match="--drop '#1'"):
        read_source(path)
    assert read_source(path, ReadOptions(drop=("#1",))).table.names == ("x",)


def test_integers_that_could_be_serial_numbers_are_pointed_out(read):
    frame = rows(ticket=700_000 + 911 * ORDER, place=ORDER, age=20 + ORDER // 2)
    assert any("in 'ticket', 'place'. Leave an identifier out" in n for n in read(frame).notes)
    assert not any("identifier" in n for n in read(frame, numeric=("ticket", "place")).notes)


def test_ordinary_columns_load(read):
    frame = rows(
        income=30_000 + 17 * ORDER,
        age=range(20, 60),
        year=range(1980, 2020),
        acid=ORDER,
        constant=[3],
        same=["word"],
        doors=["2", "4", "5more"],
        band=["10-19", "20-29"],
        empty=[""],
    )
    reading = read(frame)
    assert reading.table.levels[:-1] == (
        *[None] * 5,
        ("word",),
        ("2", "4", "5more"),
        ("10-19", "20-29"),
    )
    assert "Left out 1 empty column: 'empty'." in reading.notes


def test_frame_dtypes_are_respected_and_the_frame_is_unchanged():
    frame = rows(
        code=[10, 9], text=["10", "9"], region=["NA", "EU"], count=[1, None], y=["2", "10"]
    )
    frame = frame.astype({"code": "category", "region": "category", "count": "Int64"})
    before = frame.copy()
    table = read_frame(frame, ReadOptions(missing=("0.5",))).table
    assert table.levels == (("9", "10"), ("10", "9"), ("EU", "NA"), None, None)
    assert table.classes == ("10", "2")
    pd.testing.assert_frame_equal(frame, before)


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (pd.to_datetime(["2024-01-01", "2024-01-02"]), "dates or times"),
        (["1.5", "2.5"], "numbers stored as text.*--numeric x"),
        (["1", "2", "3", "?"], "numbers stored as text"),
        ([1.5, 2.5, "oops"], "'oops' in row 3"),
    ],
)
def test_doubtful_frame_columns(cells, message):
    with pytest.raises(FslDuckError, match=message):
        read_frame(rows(x=cells))


@pytest.mark.parametrize(
    ("limit", "value", "message"),
    [
        ("limits.MAX_ROWS", 9, "more than 9 rows"),
        ("limits.MAX_COLUMNS", 2, "more than 2 columns"),
        ("limits.MAX_CELLS", 50, "more than 50 cells"),
        ("limits.MAX_BYTES", 50, "more than 50 bytes"),
        ("limits.MAX_ENCODED_CELLS", 100, "'x' has the most levels"),
        ("assembly.MAX_LEVELS", 2, "'x' has 3 levels"),
        ("target.MAX_LEVELS", 1, "2 classes"),
    ],
)
def test_limits(limit, value, message, read, monkeypatch):
    monkeypatch.setattr(f"fsl_duck.data.{limit}", value)
    with pytest.raises(FslDuckError, match=message):
        read(rows(x=["p", "q", "r"]))
