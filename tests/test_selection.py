from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from generated import TRAITS, generated_table
from sklearn.linear_model import LinearRegression
from sklearn.metrics import balanced_accuracy_score, f1_score
from sklearn.model_selection import StratifiedKFold, cross_val_score
from sklearn.naive_bayes import GaussianNB

from fsl_duck import ScatterSearchSelector
from fsl_duck.data.sources import read_source
from fsl_duck.errors import FslDuckError
from fsl_duck.scoring.protocol import Protocol
from fsl_duck.search.names import METHODS
from fsl_duck.selection.nested import outer_folds
from fsl_duck.selection.wide import SelectionRequest, choose


def planted(n_columns=300, seed=0, n_rows=80):
    """Return noise in which only the first and the last column tell the class."""
    table = generated_table("plain", seed, n_rows, n_columns, n_classes=2)
    values = np.random.default_rng(seed + 1).normal(size=table.values.shape)
    values[:, [0, -1]] += 2.5 * table.y[:, None]
    return replace(table, values=values)


def evaluate(table, request, outer):
    return outer_folds(table, outer.splits(table), lambda rows: choose(rows, request))


def mean_score(folds, outer, scoring=None):
    return np.mean([fold.score(outer, fold.choice.columns, scoring) for fold in folds])


def frame_of(table):
    return table.feature_frame().assign(y=table.y)


def regression(n_columns):
    table = planted(n_columns)
    return replace(table, y=table.values[:, 1] - table.values[:, -2], classes=None)


@pytest.mark.parametrize("method", METHODS)
def test_planted_features_are_found_among_thousands(method):
    choice = choose(planted(5000), SelectionRequest(method, max_features=2))
    assert choice.columns == [0, 4999]
    assert sorted(list(choice.groups)[:2]) == [0, 4999]
    assert choice.relevance.shape == (5000,)
    assert choice.trace[-1][1:] <= (choice.evaluations, choice.merit)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("trait", TRAITS)
def test_awkward_tables_give_a_result_within_the_limit(method, trait):
    table = generated_table(trait, n_rows=100, n_columns=12, n_classes=10)
    request, outer = SelectionRequest(method, max_features=3), Protocol("nb", folds=2)
    folds = evaluate(table, request, outer)
    for choice in [choose(table, request), *(fold.choice for fold in folds)]:
        assert choice.relevance.any() <= len(choice.columns) <= 3
        assert (choice.relevance[choice.columns] > 0).all()
    # Duplicated rows carry clashing labels, which leaves nothing to learn.
    assert mean_score(folds, outer) > 0.1 or trait in ("duplicates", "everything")


def test_held_out_scores_are_those_of_a_plain_loop(warehouse):
    table, request = generated_table("plain", n_rows=47, n_columns=20), SelectionRequest()
    x, y = table.values, table.y
    summary = warehouse.select(frame_of(table), scoring="f1_macro").iloc[0]
    folds = warehouse.sql("from selection_folds where fold >= 0 order by fold").itertuples()
    for fold, (train, test) in zip(folds, StratifiedKFold().split(x, y), strict=True):
        columns = choose(table.take_rows(train), request).columns
        predicted = GaussianNB().fit(x[train][:, columns], y[train]).predict(x[test][:, columns])
        assert fold.n_selected == len(columns)
        assert fold.score == pytest.approx(f1_score(y[test], predicted, average="macro"))
        assert fold.accuracy == pytest.approx((predicted == y[test]).mean())
        assert fold.balanced_accuracy == pytest.approx(balanced_accuracy_score(y[test], predicted))
    assert summary.baseline_accuracy == pytest.approx(cross_val_score(GaussianNB(), x, y).mean())


def test_shuffled_labels_score_at_chance():
    table, rng = planted(1000, n_rows=40), np.random.default_rng(0)
    shuffled = [replace(table, y=rng.permutation(table.y)) for _ in range(20)]
    request, outer = SelectionRequest(max_features=5), Protocol("nb", folds=2)
    runs = [evaluate(each, request, outer) for each in shuffled]
    scores = [mean_score(folds, outer, "balanced_accuracy") for folds in runs]
    assert abs(np.mean(scores) - 0.5) < 3 * np.std(scores, ddof=1) / np.sqrt(20)


@pytest.mark.parametrize("method", ["ss", "pgss"])
def test_the_seed_decides_the_search(method):
    table = planted(1000, n_rows=40)
    first, again, other = (choose(table, SelectionRequest(method, seed=s)) for s in (1, 1, 2))
    assert (first.columns, first.trace) == (again.columns, again.trace)
    assert first.trace != other.trace


def test_scatter_search_never_ends_below_forward_selection_on_its_features():
    table = generated_table("ties", n_columns=150)
    pgss, ss, forward = (choose(table, SelectionRequest(method)) for method in METHODS)
    leaders = table.take_columns(sorted(pgss.groups))
    assert set(pgss.columns) <= set(pgss.groups)
    assert pgss.merit >= choose(leaders, SelectionRequest("sfs-forward")).merit
    assert ss.merit >= forward.merit


def test_no_relevant_feature_gives_the_majority_baseline(warehouse):
    frame = pd.DataFrame(np.indices((40, 6))[0] // 4 * np.arange(1, 7.0) / 7).add_prefix("x")
    found = warehouse.select(frame.assign(y=np.arange(40) % 4 == 1), METHODS, shuffle=False)
    assert not any(map(len, found["features"]))
    scores = found[["n_selected", "score", "baseline_score", "balanced_accuracy"]]
    assert scores.values.tolist() == [[0, 0.75, 0.75, 0.5]] * 3


@pytest.mark.parametrize("method", [None, *METHODS])
def test_a_model_finds_a_feature_that_helps_only_beside_another(method):
    rng = np.random.default_rng(0)
    values, y = rng.normal(size=(200, 12)), np.arange(200) % 2
    values[:, 3] = y + 2 * values[:, 7] + 0.2 * values[:, 3]
    values[:, 3] += 0.5 * y
    table = replace(planted(12, n_rows=200), values=values, y=y)
    choice = choose(table, SelectionRequest(method, Protocol("lda"), 2, budget=300))
    assert choice.relevance[7] == 0 and choice.columns == [3, 7] and choice.n_candidates == 12


def test_a_filter_leaves_as_many_as_can_be_afforded_and_says_so(warehouse, capsys):
    frame = frame_of(planted(200))
    warehouse.select(
        frame, ["pgss", "sfs-forward"], objective="nb", max_features=2, budget=120, folds=2
    )
    assert set(warehouse.sql("from selection_folds")["n_candidates"]) == {60}
    assert "A filter left 60 of the 200 features" in capsys.readouterr().err


@pytest.mark.parametrize("method", METHODS)
def test_a_model_objective_keeps_to_its_shortlist_and_budget(method):
    table = generated_table("plain", n_columns=2000)
    request = SelectionRequest(method, Protocol("nb"), max_features=4, shortlist=12, budget=100)
    choice = choose(table, request)
    expected = cross_val_score(GaussianNB(), table.values[:, choice.columns], table.y).mean()
    assert choice.merit == pytest.approx(expected, abs=1e-9)
    # The last pair's two children may each finish a forward selection.
    assert choice.evaluations <= 100 + 3 * 4 * 12


@pytest.mark.parametrize("method", ["ss", None])
def test_regression_works_by_default(warehouse, method):
    table, options = regression(500), {"max_features": 2, "shortlist": 4, "budget": 20}
    found = warehouse.select(frame_of(table), method, task="regression", folds=2, **options).iloc[0]
    assert list(found.features) == ["f1", "f498"] and found.scoring == "r2"
    assert found.score > 0.9 > found.all_features_score and found.baseline_score <= 0
    assert pd.isna(found.accuracy) and pd.isna(found.balanced_accuracy)
    selector = ScatterSearchSelector(LinearRegression(), method=method, **options)
    assert selector.fit(table.values, table.y).get_support(indices=True).tolist() == [1, 498]


def test_rows_that_are_not_held_out_give_no_held_out_score(warehouse):
    frame, rows = frame_of(planted(5)), np.arange(80)
    options = {"folds": [(rows, rows)], "scoring": lambda model, x, y: model.score(x, y)}
    assert pd.isna(warehouse.select(frame, objective="nb", **options)["score"].item())
    assert pd.isna(warehouse.assess(frame, "nb", permutations=0, **options)["nested_score"].item())


@pytest.mark.parametrize(
    ("table", "options", "message"),
    [
        (regression(6), {}, "CFS needs classes"),
        (regression(6), {"objective": Protocol("lr"), "method": "pgss"}, "pgss groups features"),
        (planted(6), {"method": "ga"}, "Unknown method 'ga'"),
        (planted(6), {"max_features": 0}, "--max-features is 0"),
        (planted(6), {"budget": 10}, "CFS needs no limit"),
    ],
)
def test_a_bad_request_is_explained(table, options, message):
    with pytest.raises(FslDuckError, match=message):
        choose(table, SelectionRequest(**options))


def test_forward_selection_on_colon_is_wekas(shared):
    table = read_source(shared / "data/microarray/cln.csv.gz").table
    choice = choose(table, SelectionRequest("sfs-forward"))
    wekas = (
        "143 249 258 279 377 467 576 625 682 763 765 897 1042 1153 1200 1227 1325 1328 1412 1423 "
        "1560 1562 1635 1671 1772 1917"
    )
    assert " ".join(str(column + 1) for column in choice.columns) == wekas
    assert round(choice.merit, 3) == 0.746
    assert ((choice.relevance > 0).sum(), len(choice.groups)) == (135, 14)
