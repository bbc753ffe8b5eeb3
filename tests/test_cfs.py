import itertools
import math
from collections import Counter

import numpy as np
import pytest
from generated import TRAITS, generated_table
from hypothesis import given
from hypothesis import strategies as st

from fsl_duck.data.table import Table
from fsl_duck.scoring import discretization, uncertainty
from fsl_duck.scoring.discretization import discretize
from fsl_duck.scoring.protocol import Protocol
from fsl_duck.scoring.scorer import Scorer
from fsl_duck.scoring.uncertainty import Uncertainty
from fsl_duck.search.grouping import Grouping
from fsl_duck.search.merit import CfsObjective
from fsl_duck.subsets import space_of


def entropy(items):
    counts = sorted(Counter(items).values())
    return -sum(count / sum(counts) * math.log2(count / sum(counts)) for count in counts)


def naive_cuts(cells):
    """Return the lowest value above each cut of sorted (value, label) pairs."""
    y, n = [label for _, label in cells], len(cells)
    places = [i for i in range(1, n) if cells[i - 1][0] < cells[i][0]]
    if not places:
        return []
    after = {i: (i * entropy(y[:i]) + (n - i) * entropy(y[i:])) / n for i in places}
    i = min(places, key=lambda place: round(after[place], 11))
    whole, left, right = (len(set(part)) * entropy(part) for part in (y, y[:i], y[i:]))
    charge = math.log2(len(places)) + math.log2(3 ** len(set(y)) - 2) - (whole - left - right)
    if entropy(y) - after[i] <= max(charge / n, 0):
        return []
    return [*naive_cuts(cells[:i]), cells[i][0], *naive_cuts(cells[i:])]


def naive_codes(table):
    columns = []
    for values, levels in zip(table.values.T, table.levels, strict=True):
        seen = sorted(values[~np.isnan(values)])
        values = np.nan_to_num(values, nan=max(seen, key=seen.count) if levels else np.median(seen))
        cuts = naive_cuts(sorted(zip(values, table.y, strict=True)))
        columns.append([int(v) if levels else sum(v >= cut for cut in cuts) for v in values])
    return columns


def naive_su(a, b):
    apart = entropy(a) + entropy(b)
    return round(2 * (apart - entropy(zip(a, b, strict=True))) / apart, 12) if apart else 0.0


def naive_merit(codes, y, mask):
    chosen = [column for bit, column in enumerate(codes) if mask >> bit & 1]
    pairs = sum(naive_su(a, b) for a, b in itertools.combinations(chosen, 2))
    return sum(naive_su(column, y) for column in chosen) / math.sqrt(len(chosen) + 2 * pairs)


tables = st.builds(
    generated_table,
    st.sampled_from(TRAITS),
    seed=st.integers(0, 999),
    n_rows=st.sampled_from([12, 45]),
    n_classes=st.sampled_from([2, 3, 10]),
)


@given(tables)
def test_discretization_matches_naive(table):
    assert discretize(table).T.tolist() == naive_codes(table)


def test_discretization_does_not_depend_on_the_block_size(monkeypatch):
    table = generated_table("everything", n_columns=30)
    whole = discretize(table)
    monkeypatch.setattr(discretization, "_BLOCK_COUNTS", 1000)
    assert np.array_equal(discretize(table), whole)


def test_a_column_is_cut_between_each_of_700_classes():
    y = np.arange(1400) // 2
    table = Table(("x",), y[:, None] * 1.0, (None,), "y", y, tuple(map(str, range(700))))
    assert discretize(table).ravel().tolist() == y.tolist()


@given(tables)
def test_merit_matches_naive(table):
    codes, masks = naive_codes(table), np.arange(1, 64)
    merits = Scorer(table, Protocol("cfs")).fitness(masks)
    assert merits == pytest.approx([naive_merit(codes, table.y, mask) for mask in masks], abs=1e-9)


@given(st.sampled_from(TRAITS), st.lists(st.integers(0, 2**20 - 1), min_size=1, max_size=8))
def test_an_updated_merit_is_exactly_the_fresh_one(trait, masks):
    table, features = generated_table(trait, n_columns=20), np.arange(20)
    objective = CfsObjective(Uncertainty.of(table))
    for mask in [*masks, 1]:
        neighbors = Scorer(table, Protocol("cfs")).fitness(mask ^ 1 << features)
        assert np.array_equal(objective.neighbor_fitness(mask, features), neighbors)
    assert (
        objective.fitness(masks) == Scorer(table, Protocol("cfs")).fitness(np.array(masks)).tolist()
    )


def test_su_is_exact_at_its_ends():
    a, b = np.indices((3, 7)).reshape(2, -1)
    su = Uncertainty(np.c_[a, b, 2 - a, 0 * a], y=a)
    assert su.relevance.tolist() == su.row(0).tolist() == [1, 0, 1, 0]
    assert su.row(3).tolist() == [0, 0, 0, 0]
    assert su.ranking() == [0, 2]


def test_rows_that_leave_the_cache_come_back_the_same(monkeypatch):
    monkeypatch.setattr(uncertainty, "_CACHE_BYTES", 500)
    su = Uncertainty.of(generated_table("ties", n_columns=30))
    first, second = (np.array([su.row(feature) for feature in range(30)]) for _ in range(2))
    assert np.array_equal(first, second.T)
    assert len(su._rows) <= 3


@given(st.sampled_from(TRAITS), st.integers(0, 999))
def test_groups_match_naive(trait, seed):
    table = generated_table(trait, seed, n_columns=14)
    codes = naive_codes(table)
    relevance = [naive_su(column, table.y) for column in codes]
    ranked = sorted((f for f in range(14) if relevance[f] > 0), key=lambda f: -relevance[f])
    covers = {}
    for p in ranked:
        if not any(p in cover for cover in covers.values()):
            covers[p] = {x for x in ranked if naive_su(codes[p], codes[x]) >= relevance[x]}

    grouping = Grouping(Uncertainty.of(table))
    assert grouping.predominant == list(covers)
    for p, cover in covers.items():
        expected = {x: naive_su(codes[p], codes[x]) for x in cover - set(covers)}
        assert p not in grouping.members(p)
        assert dict(grouping.members(p)) == pytest.approx(expected, abs=1e-9)


def test_merits_of_a_wide_table_equal_the_searches():
    table = generated_table("ties", n_columns=70)
    space = space_of(70, 1, 3)
    subsets = space.subsets(np.random.default_rng(0).choice(space.ranks, 300, replace=False))
    masks = [subsets.mask(place) for place in range(len(subsets))]
    found = Scorer(table, Protocol("cfs")).scores(subsets).fitness
    assert found.tolist() == CfsObjective(Uncertainty.of(table)).fitness(masks)
