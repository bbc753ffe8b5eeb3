"""A user's search beside the built-in ones, and what is measured of their traces."""

import json
import math
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from generated import generated_frame, scores_frame
from scipy import stats

from fsl_duck import FslDuckError, Warehouse
from fsl_duck.search.contest import holm

FITNESS = [np.random.default_rng(seed).integers(0, 200, 255) / 200 for seed in range(7)]


def random_search(objective, rng):
    while True:
        objective(rng.integers(1, 2**objective.n_features))


def lazy(objective, rng):
    objective(1)


def stubborn(objective, rng):
    while True:
        try:
            objective(1)
        except Exception:
            continue


@pytest.fixture
def stored(warehouse):
    warehouse.import_scores(scores_frame(FITNESS[0]), "d", "m")
    return warehouse


def test_one_budget_holds_for_all_and_each_trace_is_stored(stored, cli):
    cli("search", "--algorithm", "all", "--algorithm", f"{__name__}:random_search", "--budget", 20)
    stored.search(algorithm=stubborn, budget=20)
    runs = stored.sql("from search_runs").set_index("algorithm")["evaluations"]
    assert runs.max() == 20 and set(runs[["ga", "random_search", "stubborn"]]) == {20}
    rng = np.random.default_rng([0, 3])
    best = np.maximum.accumulate([FITNESS[0][rng.integers(1, 256) - 1] for _ in range(20)])
    values, firsts = np.unique(best, return_index=True)
    query = "from search_traces where algorithm = 'random_search' and run = 3 order by evaluations"
    trace = stored.sql(query)
    assert (trace["evaluations"].tolist(), trace["best_fitness"].tolist()) == (
        list(firsts + 1),
        list(values),
    )


def test_curves_and_running_times_match_a_naive_count(stored):
    summary = stored.search(algorithm=random_search, runs=9, budget=100).iloc[0]
    draws = (np.random.default_rng([0, run]) for run in range(9))
    best = np.maximum.accumulate(
        [[FITNESS[0][rng.integers(1, 256) - 1] for _ in range(100)] for rng in draws], axis=1
    )
    gaps = np.array([1, 0.5, 0.2, 0.1, 0.05, 0.02, 0.01, 0])
    reached = (
        best >= (FITNESS[0].max() - gaps * (FITNESS[0].max() - FITNESS[0].mean()))[:, None, None]
    )
    curves = stored.sql("from search_anytime natural join search_ecdf order by evaluations")
    at = curves["evaluations"] - 1
    assert at.iloc[[0, -1]].tolist() == [0, 99]
    assert curves["mean_fitness"].tolist() == pytest.approx(best.mean(axis=0)[at])
    assert curves["share_reached"].tolist() == pytest.approx(reached.mean(axis=(0, 1))[at])
    hit = reached.any(axis=2)
    spent = np.where(hit, reached.argmax(axis=2) + 1, 100)
    times = stored.sql("from search_running_times order by gap desc")["expected_running_time"]
    assert times.tolist() == pytest.approx(spent.sum(axis=1) / hit.sum(axis=1))
    assert summary["expected_running_time"] == times.iloc[-1]
    assert summary["anytime_score"] == pytest.approx(
        np.mean(hit * (1 - np.log(spent) / math.log(101)))
    )


@pytest.mark.slow
def test_searches_are_ranked_across_landscapes(warehouse):
    for number, fitness in enumerate(FITNESS):
        warehouse.import_scores(scores_frame(fitness), "d", f"m{number}")
    found = warehouse.search(algorithm=[random_search, lazy, "sfs-forward"], runs=3, budget=200)
    scores = found.pivot(index="model", columns="algorithm", values="anytime_score")
    ranking = warehouse.rank(budget=200).set_index("algorithm")
    assert ranking["mean_rank"].to_dict() == scores.rank(axis=1, ascending=False).mean().to_dict()
    assert ranking["friedman_p"].iloc[0] == pytest.approx(
        stats.friedmanchisquare(*scores.T.values)[1]
    )
    assert ranking.index[-1] == "lazy" and ranking["beats"]["lazy"] == []
    assert holm(np.array([0.04, 0.01, 0.03])) == pytest.approx([0.06, 0.03, 0.06])
    with pytest.raises(FslDuckError, match="--budget 5"):
        warehouse.rank(budget=5)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("body", "message"),
    [
        (lambda objective: 1 / 0, "ZeroDivisionError"),
        (lambda objective: objective(0), "mask 0 is infeasible"),
        (lambda objective: objective(256), "mask 256 is infeasible"),
        (lambda objective: objective(-1), "mask -1 is infeasible"),
        (lambda objective: objective([True] * 8), "mask_of"),
    ],
)
def test_a_faulty_search_is_explained_and_loses_nothing(stored, body, message):
    def faulty(objective, rng):
        body(objective)

    with pytest.raises(FslDuckError, match=f"search faulty on d / m.*{message}"):
        stored.search(algorithm=[faulty, "ga"], runs=2)
    assert stored.sql("from search_summary")["algorithm"].tolist() == ["ga"]


@pytest.mark.slow
def test_stored_runs_are_never_replaced_unasked(stored):
    def runs():
        return stored.sql("from search_summary order by budget")["n_runs"].tolist()

    stored.search(algorithm="ga", runs=40)
    for options in ({"runs": 5, "seed": 1}, {"runs": 5}, {"runs": 50, "seed": 1}):
        with pytest.raises(FslDuckError, match=r"40 stored runs.*--replace"):
            stored.search(algorithm="ga", **options)
    stored.search(algorithm="ga", runs=41)
    stored.search(algorithm="ga", runs=2, budget=9)
    assert runs() == [2, 41]
    stored.search(algorithm="ga", runs=5, seed=1, replace=True)
    assert runs() == [2, 5]

    for mask in (1, 1, 2):

        def mine(objective, rng, mask=mask):
            objective(mask)

        if mask == 2:
            with pytest.raises(FslDuckError, match="it was edited"):
                stored.search(algorithm=mine)
        found = stored.search(algorithm=mine, replace=mask == 2).set_index("algorithm")
        assert found["mean_final_fitness"]["mine"] == pytest.approx(FITNESS[0][mask - 1])


def test_a_merge_keeps_runs_and_traces_together(stored):
    other = Warehouse("other.duckdb")
    other.import_scores(scores_frame(FITNESS[0]), "d", "m")
    other.search(algorithm="ga", runs=2, seed=5)
    other.search(algorithm="ga", runs=3, budget=30)
    stored.search(algorithm="ga", runs=4)
    stored.merge(other.path)
    query = "select budget, count(distinct run) from {} group by 1 order by 1"
    for view in ("search_runs", "search_traces"):
        assert stored.sql(query.format(view)).iloc[:, 1].tolist() == [3, 4]


def test_the_objective_of_a_bounded_landscape_keeps_to_its_limit(warehouse):
    warehouse.enumerate(generated_frame(n_columns=70), "nb", max_features=1)
    objective = warehouse.objective("data", "nb-max1")
    fitness = [objective(1 << bit) for bit in range(70)]
    assert fitness == warehouse.sql("from subsets order by rank")["fitness"].tolist()
    assert (objective.evaluations, objective.best_fitness) == (70, max(fitness))
    assert not objective.is_feasible(3)
    found = warehouse.search(algorithm="all", runs=2, budget=100)
    assert found["algorithm"].tolist() == ["ga", "pgss", "sfs-forward", "ss"]


def test_traces_are_exported_for_iohanalyzer(stored, cli):
    stored.search(algorithm=random_search, runs=2, budget=50)
    cli("export", "traces", "--format", "ioh")
    (index,) = Path("traces").glob("*/IOHprofiler_f1.json")
    (scenario,) = json.loads(index.read_text())["scenarios"]
    blocks = (index.parent / scenario["path"]).read_text().split("evaluations raw_y\n")[1:]
    finals = stored.sql("from search_runs order by run")["final_fitness"].tolist()
    assert [block.splitlines()[-1] for block in blocks] == [f"50 {final}" for final in finals]
    assert pd.json_normalize(scenario["runs"])["best.y"].tolist() == finals
