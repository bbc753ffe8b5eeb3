"""`paper`, on made-up tables of the right shape, and the published values on the real ones."""

import json

import numpy as np
import pandas as pd
import pytest
from generated import generated_frame, generated_table
from scipy.stats import norm

from fsl_duck import FslDuckError, Warehouse
from fsl_duck.paper import sets
from fsl_duck.paper.comparison import published
from fsl_duck.paper.protocol import prepared
from fsl_duck.scoring.protocol import Protocol
from fsl_duck.scoring.scorer import Scorer
from fsl_duck.scoring.weka_bayes import WekaNaiveBayes
from fsl_duck.subsets import subsets_of


def stand_in(name):
    known = sets.LANDSCAPE_SETS[name]
    return generated_frame(n_rows=known.n_rows, n_columns=known.n_features, n_classes=2)


@pytest.mark.slow
def test_sets_come_from_openml_or_a_folder(openml, cli, warehouse, tmp_path, monkeypatch):
    frame = stand_in("diabetes")
    header = "".join(f"@attribute {name} real\n" for name in frame.columns[:-1])
    rows = frame.to_csv(index=False, header=False)
    openml(37, "pima", f"@relation r\n{header}@attribute label {{c00,c01}}\n@data\n{rows}", "label")
    (tmp_path / "data" / "uci").mkdir(parents=True)
    stand_in("breast-w").to_csv("data/uci/breast-w.csv", index=False)
    arguments = ["paper", "--datasets", "breast-w,diabetes", "--models", "nb", "--data-dir", "data"]

    assert "2 landscapes not finished" in cli(*arguments, "--time-limit", "0")
    estimates = json.loads(cli(*arguments, "--dry-run", "--format", "json"))
    assert [row["subsets_left"] for row in estimates] == [255, 511]
    assert "of 12 published values agree" in cli(*arguments)
    assert warehouse.sql("from datasets order by all")["dataset"].tolist() == [
        "breast-w-paper",
        "diabetes-paper",
    ]
    mine = Warehouse("mine.duckdb")
    mine.enumerate("data/uci/breast-w.csv", "nb")
    assert warehouse.merge(mine.path)["outcome"].tolist() == ["added", "added"]

    monkeypatch.delattr("sklearn.datasets._openml.urlopen")
    monkeypatch.setenv("SCIKIT_LEARN_DATA", str(tmp_path / "empty"))
    cells = pd.DataFrame(json.loads(cli(*arguments, "--format", "json")))
    counts = cells[cells["measure"] == "n_global_optima"]
    assert len(counts) == 2 and (counts["agrees"] == (counts["ours"] == counts["published"])).all()


@pytest.mark.slow
def test_stored_selections_are_compared_when_time_is_up(warehouse, tmp_path):
    generated_frame(n_rows=62, n_columns=2000, n_classes=2).to_csv("cln.csv", index=False)
    assert warehouse.paper("cln", data_dir=tmp_path, time_limit=0).comparison.empty
    compared = warehouse.paper("cln", data_dir=tmp_path).comparison
    assert len(compared) == 4
    assert warehouse.paper("cln", data_dir=tmp_path, time_limit=0).comparison.equals(compared)


def test_a_table_of_another_shape_is_not_the_papers(warehouse, tmp_path):
    generated_frame().to_csv("zoo.csv", index=False)
    with pytest.raises(FslDuckError, match="the paper's zoo has 101"):
        warehouse.paper("zoo", "nb", data_dir=tmp_path)


def test_the_published_figures_are_copied_faithfully(shared):
    for name in ("optima", "success_rates", "scatter_search"):
        expected = pd.read_csv(shared / "expected" / f"paper_{name}.csv")
        pd.testing.assert_frame_equal(published(name)[expected.columns], expected)
    assert published("poster").equals(pd.read_csv(shared / "expected" / "poster_values.csv"))


def test_the_papers_tables_are_filled_from_whole_columns_and_two_are_all_one_hot():
    table = generated_table("everything")
    frame = pd.DataFrame(table.values)
    filled = frame.fillna(frame.mode().iloc[0])
    assert prepared("vote", table).values.tolist() == filled.values.tolist()
    coded = prepared("schizo", table)
    assert not coded.is_numeric.any()
    assert np.array(coded.levels[2], float)[coded.values[:, 2].astype(int)].tolist() == list(
        filled[2]
    )


def test_wekas_naive_bayes_matches_a_naive_one():
    table = generated_table("ties")
    x, y = table.values[:40], table.y[:40]

    def likelihood(row, label):
        product = (np.sum(y == label) + 1) / 43
        for column, value in zip(x.T, row, strict=True):
            step = np.diff(np.unique(column)).mean()
            own = np.rint(column[y == label] / step) * step
            curve, middle = norm(own.mean(), max(own.std(), step / 6)), round(value / step) * step
            product *= curve.cdf(middle + step / 2) - curve.cdf(middle - step / 2)
        return product

    expected = [
        np.argmax([likelihood(row, label) for label in range(3)]) for row in table.values[40:]
    ]
    assert WekaNaiveBayes().fit(x, y).predict(table.values[40:]).tolist() == expected


@pytest.mark.slow
def test_the_papers_protocol_gives_its_published_values(shared, warehouse):
    found = warehouse.paper("breast-cancer", ["knn", "nb"], data_dir=shared / "data").comparison
    assert len(found) == 12 and found["agrees"].all()


@pytest.mark.slow
@pytest.mark.parametrize("name", ["diabetes", "breast-cancer", "breast-w"])
def test_the_expected_landscapes_are_matched(shared, warehouse, name):
    expected = pd.read_csv(shared / "expected" / "landscapes.csv").query("dataset == @name")
    expected = expected.drop(columns="dataset").set_index("model")
    warehouse.enumerate(
        shared / "data" / "uci" / f"{name}.arff",
        list(expected.index),
        jobs=1,
        scoring="accuracy",
        shuffle=False,
    )
    found = warehouse.analyze().set_index("model")
    chances = warehouse.search().pivot(
        index="model", columns="algorithm", values="success_probability"
    )
    found = found.join(chances.rename(columns=lambda algorithm: algorithm.replace("-", "_")))
    assert len(expected) == 4
    np.testing.assert_allclose(
        found.loc[expected.index, expected.columns], expected, rtol=0, atol=1e-9
    )


@pytest.mark.slow
@pytest.mark.parametrize("name", list(sets.LANDSCAPE_SETS))
def test_engines_equal_scikit_learn_on_the_papers_sets(shared, name):
    table = sets.read_set(name, sets.locate(name, shared / "data")).table
    n = len(table.names)
    masks = subsets_of(np.random.default_rng(0).integers(1, 2**n, 2), n)
    for model in (
        ("nb", "dt", "knn") if table.n_rows > 1000 else ("nb", "dt", "knn", "svc", "lr", "rf")
    ):
        params = {"n_estimators": 10} if model == "rf" else {}
        fast, plain = (
            Scorer(table, Protocol(model, params, runs=2, engine=e)) for e in ("auto", "sklearn")
        )
        assert (
            fast.fold_scores(1, masks).scores.tolist()
            == plain.fold_scores(1, masks).scores.tolist()
        ), model
