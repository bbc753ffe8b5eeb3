"""Enumeration: one result however it is run, and nothing mixed or lost."""

import json

import numpy as np
import pytest
from generated import generated_frame, generated_table
from hypothesis import given
from hypothesis import strategies as st
from joblib import Parallel, delayed
from own_models import FailsOnAllColumns
from sklearn.naive_bayes import GaussianNB

from fsl_duck import FslDuckError
from fsl_duck.engines import nb
from fsl_duck.enumeration import plan as planning
from fsl_duck.enumeration.dispatch import score_space
from fsl_duck.enumeration.plan import Plan
from fsl_duck.enumeration.tasks import cut
from fsl_duck.enumeration.workers import Processes, Threads, Workers
from fsl_duck.scoring.protocol import Protocol
from fsl_duck.scoring.scorer import Scorer
from fsl_duck.subsets import space_of
from fsl_duck.warehouse.ledger import gaps

FRAME = generated_frame("ties", n_columns=7)


class Counting(GaussianNB):
    pass


def scores(warehouse):
    return warehouse.sql("select fitness from fitness order by landscape_id, mask")[
        "fitness"
    ].tolist()


def forget_masks_from(warehouse, mask):
    """Leave a landscape as a run that was stopped would."""
    warehouse.sql(
        f"""delete from fitness where mask >= {mask}; delete from chunks where first_mask >= {mask};
        delete from stored_fold_scores where rank >= {mask};
        update chunks set last_mask = least(last_mask, {mask - 1});
        update landscapes set finished = false""",
        write=True,
    )


@pytest.mark.slow
@pytest.mark.parametrize("model", ["nb", "knn", "dt", "lda"])
def test_chunking_and_workers_change_nothing(model):
    scorer = Scorer(generated_table("everything"), Protocol(model))
    whole, *others = (
        score_space(Plan(scorer, space_of(6), block, seconds), workers)
        for block, seconds, workers in [
            (64, 0, Workers()),
            (1, 1, Workers()),
            (2, 1, Threads(4)),
            (8, 1, Processes(2)),
        ]
    )
    for other in others:
        assert other.fitness.tolist() == whole.fitness.tolist()
        assert other.leaders.by_fold.tolist() == whole.leaders.by_fold.tolist()


def test_long_tasks_are_split_so_that_many_workers_have_one():
    assert Plan(None, None, 4096, 0.05).task_size(8191, 1) == 4096
    assert Plan(None, None, 4096, 0.05).task_size(8191, 15) == 512
    assert Plan(None, None, 4096, 1e-6).task_size(8191, 64) > 8191


@pytest.mark.slow
def test_our_pool_leaves_joblibs_to_the_user():
    scorer = Scorer(generated_table("plain"), Protocol("nb"))
    score_space(Plan(scorer, space_of(6), 8, 1), Processes(2))
    assert Parallel(n_jobs=2)(delayed(abs)(-i) for i in range(3)) == [0, 1, 2]


def test_a_tall_table_is_timed_on_a_part_of_its_rows(monkeypatch):
    monkeypatch.setattr(planning, "_TRIAL_ROWS", 50)
    monkeypatch.setattr(planning, "_LONGEST_TRIAL_FIT_SECONDS", 0)
    rows, fit = [], Counting.fit
    monkeypatch.setattr(Counting, "fit", lambda self, x, y: rows.append(len(y)) or fit(self, x, y))
    scorer = Scorer(generated_table("plain", n_rows=5000, n_columns=2), Protocol(Counting()))
    rows.clear()
    assert planning.make_plan(scorer, space_of(2)).seconds_per_subset > 0
    assert max(rows) <= 200


spans = st.builds(range, st.integers(0, 40), st.integers(0, 40))


@given(spans, st.lists(spans.filter(len), max_size=5), st.sampled_from([1, 4, 16]))
def test_chunks_cover_exactly_what_is_missing(wanted, done, size):
    chunks = list(cut(gaps(wanted, done), size))
    assert [mask for chunk in chunks for mask in chunk] == sorted(set(wanted).difference(*done))
    assert all(chunk[0] // size == chunk[-1] // size for chunk in chunks)


@pytest.mark.slow
def test_the_same_request_resumes_and_then_does_nothing(warehouse):
    warehouse.enumerate(FRAME, "knn")
    whole = scores(warehouse)
    forget_masks_from(warehouse, 50)
    assert warehouse.estimate(FRAME, "knn")["subsets_left"].item() == 78
    assert warehouse.sql("from neutrality").empty
    with pytest.raises(FslDuckError, match="unfinished"):
        warehouse.analyze()
    warehouse.enumerate("data", "knn", engine="sklearn")
    assert scores(warehouse) == whole
    before = warehouse.path.read_bytes()
    warehouse.enumerate(FRAME, "knn")
    assert warehouse.path.read_bytes() == before


@pytest.mark.slow
def test_a_failed_fit_names_its_subset_and_keeps_finished_chunks(warehouse, monkeypatch):
    monkeypatch.setattr(Plan, "task_size", lambda *_: 16)
    with pytest.raises(FslDuckError, match=r"'f6'\] \(mask 127\): ArithmeticError: singular"):
        warehouse.enumerate(FRAME, FailsOnAllColumns(), jobs=1)
    assert warehouse.contents()[["status", "n_scored"]].values.tolist() == [["unfinished", 111]]
    monkeypatch.setenv("MENDED", "1")
    assert warehouse.enumerate(FRAME, FailsOnAllColumns())["status"].item() == "enumerated"


def test_an_engine_that_disagrees_with_scikit_learn_is_not_used(warehouse, monkeypatch, capsys):
    monkeypatch.setattr(nb.NaiveBayes, "score", lambda self, subsets: np.zeros(len(subsets)))
    warehouse.enumerate(FRAME[["f0", "f1", "f2", "label"]], "nb")
    assert "disagrees with the installed scikit-learn" in capsys.readouterr().err
    assert set(warehouse.sql("from chunks")["engine"]) == {"sklearn"}
    assert min(scores(warehouse)) > 0


@pytest.mark.slow
@pytest.mark.parametrize("differs", [False, True])
def test_resuming_in_another_environment_first_scores_a_sample(warehouse, differs):
    warehouse.enumerate(FRAME, "nb")
    forget_masks_from(warehouse, 50)
    change = f"update fitness set fitness = fitness + {0.01 * differs}"
    warehouse.sql(f"update chunks set environment = 'scikit-learn 0.1'; {change}", write=True)
    if differs:
        with pytest.raises(FslDuckError, match="another scikit-learn"):
            warehouse.enumerate(FRAME, "nb")
        assert warehouse.verify()["status"].item() == "different environment"
    else:
        assert warehouse.enumerate(FRAME, "nb")["n_scored"].item() == 127


@pytest.mark.slow
def test_variants_get_labels_and_names_are_never_reused(warehouse):
    frame = FRAME[["f0", "f1", "f2", "label"]]
    for options in (
        {},
        {"scale": True},
        {"keep": ["f0"]},
        {"keep": ["f1"]},
        {"folds": 3, "label": "mine"},
    ):
        warehouse.enumerate(frame, "knn", **options)
    labels = warehouse.sql("from landscapes order by landscape_id")["model"].tolist()
    assert [label[:9] for label in labels] == ["knn", "knn-scale", "knn-keep", "knn-keep-", "mine"]
    assert warehouse.enumerate("data", "knn-scaled")["landscape_id"].item() == 2
    with pytest.raises(FslDuckError, match="another label"):
        warehouse.enumerate(frame, "nb", label="mine")
    with pytest.raises(FslDuckError, match="--name"):
        warehouse.enumerate(frame.assign(f0=frame["f0"] + 1), "nb")


@pytest.mark.slow
def test_a_stored_name_wins_over_a_bundled_one(warehouse):
    warehouse.load(FRAME, name="iris")
    assert warehouse.enumerate("iris", "nb")["n_features"].item() == 7
    for _ in range(2):
        warehouse.enumerate("wine", "nb", features=["ash", "hue"])
    assert warehouse.load("iris", drop=["f0"], name="less")["column"].tolist()[0] == "f1"


def test_the_warehouse_says_how_each_number_was_made(warehouse):
    warehouse.enumerate(
        FRAME.assign(secret=np.pi), "dt", target="label", drop=["secret"], params={"max_depth": 2}
    )
    landscape = warehouse.sql("from landscapes").iloc[0]
    assert json.loads(landscape["protocol"])["params"] == {"max_depth": 2}
    assert np.mean(landscape["best_fold_scores"]) == pytest.approx(max(scores(warehouse)), abs=1e-9)
    assert sorted(np.concatenate(warehouse.sql("from splits")["test_rows"])) == list(range(60))
    assert "scikit-learn 1." in warehouse.sql("from chunks")["environment"][0]
    assert b"secret" not in warehouse.path.read_bytes()


def test_unconverged_fits_are_counted(warehouse, capsys):
    frame = FRAME[["f0", "f1", "label"]]
    status = warehouse.enumerate(frame, "lr", params={"max_iter": 2})
    assert status["n_unconverged"].item() == 15
    assert "--scale" in capsys.readouterr().err
