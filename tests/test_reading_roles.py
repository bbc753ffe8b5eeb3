"""Columns of times, weights and subjects."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fsl_duck.data.options import ReadOptions
from fsl_duck.data.sources import describe, read_frame, read_source
from fsl_duck.data.table import Table
from fsl_duck.errors import FslDuckError


def beside(**columns):
    frame = pd.DataFrame(columns)
    return frame.assign(x=0.5, y=np.arange(len(frame)) % 2)


def read(frame, **options):
    frame.to_csv("data.csv", index=False)
    return read_source("data.csv", ReadOptions(**options)).table


def test_times_and_weights_are_no_features_and_follow_their_rows():
    frame = beside(t=[30, 4, 30, 7.5], w=[1, 0, 2.5, 1])
    table = read(frame, time="t", weights="w")
    assert (table.names, table.time_name, table.weight_name) == (("x",), "t", "w")
    assert (table.time.tolist(), table.y.tolist()) == ([2, 0, 2, 1], [0, 1, 0, 1])
    part = table.take_rows(np.array([2, 1]))
    assert (part.time.tolist(), part.weights.tolist()) == ([2, 0], [2.5, 0])
    assert describe(table)["role"].tolist() == ["feature", "time", "weights", "target"]
    roles = [{}, {"time": "t"}, {"weights": "t"}, {"time": "t", "weights": "w"}]
    assert len({read(frame, features="x", **role).digest for role in roles}) == len(roles)


def test_the_digest_of_a_plain_table_is_the_one_that_warehouses_store():
    table = Table(("x",), np.array([[0.5], [np.nan]]), (None,), "y", np.arange(2), ("a", "b"))
    assert table.digest[:16] == "8e68f7693c0c16de"


SPELLINGS = [
    *("%Y-%m-%d", "%Y/%m/%d %H:%M", "%Y%m%d", "%Y%m%dT%H%M%S", "%Y%m%d_%H%M", "%d.%m.%Y"),
    *("%d/%m/%Y", "%m/%d/%Y %I:%M %p", "%m/%d/%y", "%d-%b-%y", "%B %d, %Y", "%a, %d %b %Y"),
    *("%d%b%Y:%H:%M:%S", "%Y-%m-%dT%H:%M:%S+02:00", "%a %d %B %Y"),
]


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_dates_are_ranked_however_they_are_spelled(spelling):
    days = pd.to_datetime(["2024-03-02", "1999-12-31", "2024-02-03", "2024-03-02", "2025-01-20"])
    frame = beside(seen=days.strftime(spelling))
    assert read(frame, time="seen").time.tolist() == [2, 0, 1, 2, 3]
    with pytest.raises(FslDuckError, match=r"dates or times[^-]*--time seen .*--drop seen"):
        read(frame)


@pytest.mark.parametrize(
    "cells",
    [
        ["2024-01-01T09:00+00:00", "2024-01-01T10:00+02:00", "2024-01-01T09:30Z"],
        ["2024年10月1日", "2024年9月30日", "2025年1月1日"],
        ["2024-Q2", "2023Q4", "2024Q3"],
        ["10/2023", "9/2023", "1/2024"],
        ["1/13/2024 1:00 PM", "1/13/2024 12:30 AM", "1/14/2024"],
        ["2024-01-01 00:00:00.2", "2024-01-01 00:00:00.000000001", "2024-01-01 00:00:01"],
        ["10:05", "9:30", "1:00 pm"],
        ["2nd May 2020", "May 1st, 2020", "2020-05-03"],
        ["02/01/2024", "01/01/2024", "03/01/2024"],
        ["02.03.2024", "03.02.2024", "01.04.2024"],
        pd.to_datetime(["2024-01-02", "2024-01-01", "2024-01-03"]).tz_localize("Asia/Tokyo"),
    ],
    ids=lambda cells: str(cells[0]),
)
def test_other_times(cells):
    table = read_frame(beside(t=cells), ReadOptions(time="t")).table
    assert table.time.tolist() == [1, 0, 2]


@given(st.lists(st.dates(), min_size=2, max_size=8, unique=True))
def test_days_are_ranked_as_python_sorts_them(days):
    days = [day.replace(year=1904 + day.year // 4 % 40 * 4) for day in days]
    days += [days[0].replace(year=2070, day=25)]
    frame = beside(t=[f"{day.day}/{day.month}/{day.year}" for day in days])
    table = read_frame(frame, ReadOptions(time="t")).table
    assert table.time.tolist() == [sorted(set(days)).index(day) for day in days]


@pytest.mark.parametrize(
    ("cells", "options", "message"),
    [
        (["01/02/2024", "02/01/2024"], {"time": "c"}, "'01/02/2024' in row 2 .*day from the month"),
        (["13/02/2024", "02/13/2024"], {"time": "c"}, "in row 3 of 'c' is no date"),
        (["2024-02-30", "2024-02-01"], {"time": "c"}, "'2024-02-30' in row 2 of 'c' is no date"),
        (["2024-02-01 25:00", "2024-02-01"], {"time": "c"}, "25:00' in row 2 of 'c' is no date"),
        (["Monday", "Friday"], {"time": "c"}, "is no date"),
        (["2024-02-01", "NA"], {"time": "c"}, "missing in row 3, and --time"),
        ([None, None], {"time": "c"}, "missing in row 2, and --time"),
        ([5, 5], {"time": "c"}, "only one time"),
        ([1, -1], {"weights": "c"}, "negative in row 3"),
        ([1, None], {"weights": "c"}, "missing in row 3, and --weights"),
        ([0, 0], {"weights": "c"}, "0 in every row"),
        (["a", "b"], {"weights": "c"}, "--weights needs a column of numbers"),
        ([1, 2], {"weights": "c", "time": "c"}, "both --time and --weights"),
        ([1, 2], {"time": "y", "target": "y"}, "both --time and the target"),
        ([1, 2], {"groups": "c", "no_groups": True}, "contradict"),
    ],
)
def test_bad_times_and_weights(cells, options, message):
    with pytest.raises(FslDuckError, match=message):
        read(beside(c=cells), header=True, **options)


def visits(seed, alike, task):
    rng = np.random.default_rng(seed)
    who = rng.permutation(np.repeat(np.arange(40), 3))
    y = alike * rng.normal(size=40)[who] + rng.normal(size=who.size)
    return pd.DataFrame({"patient_no": who, "x": 0.5, "y": y if task else y > 0})


@pytest.mark.parametrize("task", [None, "regression"])
@pytest.mark.parametrize("spelling", ["{}", "P{}"])
def test_subjects_who_share_labels_are_not_dropped_unasked(task, spelling):
    frame = visits(0, 4, task)
    frame["patient_no"] = frame["patient_no"].map(spelling.format)
    for options in {}, {"drop": "patient_no"}, {"features": "x"}:
        with pytest.raises(FslDuckError, match=r"^[^-]*--groups patient_no"):
            read(frame, task=task, **options)
    assert read(frame, task=task, drop="patient_no", no_groups=True).groups is None
    assert read(frame, task=task, drop="patient_no", groups="patient_no").groups.max() == 39


@pytest.mark.parametrize("task", [None, "regression"])
def test_subjects_with_labels_by_chance_may_be_dropped(task):
    for seed in range(20):
        reading = read_frame(visits(seed, 0, task), ReadOptions(task=task, drop="patient_no"))
        assert reading.table.names == ("x",)


def test_dates_that_the_labels_follow_are_not_dropped_unasked():
    rng = np.random.default_rng(0)
    days = pd.DataFrame({"day": pd.date_range("2020-01-01", periods=200), "x": 0.5})
    drifting = days.assign(y=np.sin(np.arange(200) / 9) + rng.normal(size=200) / 2 > 0)
    for frame in drifting, drifting.sample(frac=1, random_state=0):
        with pytest.raises(FslDuckError, match=r"^[^-]*--time day"):
            read(frame, drop="day")
    assert read(drifting, drop="day", no_groups=True).time is None
    assert read_frame(drifting, ReadOptions(drop="day"), order_settled=True).table.time is None
    assert read(days.assign(y=rng.random(200) < 0.5), drop="day").names == ("x",)


def test_any_column_can_be_dropped():
    frame = beside(a=[np.inf, 1] * 6, b=["oops", *range(11)], id=None, date=["?", "x"] * 6)
    assert read(frame, features="x").names == ("x",)
    assert read_frame(frame, ReadOptions(features="x")).table.names == ("x",)


def test_text_of_many_levels_is_named_as_doubtful():
    frame = beside(street=[f"Mill Lane {row % 70}" for row in range(700)])
    assert any("Doubtful" in note and "'street'" in note for note in read_frame(frame).notes)
    assert not any("Doubtful" in n for n in read_frame(frame, ReadOptions(nominal="street")).notes)
