"""A task: score a range of ranks on all folds, block by block, and return what is kept."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from fsl_duck.enumeration.leaderboard import Leaderboard
from fsl_duck.enumeration.plan import Plan, stopwatch
from fsl_duck.enumeration.results import Chunk, Floors, Keep, Leaders
from fsl_duck.scoring.identity import environment, libraries
from fsl_duck.scoring.rounding import rounded


class Work(NamedTuple):
    """All that the tasks of one enumeration share. A worker gets it once."""

    plan: Plan
    keep: Keep


def score_range(work: Work, ranks: range, floors: Floors | None) -> Chunk:
    (scorer, space, block_size, _), keep = work
    board = Leaderboard(space, keep.per_size, floors)
    fitness = taker = None
    if keep.every_fitness:
        fitness = np.empty(len(ranks))
    if keep.census:
        from fsl_duck.enumeration.census import CensusTaker

        taker = CensusTaker(space, scorer.unit)
    unconverged = 0
    with stopwatch() as seconds:
        for block in cut([ranks], block_size):
            subsets = space.subsets(block)
            scored = scorer.scores(subsets)
            unconverged += int(scored.unconverged)
            if fitness is not None:
                fitness[block.start - ranks.start : block.stop - ranks.start] = scored.fitness
            if taker is not None:
                taker.add(subsets, scored.fitness)
            places = board.contenders(block.start, subsets.sizes, scored.fitness)
            by_fold = rounded(scored.by_fold[:, places].T, scorer.unit)
            sizes = subsets.sizes[places].astype(np.int32)
            board.add(Leaders(block.start + places, sizes, scored.fitness[places], by_fold))
        made = scorer.engine_name, unconverged, seconds(), environment(), libraries()
    return Chunk(ranks, fitness, *made, board.leaders(), taker.census() if taker else None)


def cut(ranges: Iterable[range], size: int) -> Iterator[range]:
    """Cut ranges at multiples of `size`, so that a piece's subsets share their high features."""
    for ranks in ranges:
        for start in range(ranks.start // size * size, ranks.stop, size):
            yield range(max(start, ranks.start), min(start + size, ranks.stop))
