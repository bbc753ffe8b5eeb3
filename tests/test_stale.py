"""A user edits their code, and no command gives the old result for it."""

import numpy as np
import pytest
from generated import generated_frame, scores_frame
from sklearn.naive_bayes import GaussianNB

from fsl_duck import FslDuckError, Warehouse
from fsl_duck.warehouse.connection import LockedError
from fsl_duck.workflows import storing

FRAME = generated_frame(n_columns=3, n_classes=2)
WIDER = generated_frame(n_columns=7, n_classes=2)


def model(is_edited):
    """Return two versions of one class, as running a notebook's cell again would."""
    body = "super().predict(x[::-1])" if is_edited else "super().predict(x)"
    names = {"GaussianNB": GaussianNB, "__name__": "__main__"}
    exec(f"class Mine(GaussianNB):\n    def predict(self, x):\n        return {body}", names)
    return names["Mine"]()


@pytest.mark.slow
@pytest.mark.parametrize(
    "result",
    [
        lambda w, m: w.select(FRAME, objective=m, folds=2)["score"],
        lambda w, m: w.sample(WIDER, m, budget=100, folds=2)["estimate"].fillna(0),
        lambda w, m: w.assess(FRAME, m, permutations=0, reshuffles=0, folds=2)["nested_score"],
    ],
    ids=["select", "sample", "assess"],
)
def test_an_edited_model_gives_what_a_fresh_file_gives(warehouse, result):
    before, after = (result(warehouse, model(is_edited)).tolist() for is_edited in (False, True))
    assert before != after == result(Warehouse("fresh.duckdb"), model(True)).tolist()


@pytest.mark.slow
def test_both_versions_are_kept_and_a_correlation_goes_with_its_landscape(warehouse):
    warehouse.enumerate(FRAME, "nb")
    warehouse.enumerate(FRAME, model(False), label="first")
    warehouse.enumerate(FRAME, model(True), label="second")
    assert warehouse.enumerate(FRAME, model(False))["model"].item() == "first"
    warehouse.remove("data", "second")
    warehouse.analyze()
    warehouse.remove("data", "first")
    warehouse.enumerate(FRAME, model(True), label="first")
    warehouse.analyze()
    assert warehouse.sql("select max(spearman) from model_correlation").values.item() < 0.9


def test_spooled_scores_are_not_taken_for_an_edited_models(warehouse, monkeypatch):
    def locked(path, wait):
        raise LockedError(path, "a notebook")

    with monkeypatch.context() as patch:
        patch.setattr(storing, "writing", locked)
        with pytest.raises(LockedError):
            warehouse.enumerate(FRAME, model(False))
    assert warehouse.estimate(FRAME, model(False))["subsets_left"].item() == 0
    assert warehouse.estimate(FRAME, model(True))["subsets_left"].item() == 7
    warehouse.enumerate(FRAME, model(False))
    assert len(warehouse.sql("from fold_scores")) == 35
    assert not list(warehouse.path.parent.glob("*.spool-*"))


def test_another_score_for_mask_0_is_not_dropped_in_silence(warehouse):
    def scores(empty):
        return (
            scores_frame([0.5, 0.6, 0.7])
            .reindex(np.arange(4))
            .fillna({"mask": 0, "fitness": empty})
        )

    warehouse.import_scores(scores(0.1), "d", "m")
    with pytest.raises(FslDuckError, match="another score for mask 0"):
        warehouse.import_scores(scores(0.4), "d", "m")
    warehouse.import_scores(scores(0.4), "d", "other")
    warehouse.analyze()
    assert warehouse.explain(model="other")["shapley"].sum() == pytest.approx(0.3)


def test_the_general_path_says_why_in_a_run_and_a_dry_run(warehouse, capsys):
    for method in (warehouse.estimate, warehouse.enumerate):
        method(FRAME, "nb", params={"priors": [0.5, 0.5]})
        (line,) = [
            each for each in capsys.readouterr().err.splitlines() if "without an engine" in each
        ]
        assert "priors" in line
