from itertools import combinations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fsl_duck.subsets import MASK_BITS, NONE, space_of, subsets_of
from fsl_duck.subsets.masks import features_of, mask_of


def check_layouts(subsets, expected):
    assert [subsets.mask(place) for place in range(len(subsets))] == expected
    assert [mask_of(row[row != NONE]) for row in subsets.members] == expected
    assert subsets.sizes.tolist() == [mask.bit_count() for mask in expected]
    from_batches = {}
    for shared, varying, masks, places in subsets.batches():
        assert varying.size <= MASK_BITS
        for place, mask in zip(np.arange(len(subsets))[places], masks.tolist(), strict=True):
            assert place not in from_batches
            from_batches[place] = mask_of([*shared, *varying[features_of(mask)]])
    assert from_batches == dict(enumerate(expected))


@pytest.mark.parametrize(
    ("n", "low", "high"), [(6, 1, 3), (6, 0, 5), (7, 3, 7), (62, 1, 2), (63, 0, 2), (70, 68, 69)]
)
def test_a_bounded_space_lists_combinations_by_size_and_then_by_mask(n, low, high):
    space = space_of(n, low, high)
    expected = [
        mask
        for size in range(low, high + 1)
        for mask in sorted(map(mask_of, combinations(range(n), size)))
    ]
    check_layouts(space.subsets(space.ranks), expected)
    assert [space.rank(mask) for mask in expected] == list(space.ranks)


@given(st.sampled_from([(2000, 3), (40, 6), (30, 20), (9000, 1)]), st.floats(0, 1))
def test_a_long_run_of_ranks_gives_what_each_rank_does(shape, share):
    space = space_of(shape[0], 1, shape[1])
    start = 1 + int(share * (space.n_subsets - 5000))
    ranks = range(start, start + 5000)
    assert np.array_equal(space.subsets(ranks).members, space.subsets(np.array(ranks)).members)


@given(st.integers(1, 1_333_000_000))
def test_ranks_and_subsets_are_inverses_on_a_wide_table(start):
    space = space_of(2000, 1, 3)
    ranks = range(start, start + 100)
    masks = [space.mask(rank) for rank in ranks]
    assert [space.rank(mask) for mask in masks] == list(ranks)
    check_layouts(space.subsets(ranks), masks)


@given(st.sampled_from([5, 62, 63, 300]), st.randoms())
def test_any_masks_come_back_from_each_layout(n, rng):
    masks = list({mask_of(rng.sample(range(n), rng.randint(0, min(n, 20)))) for _ in range(20)})
    check_layouts(subsets_of(masks, n), masks)


def test_the_rank_of_an_unbounded_subset_is_its_mask():
    space = space_of(30, 1, 30)
    assert space.ranks == range(1, 2**30)
    assert space.mask(12345) == space.rank(12345) == 12345
