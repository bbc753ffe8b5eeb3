import subprocess
import sys
from functools import cache
from random import Random

import numpy as np
import pandas as pd
import pytest
from generated import generated_table
from hypothesis import given
from hypothesis import strategies as st

from fsl_duck.data.sources import read_source
from fsl_duck.errors import FslDuckError
from fsl_duck.scoring.protocol import Protocol
from fsl_duck.scoring.scorer import Scorer
from fsl_duck.scoring.uncertainty import Uncertainty
from fsl_duck.search.algorithms import run_search
from fsl_duck.search.merit import CfsObjective
from fsl_duck.search.names import ALGORITHMS
from fsl_duck.search.objective import KnownObjective, Objective
from fsl_duck.search.replay import Terrain, success_probability
from fsl_duck.search.replay import replay as replay_on
from fsl_duck.search.result import Solution
from fsl_duck.search.scatter import reference_set
from fsl_duck.search.sequential import forward
from fsl_duck.subsets.masks import features_of, mask_of


def tied_landscape(n, seed=0, pinned=False, levels=4):
    fitness = np.random.default_rng(seed).integers(0, levels, 2**n) / levels
    fitness[0] = fitness[0] if pinned else -np.inf
    return fitness


def stored_objective(fitness):
    terrain = Terrain.complete(fitness)
    return KnownObjective(terrain.space, terrain.score)


def replay(fitness, algorithm, runs=31, seed=0, table=None, budget=None):
    terrain = Terrain.complete(fitness, uncertainty=table and Uncertainty.of(table))
    return replay_on(terrain, algorithm, runs, seed, budget).runs


def naive_success(fitness, start):
    """Follow every run, and ask whether it ever evaluates a best subset."""
    bits = [2**bit for bit in range(fitness.size.bit_length() - 1)]

    @cache
    def chance(mask):
        steps = [mask ^ bit for bit in bits if mask & bit == start & bit]
        top = max((fitness[step] for step in steps), default=-np.inf)
        if fitness.max() in (top, fitness[mask]):
            return 1.0
        if top <= fitness[mask]:
            return 0.0
        return np.mean([chance(step) for step in steps if fitness[step] == top])

    return chance(start)


class Recorded(Objective):
    def __init__(self, n_features, function):
        super().__init__(n_features)
        self.function, self.scores, self.requests = function, [], []

    def fitness(self, masks):
        self.requests += masks
        return super().fitness(masks)

    def _score(self, masks):
        self.scores += masks
        return [float(self.function(mask)) for mask in masks]


@pytest.mark.parametrize("algorithm", ALGORITHMS)
@given(seed=st.integers(0, 999), limit=st.none() | st.integers(1, 9))
def test_every_search_keeps_the_contract(algorithm, seed, limit):
    fitness = tied_landscape(7, seed, levels=12)
    su = Uncertainty.of(generated_table("nominal", seed, n_columns=7))
    objective = Recorded(7, fitness.item)
    result = run_search(algorithm, objective, Random(seed), limit, su)

    assert 1 <= result.best.mask.bit_count() <= (limit or 7)
    assert result.best.fitness == fitness[result.best.mask] == result.trace[-1].merit
    assert len(set(objective.scores) - {0}) == len(objective.scores) == objective.evaluations
    allowed = [mask for mask in objective.scores if mask.bit_count() <= (limit or 7)]
    assert result.best.fitness == fitness[allowed].max()
    assert algorithm == "sfs-backward" or allowed == objective.scores
    assert run_search(algorithm, stored_objective(fitness), Random(seed), limit, su) == result


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_a_search_goes_the_same_way_on_cfs_and_on_its_landscape(algorithm):
    table = generated_table("everything", n_columns=12)
    su, stored = (
        Uncertainty.of(table),
        stored_objective(
            np.r_[-np.inf, Scorer(table, Protocol("cfs")).fitness(np.arange(1, 2**12))]
        ),
    )
    live = run_search(algorithm, CfsObjective(su), Random(0), None, su)
    assert live.best == run_search(algorithm, stored, Random(0), None, su).best


@pytest.mark.parametrize("algorithm", ["sfs-forward", "sfs-backward", "ga", "ss"])
def test_subsets_can_be_wider_than_64_bits(algorithm):
    goal = mask_of([3, 66, 69])
    objective = Recorded(70, lambda mask: -(mask ^ goal).bit_count())
    assert features_of(run_search(algorithm, objective, Random(0)).best.mask) == [3, 66, 69]


@given(st.integers(1, 7), st.integers(0, 999), st.booleans(), st.sampled_from([1, 2, 4]))
def test_success_probability_matches_naive(n, seed, pinned, slope):
    sizes = np.bitwise_count(np.arange(2**n)) / slope
    for algorithm, start, tilt in [("sfs-forward", 0, sizes), ("sfs-backward", 2**n - 1, -sizes)]:
        fitness = tied_landscape(n, seed, pinned) + tilt.clip(-1, 1)
        expected = naive_success(fitness, start)
        assert success_probability(fitness, algorithm) == pytest.approx(expected)


def test_sfs_breaks_ties_evenly_and_stops_at_a_tie():
    # Features 0 and 1 tie. Only feature 0 leads on to the best; feature 1 leads to a tie.
    fitness = np.array([-np.inf, 0.5, 0.5, 0.4, 0.1, 0.9, 0.5, 0.9])
    runs = replay(fitness, "sfs-forward", runs=400)
    assert success_probability(fitness, "sfs-forward") == 0.5
    assert runs["success"].mean() == pytest.approx(0.5, abs=0.1)
    outcomes = runs.drop(columns="run").fillna(0).itertuples(index=False, name=None)
    assert set(outcomes) == {(5, 0.9, 6, 5, True), (2, 0.5, 5, 0, False)}


@pytest.mark.parametrize("n", [1, 2, 9])
def test_the_ga_tries_n_squared_subsets(n):
    objective = Recorded(n, int.bit_count)
    run_search("ga", objective, Random(0))
    assert len(objective.requests) == n * n


@pytest.mark.parametrize("algorithm", ["sfs-forward", "sfs-backward", "ga", "ss"])
@pytest.mark.parametrize("n", [1, 2, 6])
def test_a_flat_landscape_is_solved_by_the_first_evaluation(algorithm, n):
    fitness = tied_landscape(n, levels=1)
    runs = replay(fitness, algorithm, runs=3)
    assert runs["evaluations_to_best"].tolist() == [1, 1, 1]
    assert success_probability(fitness, algorithm) == (1 if "sfs" in algorithm else None)


@pytest.mark.parametrize("algorithm", ["sfs-forward", "sfs-backward", "ss"])
def test_the_empty_subset_can_win_beside_pinned_features(algorithm):
    runs = replay(-1.0 * np.bitwise_count(np.arange(16)), algorithm, runs=3)
    assert runs["success"].all() and (runs["final_mask"] == 0).all()


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_a_replay_repeats_and_its_columns_agree(algorithm):
    fitness, table = tied_landscape(8, levels=60), generated_table("plain", n_columns=8)
    runs = replay(fitness, algorithm, 6, seed=1, table=table)
    assert runs.equals(replay(fitness, algorithm, 6, seed=1, table=table))
    assert runs["success"].equals(runs["final_fitness"] == fitness.max())
    assert runs["success"].equals(runs["evaluations_to_best"].notna())
    assert (runs["evaluations_to_best"] <= runs["evaluations"]).all()


@given(st.integers(0, 999))
def test_ss_never_ends_below_forward_selection(seed):
    fitness = tied_landscape(8, seed, levels=50)
    found = run_search("ss", stored_objective(fitness), Random(seed), budget=1).best
    assert found.fitness >= forward(stored_objective(fitness), 8).best.fitness


def test_the_reference_set_holds_the_fittest_and_the_farthest():
    fit = [Solution(1 << bit, 1 - bit / 100) for bit in range(5)]
    near = [Solution(1 | 1 << bit, 0.5) for bit in range(5, 11)]
    far = [Solution(0b1111 << 4 * block, 0.1) for block in range(3, 8)]
    assert reference_set(far + near + fit + fit) == fit + far


def test_scatter_search_has_nothing_to_try_without_a_relevant_feature():
    table = generated_table("constant").take_columns([1, 1])
    runs = replay(tied_landscape(2), "pgss", runs=2, table=table)
    assert runs["final_fitness"].isna().all() and not runs[["evaluations", "success"]].any(
        axis=None
    )


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"algorithm": "tabu"}, "Unknown algorithm 'tabu'"),
        ({"algorithm": "pgss"}, "needs the rows"),
    ],
)
def test_a_bad_replay_is_explained(arguments, message):
    with pytest.raises(FslDuckError, match=message):
        replay(tied_landscape(3), **arguments)


def test_the_names_come_without_numpy():
    code = "import sys, fsl_duck.search.names; sys.exit('numpy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


def test_success_probabilities_match_the_expected_ones(shared):
    expected = pd.read_csv(shared / "expected/landscapes.csv").query("model == 'nb'")
    for row in expected.itertuples():
        scorer = Scorer(read_source(shared / f"data/uci/{row.dataset}.arff").table, Protocol("nb"))
        fitness = np.r_[-np.inf, scorer.fitness(np.arange(1, 2**scorer.n_features))]
        assert success_probability(fitness, "sfs-forward") == row.sfs_forward
        assert success_probability(fitness, "sfs-backward") == row.sfs_backward
