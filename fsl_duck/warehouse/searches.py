"""Replayed searches in the warehouse. A landscape has one set of runs an algorithm and budget."""

from typing import NamedTuple

import pandas as pd

from fsl_duck.warehouse.connection import Connection
from fsl_duck.warehouse.landscapes import Landscape


class StoredSearch(NamedTuple):
    n_runs: int
    seed: int
    is_traced: bool


def stored_searches(
    db: Connection, landscape: Landscape, budget: int | None
) -> dict[str, StoredSearch]:
    query = """
        select algorithm, n_runs, seed, mean_fitness is not null from stored_searches
        where landscape_id = ? and budget is not distinct from ?
    """
    rows = db.rows(query, landscape.landscape_id, budget)
    return {algorithm: StoredSearch(*rest) for algorithm, *rest in rows}


def stored_traces(
    db: Connection, landscape: Landscape, algorithm: str, budget: int | None
) -> pd.DataFrame:
    query = """
        select run, evaluations, best_fitness from stored_search_traces
        where landscape_id = ? and algorithm = ? and budget is not distinct from ? order by all
    """
    return db.frame(query, landscape.landscape_id, algorithm, budget)


def mean_fitness(db: Connection, landscape: Landscape) -> float:
    """Return the mean over all subsets; where only the best are kept, from the histograms."""
    query = "select favg(fitness) from subsets where landscape_id = ?"
    if landscape.n_best_kept:
        query = """
            select sum((bin + 0.5) / 1000 * n_subsets) / sum(n_subsets)
            from stored_bins where landscape_id = ?
        """
    unit = landscape.score_unit if landscape.n_best_kept else 1
    return db.value(query, landscape.landscape_id) * unit
