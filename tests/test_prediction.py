"""Fitting the recommendation and predicting new rows."""

import csv
import pickle
from pathlib import Path

import duckdb
import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LinearRegression
from sklearn.naive_bayes import GaussianNB

from fsl_duck import FslDuckError

NEW = """note;shop;dose;prediction;balance
=1+1;north;1,5;old;-12,50
007;unseen;-2;;+3
@x;;;old;-
-2+3;south;NA;old;-4%
"""


@pytest.fixture
def frame():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"dose": rng.normal(size=90), "noise": rng.normal(size=90)})
    frame["shop"] = rng.choice(["north", "south"], 90)
    ill = frame["dose"] + (frame["shop"] == "north") + rng.normal(size=90) / 4 > 0.5
    return frame.assign(y=np.where(ill, "ill", "=well"))


def test_a_new_file_keeps_its_cells_and_none_becomes_a_formula(cli, warehouse, frame):
    warehouse.load(frame, name="t")
    Path("new.csv").write_text(NEW)
    words = ["predict", "t", "new.csv", "--model", "nb", "--features", "shop,dose"]
    assert "4 rows" in cli(*words, "--out", "out/p.csv")
    text = Path("out/p.csv").read_text()
    assert text == cli(*words)
    rows = pd.DataFrame(list(csv.DictReader(text.splitlines())))
    assert list(rows)[5:] == ["prediction_2", "probability_=well_2", "probability_ill_2"]
    assert list(rows["note"]) == ["'=1+1", "007", "'@x", "'-2+3"]
    assert list(rows["balance"]) == ["-12,50", "+3", "-", "-4%"]
    assert list(rows["prediction"]) == ["old", "", "old", "old"]
    assert list(rows["prediction_2"][:2]) == ["ill", "'=well"]
    X = frame[["dose"]].join(pd.get_dummies(frame["shop"])).to_numpy(float)
    middle, common = frame["dose"].median(), frame["shop"].mode()[0] == "north"
    new = [[1.5, 1, 0], [-2, 0, 0], [middle, common, not common], [middle, 0, 1]]
    expected = GaussianNB().fit(X, frame["y"]).predict_proba(np.array(new, float))
    np.testing.assert_allclose(rows.iloc[:, 6:].astype(float), expected)
    cli(*words, "--out", "p.parquet")
    assert duckdb.sql("select note from 'p.parquet'").fetchall()[0] == ("=1+1",)


def test_the_recommendation_is_made_if_need_be_and_followed(warehouse, frame):
    warehouse.enumerate(frame, "nb")
    new = frame.iloc[::-9, ::-1]
    rows = warehouse.predict("data", new)
    (features,) = warehouse.sql("from recommendations")["features"]
    pipeline = warehouse.fit("data")
    assert "dose" in features and b"fsl_duck" not in pickle.dumps(pipeline)
    assert list(rows["prediction"]) == list(pipeline.predict(new[list(features)]))
    pd.testing.assert_frame_equal(rows[list(new)], new)


def test_an_own_estimator_is_given_again(warehouse, frame):
    model = GaussianNB(priors=[0.3, 0.7])
    warehouse.recommend(frame.drop(columns="shop"), model, keep="noise", scale=True)
    with pytest.raises(FslDuckError, match="Give the model again"):
        warehouse.fit("data")
    pipeline = warehouse.fit("data", model)
    assert pipeline[-1].priors == [0.3, 0.7] and pipeline[-1].n_features_in_ == 2
    np.testing.assert_allclose(pipeline[:-1].transform(frame).std(axis=0), 1)


def test_a_regression_has_no_probabilities(warehouse, frame):
    frame = frame[["dose", "noise"]].assign(y=3 * frame["dose"] + np.sin(frame.index))
    warehouse.load(frame, task="regression")
    rows = warehouse.predict("data", frame[["dose"]], "lr", "dose")
    expected = LinearRegression().fit(frame[["dose"]], frame["y"]).predict(frame[["dose"]])
    assert list(rows) == ["dose", "prediction"] and np.allclose(rows["prediction"], expected)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("t new.csv", "fsl-duck run t"),
        ("nope new.csv", "Unknown dataset"),
        ("t nowhere.csv --model nb --features dose", "no file nowhere.csv"),
        ("t new.csv --model nb --features noise", "lack 'noise'"),
        ("t new.csv --model nb --features nope", "Unknown column 'nope'"),
        ("t new.csv --model cfs --features dose", "predicts nothing"),
        ("t new.csv --out new.csv", "an input"),
        ("t new.csv --out test.duckdb", "the warehouse"),
        ("t new.csv --out p.txt", ".parquet"),
    ],
)
def test_bad_input_is_explained(cli, warehouse, frame, words, message):
    warehouse.load(frame, name="t")
    Path("new.csv").write_text(NEW)
    assert message in cli("predict", *words.split(), fails=True)
    assert Path("new.csv").read_text() == NEW
