"""New rows are read as the stored ones were."""

from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fsl_duck.data.new_rows import read_new_rows
from fsl_duck.data.options import ReadOptions
from fsl_duck.data.sources import read_frame
from fsl_duck.errors import FslDuckError

WANTED = {"dose": None, "ward": ("1", "2.5"), "region": ("EU", "NA"), "smoker": ("False", "True")}


def read(text, wanted=WANTED, **options):
    Path("new.csv").write_text(text, encoding="utf-8")
    return read_new_rows("new.csv", wanted, ReadOptions(**options))


def cells(frame):
    return frame.astype(object).where(frame.notna(), None).to_numpy().tolist()


def test_features_are_spelled_as_stored_and_the_text_as_written():
    lines = [
        "id;smoker;region;ward;dose;y",
        "007;TRUE;NA;1,0;0,50;",
        "008;false;Asia;2,5;NA;a",
        "009;;?;03;1.000;",
    ]
    features, text, notes = read("\n".join(lines))
    assert list(features) == list(WANTED)
    assert cells(features) == [
        [0.5, "1", "NA", "True"],
        [None, "2.5", "Asia", "False"],
        [1000, "03", None, None],
    ]
    assert features["region"].cat.categories.tolist() == ["EU", "NA", "Asia"]
    assert text.to_csv(index=False, sep=";").splitlines() == lines
    assert "'region' has levels that the stored rows lack: 'Asia'." in notes


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("city,x\nRome,1\n", [["Rome"]]),
        ("city,x\nRome,1\n,\nNew York,2\nOslo,\n", [["Rome"], [None], ["New York"], ["Oslo"]]),
        ("city,x\nRome,1\n\nOslo,2\n,\n", [["Rome"], ["Oslo"], [None]]),
        ("A title\n\ncity,x\nRome,1\nOslo,2\nRome,2\n\nA note,\n", [["Rome"], ["Oslo"], ["Rome"]]),
        ('city\nNew York\n""\nSan Jose\n', [["New York"], [None], ["San Jose"]]),
    ],
)
def test_every_row_of_data_is_kept(text, expected):
    assert cells(read(text, {"city": ("Rome",)}).features) == expected


def test_columns_without_names_missing_words_and_no_features():
    assert cells(read("1.5,-9\n2.5,3\n", {"#2": None}, missing="-9").features) == [[None], [3]]
    assert cells(read("x,c\n1,-9.0\n2,3\n", {"c": ("3",)}, missing="-9").features) == [
        [None],
        ["3"],
    ]
    assert read("x,c\n1,2\n2,3\n", {}).features.shape == (2, 0)


def test_levels_that_only_their_spelling_tells_apart():
    levels = ("007", "7", "9007199254740992", "9007199254740993")
    found = read_new_rows(pd.DataFrame({"c": [*levels, "7.0"]}), {"c": levels}).features
    assert found["c"].tolist() == [*levels, "7.0"]


@pytest.mark.parametrize(
    ("source", "message"),
    [
        (pd.DataFrame({"ward": [1], "Dose": [2]}), "lack 'dose', 'region', 'smoker'.*'Dose'"),
        (pd.DataFrame(dict.fromkeys(WANTED, ("much",))), "'much' in row 1 of 'dose'"),
        (pd.DataFrame(columns=list(WANTED)), "no new rows"),
        ("absent.csv", "no file absent.csv"),
        (np.zeros((2, 4)), "Cannot read a ndarray"),
    ],
)
def test_faulty_rows_are_refused(source, message):
    with pytest.raises(FslDuckError, match=message):
        read_new_rows(source, WANTED)


def test_a_workbook_keeps_its_numbers_as_written():
    pd.DataFrame({"id": ["007"], "dose": [1.234]}).to_excel("new.xlsx", index=False)
    features, text, _ = read_new_rows("new.xlsx", {"dose": None})
    assert (cells(features), cells(text)) == ([[1.234]], [["007", "1.234"]])


@given(seed=st.integers(0, 999), order=st.permutations(range(5)))
def test_the_stored_rows_come_back_from_any_source(seed, order, tmp_path_factory):
    rng = np.random.default_rng(seed)
    columns = {
        "x": rng.choice([1 / 3, -2.0, 1e-9, np.nan], 30).tolist(),
        "code": rng.choice([1.0, 2.0, 10.0, np.nan], 30).tolist(),
        "word": rng.choice(["é", "None", "a, b", None], 30).tolist(),
        "flag": rng.choice([True, False], 30).tolist(),
        "y": [0, 1] * 15,
    }
    table = read_frame(pd.DataFrame(columns), ReadOptions(nominal="code")).table
    frame, path = pd.DataFrame(columns).iloc[:, list(order)], tmp_path_factory.mktemp("new") / "a"
    frame.to_csv(path, index=False)
    for source in frame.set_axis([7] * 30), pl.DataFrame(columns), path:
        found = read_new_rows(source, dict(zip(table.names, table.levels, strict=True)))
        pd.testing.assert_frame_equal(found.features, table.feature_frame())
