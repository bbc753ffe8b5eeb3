import networkx as nx
import numpy as np
import pytest
from generated import generated_table
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import spearmanr
from test_search import stored_objective

from fsl_duck.errors import FslDuckError
from fsl_duck.landscape.sampling import MIN_BUDGET, sample_landscape
from fsl_duck.landscape.sampling_intervals import rank_correlation
from fsl_duck.scoring.protocol import Protocol
from fsl_duck.scoring.scorer import Scorer
from fsl_duck.search.objective import ModelObjective, Objective
from fsl_duck.subsets.masks import mask_of


def landscape(kind, n, seed=0):
    rng = np.random.default_rng(seed)
    bits = np.arange(2**n)[:, None] >> np.arange(n) & 1
    smooth = bits @ rng.normal(size=n) + ((bits @ rng.normal(0, 0.3, (n, n))) * bits).sum(axis=1)
    noise = rng.normal(size=2**n)
    fitness = {
        "tie-free": smooth + 0.3 * noise,
        "random": noise,
        "neutral": np.round((smooth + 0.3 * noise) / 3),
        "needles": (noise > 2.3) * 1.0,
        "one step": bits[:, 0] * 1.0,
        "flat": np.zeros(2**n),
    }[kind]
    fitness[0] = -np.inf
    return fitness


def naive_truth(fitness):
    """Return the three measures, and the members of each local optimum by its lowest mask."""
    n = fitness.size.bit_length() - 1
    masks = [mask for mask in range(fitness.size) if np.isfinite(fitness[mask])]
    around = {m: [m ^ 2**b for b in range(n) if np.isfinite(fitness[m ^ 2**b])] for m in masks}
    equals = {m: [x for x in around[m] if fitness[x] == fitness[m]] for m in masks}
    optima = {
        min(plateau): plateau
        for plateau in nx.connected_components(nx.Graph(equals))
        if not any(fitness[x] > fitness[m] for m in plateau for x in around[m])
    }
    pairs = fitness[np.array([(m, x) for m in masks for x in around[m]])]
    measures = {
        "neutrality": np.mean([len(equals[m]) / len(around[m]) for m in masks]),
        "ruggedness": spearmanr(pairs).statistic if np.ptp(pairs) else None,
        "n_local_optima": len(optima),
    }
    return measures, optima


def coverage(fitness, budget):
    truth = np.array(list(naive_truth(fitness)[0].values()))
    frames = [sample_landscape(stored_objective(fitness), budget, s).estimates for s in range(200)]
    return np.mean([(f["low"] <= truth) & (truth <= f["high"]) for f in frames], axis=0)


class Formula(Objective):
    def __init__(self, n_features, function):
        super().__init__(n_features)
        self.function, self.asked = function, []

    def _score(self, masks):
        self.asked += masks
        return [float(self.function(mask)) for mask in masks]


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["tie-free", "neutral", "needles"])
def test_intervals_cover_the_truth(kind):
    assert coverage(landscape(kind, 11), budget=240).min() >= 0.9


def test_intervals_cover_the_truth_of_a_model():
    scorer = Scorer(generated_table("ties", n_columns=10), Protocol("nb"))
    fitness = np.r_[-np.inf, scorer.fitness(np.arange(1, 2**10))]
    assert coverage(fitness, budget=MIN_BUDGET).min() >= 0.9


def test_intervals_are_narrow_where_the_sample_can_bound_them():
    fitness = landscape("random", 14)
    estimates = sample_landscape(stored_objective(fitness), 8000, 0).estimates.set_index("measure")
    width = estimates["high"] - estimates["low"]
    assert width["neutrality"] < 0.01
    assert width["ruggedness"] < 0.15
    assert width["n_local_optima"] < 2**14 / 15


@given(
    st.sampled_from(["tie-free", "random", "neutral", "needles", "one step", "flat"]),
    st.integers(MIN_BUDGET, 500),
    st.integers(0, 99),
    st.booleans(),
)
def test_every_sampled_optimum_is_a_true_one(kind, budget, seed, pinned):
    fitness = landscape(kind, 9, seed)
    fitness[0] = 0.0 if pinned else -np.inf
    sample = sample_landscape(stored_objective(fitness), budget, seed)
    _, optima = naive_truth(fitness)
    assert len(sample.scored) <= budget
    assert all(fitness[mask] == value > -np.inf for mask, value in sample.scored.items())
    for optimum in sample.optima.itertuples():
        assert optimum.plateau_size == len(optima[mask_of(optimum.subset)])
        assert optimum.fitness == fitness[mask_of(optimum.subset)]
    assert np.allclose(sample.edges.groupby("source")["weight"].sum(), 1)
    assert {*sample.edges["source"], *sample.edges["target"]} <= {*sample.optima["optimum_id"]}


def test_without_ties_every_sampled_edge_is_a_true_one():
    fitness = landscape("random", 12)

    def climb(mask):
        best = max([mask, *(mask ^ 2**bit for bit in range(12))], key=fitness.__getitem__)
        return mask if best == mask else climb(best)

    sample = sample_landscape(stored_objective(fitness), 3000, 0)
    masks = [mask_of(subset) for subset in sample.optima["subset"]]
    assert len(sample.edges) > 20
    for edge in sample.edges.itertuples():
        kicked = {masks[edge.source] ^ 2**a ^ 2**b for a in range(12) for b in range(a)} - {0}
        assert masks[edge.target] in set(map(climb, kicked))


def test_the_ruggedness_estimate_is_spearman_over_both_orders():
    rng = np.random.default_rng(0)
    pairs = rng.integers(0, 5, (40, 1)) + rng.integers(0, 3, (40, 2))
    expected = spearmanr(np.vstack([pairs, pairs[:, ::-1]])).statistic
    assert rank_correlation(pairs, rng).estimate == pytest.approx(expected)


@pytest.mark.parametrize("n_features", [25, 70, 3000])
def test_a_wide_sample_keeps_to_its_budget_and_repeats(n_features):
    objective = Formula(n_features, lambda mask: mask.bit_count() // 2)
    sample = sample_landscape(objective, 1000, 3)
    assert len(set(objective.asked)) == len(objective.asked) == len(sample.scored) <= 1000
    neutrality, _, optima = sample.estimates.itertuples()
    assert neutrality.estimate == pytest.approx(0.5, abs=neutrality.high - neutrality.low)
    assert optima.low == 1
    assert np.isnan(optima.high) == (n_features == 3000)
    assert sample_landscape(objective, 1000, 3).estimates.equals(sample.estimates)


def test_a_single_peak_is_found_among_40_features():
    sample = sample_landscape(Formula(40, int.bit_count), 5000, 0)
    assert sample.optima["subset"].tolist() == [list(range(40))]
    assert sample.edges[["source", "target", "weight"]].to_numpy().tolist() == [[0, 0, 1]]


@pytest.mark.parametrize(("kind", "factor"), [("random", 1.5), ("tie-free", 4)])
def test_the_typical_count_of_optima_is_near_the_truth(kind, factor):
    fitness = landscape(kind, 13)
    samples = [sample_landscape(stored_objective(fitness), 400, seed) for seed in range(30)]
    typical = np.median([sample.estimates["estimate"].iloc[2] for sample in samples])
    assert 1 / factor < typical / len(naive_truth(fitness)[1]) < factor


def test_a_flat_sample_claims_no_ruggedness_and_no_optimum():
    sample = sample_landscape(Formula(30, lambda mask: 0.5), 1000, 0)
    neutrality, ruggedness, optima = sample.estimates.itertuples()
    assert neutrality.estimate == 1
    assert np.isnan(ruggedness.estimate) and (ruggedness.low, ruggedness.high) == (-1, 1)
    assert optima.low == 1
    assert sample.optima.empty and sample.edges.empty and sample.unfinished_climbs > 0


def test_a_live_model_gives_the_sample_of_its_stored_landscape():
    scorer = Scorer(generated_table("plain", n_columns=8), Protocol("nb"))
    stored = stored_objective(np.r_[-np.inf, scorer.fitness(np.arange(1, 2**8))])
    live = sample_landscape(ModelObjective(scorer), MIN_BUDGET, 0)
    assert live.scored == sample_landscape(stored, MIN_BUDGET, 0).scored


@pytest.mark.parametrize(
    ("n_features", "budget", "message"),
    [(30, MIN_BUDGET - 1, f"--budget {MIN_BUDGET} "), (8, 255, "enumerate"), (1, 5, "enumerate")],
)
def test_a_budget_that_cannot_work_names_the_remedy(n_features, budget, message):
    with pytest.raises(FslDuckError, match=message):
        sample_landscape(Formula(n_features, int.bit_count), budget, 0)
