"""One model and one subset: the rule, its nested estimate, costs, and staying current."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from generated import generated_frame, generated_table, scores_frame
from hypothesis import given
from hypothesis import strategies as st
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import (
    LeaveOneOut,
    StratifiedKFold,
    TimeSeriesSplit,
    cross_val_score,
)
from sklearn.naive_bayes import GaussianNB

from fsl_duck import ExhaustiveSelector, FslDuckError, Warehouse
from fsl_duck.scoring.protocol import Protocol
from fsl_duck.scoring.scorer import Scorer
from fsl_duck.selection import effort, rules
from fsl_duck.selection.beam import beam_search
from fsl_duck.selection.costs import Prices
from fsl_duck.selection.estimate import outer_splits
from fsl_duck.selection.sentences import recommendation_sentences
from fsl_duck.subsets import space_of
from fsl_duck.subsets.masks import features_of


def planted(n_rows=120, n_columns=5, strength=2.5, seed=0):
    """Only x0 and x1 matter."""
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(rng.normal(size=(n_rows, n_columns))).add_prefix("x")
    signal = strength * (frame["x0"] - frame["x1"]) + rng.normal(size=n_rows)
    return frame.assign(y=np.where(signal > 0, "yes", "no"))


def advice(warehouse, *arguments, **options):
    (row,) = warehouse.recommend(*arguments, **options).to_dict("records")
    return row | {
        "features": list(row["features"]),
        "text": " ".join(recommendation_sentences(row)),
    }


def naive_vote(fitness, costs, limit, error, chance=0.5):
    """Return the winner and its merit. `fitness` and `costs` are by mask."""
    voters = sorted(
        (mask for mask in fitness if costs[mask] <= limit),
        key=lambda mask: (-fitness[mask], costs[mask], mask.bit_count(), mask),
    )[: rules.VOTERS]
    behind = {mask: (fitness[voters[0]] - fitness[mask]) / error for mask in voters}
    weight = {mask: np.exp(-behind[mask] / rules.TEMPERATURE) for mask in voters}

    def mean(value):
        return sum(weight[mask] * value(mask) for mask in voters) / sum(weight.values())

    def distance(one):
        return round(chance * one.bit_count() - mean(lambda other: (one & other).bit_count()), 9)

    return min((m for m in voters if behind[m] <= 1), key=distance), mean(fitness.get)


@given(st.integers(0, 10**6), st.sampled_from([(1, None), (6, None), (6, 2), (66, 1)]))
def test_the_rule_and_the_front_match_naive_ones(seed, shape):
    rng, space = np.random.default_rng(seed), space_of(shape[0], 1, shape[1])
    ranks = rng.permutation(space.ranks)
    masks = [space.mask(rank) for rank in ranks.tolist()]
    fitness = dict(zip(masks, rng.integers(0, 12, ranks.size) / 16, strict=True))
    by_bit = rng.integers(0, 4, space.n_features).astype(float)
    costs = {mask: by_bit[features_of(mask)].sum() for mask in masks}
    limit = rng.choice(list(costs.values()))
    scores = rules.Scores(space, ranks, np.array(list(fitness.values())), np.array([[0, 0.3]]))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(rules, "_BLOCK", 16)
        patch.setattr(rules, "VOTERS", 10)
        pick = rules.pick(scores, Prices(by_bit, 0, limit))
        largest = max(mask.bit_count() for mask in masks if costs[mask] <= limit)
        chance = np.mean([mask & 1 for mask in [0, *masks] if mask.bit_count() <= largest])
        winner, merit = naive_vote(fitness, costs, limit, 0.15, chance)
    assert (pick.mask, pick.merit) == (winner, pytest.approx(merit))
    points = {(costs[mask], fitness[mask]) for mask in masks}
    front = [p for p in points if not any(q != p and q[0] <= p[0] and q[1] >= p[1] for q in points)]
    assert list(zip(pick.front.costs, pick.front.fitness, strict=True)) == sorted(front)


@pytest.mark.slow
def test_the_estimate_repeats_the_choice_of_the_model_too(warehouse):
    frame = planted(n_rows=80, n_columns=3, strength=0.9, seed=4)
    X, y = frame.drop(columns="y").to_numpy(), frame["y"].to_numpy()
    models = [GaussianNB(), GaussianNB(var_smoothing=0.1)]
    row = advice(warehouse, frame, models)

    def choose(rows):
        picks = []
        for model in models:
            fitted = ExhaustiveSelector(model).fit(X[rows], y[rows])
            error = np.sqrt(np.var([*fitted.best_subsets_["fold_scores"]], 1, ddof=1).mean() / 5)
            fitness = dict(enumerate(fitted.scores_[1:], 1))
            sizes = {mask: mask.bit_count() for mask in fitness}
            picks.append((*naive_vote(fitness, sizes, 3, error), model))
        mask, _, model = max(picks, key=lambda pick: pick[1])
        return model, features_of(mask)

    scores, chosen = [], set()
    for train, test in StratifiedKFold().split(X, y):
        model, columns = choose(train)
        chosen.add(model)
        scores.append(model.fit(X[train][:, columns], y[train]).score(X[test][:, columns], y[test]))
    model, columns = choose(np.arange(80))
    assert len(chosen) == 2 and row["features"] == [f"x{column}" for column in columns]
    assert row["expected_score"] == pytest.approx(np.mean(scores))
    assert row["all_features_score"] == pytest.approx(cross_val_score(model, X, y).mean())
    margin = 2.776445 * np.std(scores, ddof=1) * np.sqrt(1 / 5 + 1 / 4)
    assert row["low"] <= np.mean(scores) - margin + 1e-6 < row["high"] <= 1
    selector = ExhaustiveSelector(model, rule="consensus").fit(X, y)
    assert selector.get_support(indices=True).tolist() == columns


@pytest.mark.slow
def test_run_leads_with_it_and_shares_its_folds_with_assess(cli, warehouse, tmp_path):
    planted().to_csv("t.csv", index=False)
    said = cli("run", "t.csv", "--model", "nb")
    assert said.startswith("Recommendation for t\n  Use nb with ") and "x0, x1" in said
    assert all(words in said for words in ("95% interval", "a constant", "positive class is 'yes'"))
    other = Warehouse(tmp_path / "other.duckdb")
    other.assess("t.csv", "nb", permutations=0, reshuffles=0)
    pd.testing.assert_frame_equal(*(each.sql("from nested_folds") for each in (warehouse, other)))
    before = warehouse.path.read_bytes()
    assert said.startswith(cli("recommend")) and warehouse.path.read_bytes() == before


@pytest.mark.slow
@pytest.mark.parametrize("scoring", ["accuracy", "f1"])
def test_noise_is_not_advised(warehouse, scoring):
    row = advice(warehouse, planted(strength=0), "nb", scoring=scoring)
    assert row["features"] == [] and "No feature is advised" in row["text"]
    assert row["low"] <= row["expected_score"] == row["baseline_score"] <= row["high"]
    assert warehouse.predict("data", planted(9))["prediction"].nunique() == 1


def test_under_a_cap_the_vote_keeps_weak_features_that_compete_for_places():
    rng = np.random.default_rng(3)
    X = rng.normal(size=(300, 25))
    y = X[:, :3] @ [1, 0.3, 0.3] + rng.normal(size=300)
    selector = ExhaustiveSelector(LinearRegression(), max_features=3, rule="consensus").fit(X, y)
    assert selector.get_support(indices=True).tolist() == [0, 1, 2]


def test_perfect_folds_still_have_an_interval(warehouse):
    frame = planted(30).assign(x0=lambda rows: rows["x0"] + 50 * (rows["y"] == "yes"))
    row = advice(warehouse, frame, "nb")
    assert row["features"] == ["x0"] and row["expected_score"] == row["high"] == 1
    assert row["low"] == pytest.approx(30 / (30 + 1.96**2), abs=1e-4)


def test_it_says_when_all_features_do_better(warehouse):
    frame = planted(300, 4).assign(y=lambda rows: rows.iloc[:, :4].sum(axis=1) > 0)
    row = advice(warehouse, frame, "nb", max_features=2)
    assert len(row["features"]) == 2 and row["all_features_score"] > row["expected_score"]
    assert "All features did better" in row["text"]


@pytest.mark.slow
def test_costs_bound_the_advice_and_make_the_front(cli, warehouse):
    planted().assign(copy=lambda rows: rows["x0"] + 0.1 * rows["x4"]).to_csv("t.csv", index=False)
    costs = {"x0": 50, "x1": 0.1, "x2": 1, "x3": 0, "x4": 2, "copy": 0.2}
    pd.Series(costs).rename_axis("feature").rename("cost").to_csv("costs.csv")
    words = ["t.csv", "--target", "y", "--model", "nb", "--costs", "costs.csv", "--max-cost", 0.3]
    (row,) = json.loads(cli("recommend", *words, "--format", "json"))
    assert {"x1", "copy"} <= set(row["features"]) and row["cost"] == 0.3
    subsets, front = warehouse.sql("from subsets"), warehouse.sql("from pareto_front order by cost")
    subsets["cost"] = [round(sum(map(costs.get, each)), 9) for each in subsets["features"]]
    reach = subsets.groupby("cost")["fitness"].max().cummax().drop_duplicates()
    assert dict(zip(front["cost"], front["fitness"], strict=True)) == reach.to_dict()
    assert "costs" not in cli("recommend", "t")
    assert warehouse.sql("from pareto_front where cost <> size or has_costs").empty


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"costs": {"x0": 1, "xl": 1}}, "lack 'x1'.*'xl', which no feature"),
        ({"costs": {"x0": 1, "x1": -1}}, "cost of 'x1' is -1"),
        ({"costs": {"x0": 1, "x1": None}}, "missing"),
        ({"costs": pd.DataFrame({"feature": ["x0", "x0"], "cost": 1})}, "twice"),
        ({"costs": pd.DataFrame({"name": ["x0"], "cost": 1})}, "columns feature and cost"),
        ({"costs": {"x0": 3, "x1": 2}, "max_cost": 1}, "cheapest feature costs 2"),
        ({"costs": {"x0": 3, "x1": 2}, "max_cost": 2, "keep": "x0"}, "kept features cost 3"),
        ({"max_cost": float("nan")}, "0 or more"),
    ],
)
def test_bad_costs_are_refused_before_any_work(warehouse, options, message):
    with pytest.raises(FslDuckError, match=message):
        warehouse.run(planted(n_columns=2), "nb", **options)
    assert not warehouse.path.exists()


def test_kept_features_bundles_groups_and_weights(warehouse):
    frame = planted().assign(who=np.arange(120) // 3, weight=1 + np.arange(120) % 2)
    layout = {"keep": "x4", "bundles": {"pair": ["x0", "x1"]}, "groups": "who", "weights": "weight"}
    costs = {f"x{column}": column + 1 for column in range(5)}
    row = advice(warehouse, frame, "nb", target="y", costs=costs, max_cost=8, **layout)
    assert row["features"] == ["x4", "pair"] and row["cost"] == 8 and row["basis"] == "nested"
    expected = GaussianNB().fit(X := frame[["x0", "x1", "x4"]], frame["y"], frame["weight"])
    np.testing.assert_allclose(warehouse.fit("data").predict_proba(X), expected.predict_proba(X))


@pytest.mark.slow
def test_regression_in_time_order_and_by_a_criterion(warehouse):
    frame = planted(n_columns=4).assign(day=np.arange(120))
    frame["y"] = 2 * frame["x0"] + np.random.default_rng(1).normal(size=120)
    options = {"target": "y", "task": "regression", "time": "day"}
    row = advice(warehouse, frame, "lr", **options)
    scores = cross_val_score(
        LinearRegression(), frame.iloc[:, :4], frame["y"], cv=TimeSeriesSplit()
    )
    assert "x0" in row["features"] and row["all_features_score"] == pytest.approx(scores.mean())
    row = advice(warehouse, "data", scoring="bic")
    best = warehouse.best("data", row["model"])["features"][0]
    assert row["features"] == list(best) and pd.isna(row["expected_score"])
    assert "no estimate" in row["text"] and len(warehouse.recommend()) == 2


@pytest.mark.slow
def test_imported_scores_and_cfs_promise_nothing(warehouse):
    warehouse.import_scores(scores_frame([0.1, 0.5, 0.4]), "survey", "mine", ["a", "b"])
    for row in (advice(warehouse, "survey"), advice(warehouse, planted(), "cfs")):
        assert row["basis"] == "fitness" and pd.isna(row["low"]) and "no estimate" in row["text"]
    assert advice(warehouse, "survey")["features"] == ["b"]


@pytest.mark.slow
def test_a_costly_landscape_is_searched_in_the_folds(warehouse, monkeypatch):
    monkeypatch.setattr(effort, "AFFORDABLE_SECONDS", 0)
    row = advice(warehouse, planted(n_columns=64), "nb", max_features=2)
    assert row["features"] == ["x0", "x1"] and row["basis"] == "searched"
    assert "--thorough" in row["text"]
    assert warehouse.sql("from nested_folds").empty
    thorough = advice(warehouse, "data", thorough=True)
    assert thorough["basis"] == advice(warehouse, "data")["basis"] == "nested"
    assert thorough["expected_score"] == pytest.approx(row["expected_score"])


@pytest.mark.parametrize(("least", "most"), [(1, None), (0, None), (1, 3), (0, 2)])
def test_a_wide_enough_beam_scores_every_affordable_subset(least, most):
    scorer = Scorer(generated_table("plain"), Protocol("nb", keep=["f0"][least:]))
    space = space_of(scorer.n_features, least, most)
    prices = Prices(np.arange(scorer.n_features) + 1.0, 0, 9)
    found = beam_search(scorer, space, prices, width=20)
    masks = {space.mask(rank): rank for rank in space.ranks}
    affordable = [rank for m, rank in masks.items() if prices.by_bit[features_of(m)].sum() <= 9]
    assert sorted(found.ranks) == affordable
    assert list(found.fitness) == list(scorer.fitness([*map(space.mask, found.ranks.tolist())]))


@pytest.mark.slow
def test_intervals_cover_fresh_rows_and_noise_is_seldom_advised(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[1])
    from benchmarks.honesty import trial

    kinds = ["noise", "noise, rare", "weak", "strong"]
    trials = pd.DataFrame(trial(kind, seed, with_knn=False) for kind in kinds for seed in range(5))
    advised = trials.groupby("kind")["advised"].sum()
    assert trials["covered"].mean() >= 0.9 and trials["width"].median() < 0.45
    assert advised["noise"] + advised["noise, rare"] <= 1 and advised["strong"] == 5


def test_a_landscape_that_keeps_only_its_best(warehouse, monkeypatch):
    monkeypatch.setattr("fsl_duck.enumeration.results.MAX_STORED", 10)
    row = advice(warehouse, planted(n_columns=7), "nb", max_features=2)
    assert warehouse.sql("from landscapes")["n_best_kept"].notna().all()
    assert row["features"] == ["x0", "x1"]


def test_a_selection_is_repeated_in_each_fold(warehouse):
    warehouse.select(planted(60, 400, strength=0, seed=1), "pgss", name="noise")
    row = advice(warehouse, "noise", "nb", from_selection=True, top=5)
    assert row["fitness"] > 0.7 and row["choice_score"] < 0.62 and row["features"] == []


@pytest.mark.slow
def test_it_goes_with_any_landscape_that_it_chose_among(warehouse, tmp_path):
    models = ["nb", GaussianNB(priors=[0.99, 0.01])]
    row = advice(warehouse, planted(), models)
    assert row["model"] == "nb" and advice(warehouse, "data")["text"] == row["text"]
    warehouse.export(tmp_path / "bare.duckdb", data=False)
    merged = Warehouse(tmp_path / "merged.duckdb")
    merged.recommend(planted(), "nb")
    merged.merge(tmp_path / "bare.duckdb")
    assert len(merged.sql("from recommendations")) == 1
    assert advice(Warehouse(tmp_path / "bare.duckdb"), "data")["low"] == row["low"]
    warehouse.remove("data", "GaussianNB")
    assert warehouse.sql("from recommendations").empty
    assert list(advice(warehouse, "data")["models"]) == ["nb"]
    warehouse.enumerate("data", "nb", scale=True)
    warehouse.enumerate("data", "nb", seed=3)
    assert list(advice(warehouse, "data")["models"]) == ["nb", "nb-scaled"]


def test_many_folds_are_pooled_or_thinned():
    rows = np.arange(43)
    pooled = outer_splits(list(LeaveOneOut().split(rows)))
    assert len(pooled) == 10 and sorted(np.concatenate([t for _, t in pooled])) == list(rows)
    assert all(sorted([*train, *test]) == list(rows) for train, test in pooled)
    thinned = outer_splits(list(TimeSeriesSplit(20).split(rows)))
    assert len(thinned) == 10 and all(train.max() < test.min() for train, test in thinned)


@pytest.mark.slow
def test_workers_change_nothing(warehouse, tmp_path, monkeypatch):
    frame = generated_frame(n_columns=4)
    alone = advice(warehouse, frame, "nb", jobs=1)
    monkeypatch.setattr("fsl_duck.selection.again._LONGEST_TASK_SECONDS", 0)
    assert advice(Warehouse(tmp_path / "b.duckdb"), frame, "nb", jobs=1)["text"] == alone["text"]
