"""The safe defaults: row order, time, the score for rare classes and the positive class."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from generated import generated_table
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn import metrics
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import KFold, PredefinedSplit, TimeSeriesSplit, cross_val_score
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler

from fsl_duck import FslDuckError
from fsl_duck.data.table import Table
from fsl_duck.scoring import serving
from fsl_duck.scoring.defaults import default_models, settle
from fsl_duck.scoring.identity import identify
from fsl_duck.scoring.protocol import Protocol
from fsl_duck.scoring.record import stored_protocol
from fsl_duck.scoring.scorer import Scorer

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
TWO = generated_table("plain", n_columns=3, n_classes=2)


def line(n_rows=100):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(n_rows, 3))
    return Table(("a", "b", "c"), x, (None,) * 3, "y", x[:, 0] + rng.normal(size=n_rows), None)


def by(table, key):
    return table.take_rows(np.argsort(key, kind="stable"))


def assert_stays_settled(table, protocol):
    stored = stored_protocol(identify(Scorer(table, protocol)).protocol)
    assert settle(table, protocol)[0] is protocol
    assert settle(table, stored)[0] is stored


@pytest.mark.parametrize("sign", [1, -1])
def test_rows_sorted_by_a_regression_target_are_shuffled(sign):
    table = by(line(), sign * line().y)
    protocol, (note,) = settle(table, Protocol("lr"))
    assert "sorted by the target" in note
    folds = KFold(5, shuffle=True, random_state=0)
    expected = cross_val_score(LinearRegression(), table.values, table.y, cv=folds).mean()
    assert Scorer(table, protocol).fitness([7]) == pytest.approx(expected, abs=1e-9)
    assert protocol.inner().seed == 0
    assert_stays_settled(table, protocol)


@pytest.mark.parametrize(
    ("table", "clue"),
    [
        (by(line(), -line().values[:, 1]), "sorted by 'b'"),
        (by(line(), line().y + line().values[:, 2] / 3), "nearly sorted by the target"),
        (by(TWO, TWO.y * 100 + TWO.values[:, 2]), "sorted by 'f2'"),
    ],
)
def test_other_sorted_rows_stop_until_the_user_decides(table, clue):
    with pytest.raises(FslDuckError, match=f"{clue}.*--time.*--shuffle.*--no-shuffle"):
        settle(table, Protocol())
    for choice in ({"shuffle": True}, {"shuffle": False}, {"seed": 4}):
        assert_stays_settled(table, Protocol(**choice))


def test_rows_sorted_by_class_or_by_chance_pass():
    table = by(TWO, TWO.y)
    last_row = np.arange(60) == 59
    table = replace(table, values=np.column_stack([table.y, last_row, np.ones(60)]) * 1.0)
    assert settle(table, Protocol())[1] == []


def test_a_seed_on_drifting_rows_points_to_time():
    walks = np.random.default_rng(0).normal(size=(300, 4)).cumsum(axis=0)
    table = replace(line(300), values=walks[:, :3], y=np.sin(walks[:, 3] / 3))
    assert "--time" in settle(table, Protocol(seed=0))[1][0]


def test_distinct_times_split_as_time_series_split_does():
    time = np.random.default_rng(0).permutation(60) * 1.0
    order, table = np.argsort(time), replace(TWO, time=time)
    expected = [(order[a].tolist(), order[b].tolist()) for a, b in TimeSeriesSplit(5).split(time)]
    for folds in (5, TimeSeriesSplit(5)):
        assert [
            (a.tolist(), b.tolist()) for a, b in Protocol(folds=folds).splits(table)
        ] == expected
    assert Protocol().reshuffled(table, 0) is None
    with pytest.raises(FslDuckError, match="cannot be shuffled"):
        settle(table, Protocol(seed=1))
    with pytest.raises(FslDuckError, match="these folds do not"):
        Protocol(folds=KFold()).splits(table)


@settings(max_examples=25, derandomize=True, deadline=None)
@given(st.integers(0, 1000), st.integers(24, 60), st.sampled_from([None, 8, 200]))
def test_time_folds_test_on_later_rows_of_other_subjects(seed, n_times, n_subjects):
    rng = np.random.default_rng(seed)
    groups = n_subjects and rng.integers(0, n_subjects, 900)
    table = replace(line(900), time=rng.integers(0, n_times, 900) * 1.0, groups=groups)
    protocol = Protocol(folds=3)
    inner = table.take_rows(protocol.splits(table)[-1][0])
    for part in (table, inner):
        for train, test in protocol.inner().splits(part):
            assert part.time[train].max() < part.time[test].min()
            assert groups is None or not set(part.groups[train]) & set(part.groups[test])


@pytest.mark.parametrize(
    ("counts", "scoring"),
    [
        ([79, 21], None),
        ([80, 20], "roc_auc"),
        ([95, 5], "balanced_accuracy"),
        ([80, 10, 10], "balanced_accuracy"),
    ],
)
def test_a_dominant_class_changes_the_score(counts, scoring):
    y = np.repeat(np.arange(len(counts)), counts)
    table = replace(line(), y=y, classes=tuple("abc")[: len(counts)])
    protocol, notes = settle(table, Protocol("nb"))
    assert (protocol.scoring, len(notes)) == (scoring, scoring is not None)
    assert_stays_settled(table, protocol)
    assert_stays_settled(table, Protocol("nb", scoring="accuracy"))


@pytest.mark.parametrize("engine", ["auto", "sklearn"])
@pytest.mark.parametrize(
    "scoring", ["recall", "average_precision", "neg_brier_score", "positive_likelihood_ratio"]
)
def test_the_positive_class_is_the_one_named(scoring, engine):
    folds = Protocol().splits(TWO)
    expected = cross_val_score(GaussianNB(), TWO.values, 1 - TWO.y, cv=folds, scoring=scoring)
    named = Scorer(TWO, Protocol("nb", scoring=scoring, positive="c00", engine=engine))
    usual = Scorer(replace(TWO, classes=("YES", "no")), Protocol("nb", scoring=scoring))
    assert (named.positive, usual.positive) == ("c00", "YES")
    assert named.fitness([7]) == usual.fitness([7]) == pytest.approx(expected.mean(), abs=1e-9)


@pytest.mark.parametrize(
    ("table", "options", "message"),
    [
        (TWO, {"scoring": "recall"}, "'c00' or 'c01'. Name it with --positive"),
        (TWO, {"positive": "c7"}, "Choose from: c00, c01"),
        (line(), {"positive": "1"}, "for two classes"),
        (line(), {"scoring": "roc_auc"}, "the target is numbers"),
        (generated_table("plain"), {"scoring": "roc_auc"}, "roc_auc_ovr"),
        (TWO, {"seed": 1, "shuffle": False}, "Leave one out"),
        (TWO, {"scoring": "aic"}, "Use --model lr"),
        (replace(TWO, y=(np.arange(60) < 3) * 1), {"scoring": "roc_auc"}, "fewer --folds"),
    ],
)
def test_a_request_without_a_right_answer_names_the_remedy(table, options, message):
    with pytest.raises(FslDuckError, match=message):
        Scorer(table, settle(table, Protocol(**options))[0])


def test_each_decision_is_part_of_the_identity():
    rows = np.arange(60.0)
    tables = [TWO, replace(TWO, time=rows), replace(TWO, weights=rows + 1)]
    options = [{"scoring": "f1", "positive": label} for label in TWO.classes]
    options += [{"shuffle": True}, {"scale": True}, {"scale": True, "rules": 1}]
    found = [identify(Scorer(TWO, Protocol(**each))) for each in options]
    assert len({identity.label for identity in found}) == len(options)
    found += [identify(Scorer(table, Protocol())) for table in tables]
    assert len({identity.digest for identity in found}) == len(found)


@pytest.mark.parametrize("engine", ["auto", "sklearn"])
def test_least_squares_does_not_depend_on_a_unit(engine):
    table = line()
    expected = cross_val_score(LinearRegression(), table.values, table.y).mean()
    other = replace(table, values=table.values * [1e-7, 1, 1e9])
    assert Scorer(other, Protocol("lr", engine=engine)).fitness([7]) == pytest.approx(expected)


def test_scaling_equals_the_pipeline_on_a_frame():
    from sklearn.datasets import load_iris

    x, y = load_iris(return_X_y=True)
    table = Table(tuple("abcd"), x, (None,) * 4, "y", y, tuple("012"))
    frame = pd.DataFrame(dict(zip(table.names, x.T, strict=True)))
    pipeline = make_pipeline(StandardScaler(), KNeighborsClassifier())
    expected = [cross_val_score(pipeline, frame[list(n)], y).mean() for n in ("b", "ab", "bd")]
    assert Scorer(table, Protocol(scale=True)).fitness([2, 3, 10]) == pytest.approx(expected)


def test_aic_is_one_fit_on_all_rows():
    table = line()
    errors = table.y - LinearRegression().fit(table.values, table.y).predict(table.values)
    aic = 100 * (np.log(2 * np.pi * np.mean(errors**2)) + 1) + 2 * 5
    for engine in ("auto", "sklearn"):
        scorer = Scorer(table, Protocol("lr", scoring="aic", engine=engine))
        assert scorer.fitness([7]) == pytest.approx(-aic, abs=1e-6)
    assert not scorer.holds_rows_out
    assert default_models(table, "aic") == [("lr", {})]


def test_folds_that_test_on_their_training_rows_hold_nothing_out():
    rows, scoring = np.arange(60), metrics.make_scorer(metrics.accuracy_score)
    assert not Scorer(TWO, Protocol(folds=[(rows, rows)], scoring=scoring)).holds_rows_out
    assert Scorer(TWO, Protocol(scoring=scoring)).holds_rows_out
    assert Protocol(folds=PredefinedSplit(rows % 3)).inner().folds == 5


@pytest.mark.parametrize(
    ("options", "reason"),
    [
        ({"engine": "sklearn"}, "Leave it out"),
        ({"model": "sklearn.naive_bayes:BernoulliNB"}, "BernoulliNB has no engine"),
        ({"model": make_pipeline(FunctionTransformer(), GaussianNB())}, "FunctionTransformer"),
        ({"scoring": lambda model, x, y: 0.5}, "this score"),
        ({"model": "dt", "params": {"random_state": np.random.RandomState(0)}}, "Give a number"),
    ],
)
def test_the_general_path_says_why(options, reason):
    scorer = Scorer(TWO, Protocol(**options))
    assert scorer.engine_name == "sklearn"
    assert reason in scorer.slow_reason


@pytest.mark.parametrize("step", ["prepare", "evaluate"])
def test_an_engine_that_fails_leaves_the_work_to_scikit_learn(monkeypatch, step):
    def fail(*_):
        raise OSError("cannot cache\nfunction")

    monkeypatch.setattr(serving if step == "prepare" else serving.Engine, step, fail)
    scorer, plain = (Scorer(TWO, Protocol("nb", engine=e)) for e in ("auto", "sklearn"))
    assert scorer.fitness([3, 5]).tolist() == plain.fitness([3, 5]).tolist()
    assert "(OSError: cannot cache)" in scorer.slow_reason
