"""Measuring finished landscapes, one at a time."""

from collections.abc import Sequence
from functools import cache
from itertools import combinations
from pathlib import Path

import numpy as np
import pandas as pd

from fsl_duck.landscape.ranking import mid_ranks, rank_correlation
from fsl_duck.progress import announce_compiling, progress_bar
from fsl_duck.warehouse import landscapes
from fsl_duck.warehouse.connection import reading, writing
from fsl_duck.warehouse.landscapes import Landscape
from fsl_duck.warehouse.measures import live_measures

# Past this DuckDB spills to disk, which keeps 24 features within 8 GB.
_SQL_MEMORY = "4GB"


def analyze(path: Path, chosen: Sequence[Landscape]) -> None:
    """Fill the measures of those that lack them, and the correlations that involve any."""
    with reading(path) as db:
        done = db.column("select landscape_id from stored_measures")
    pending = [each for each in chosen if each.landscape_id not in done]
    if pending:
        with progress_bar("Analyzing", sum(each.n_subsets for each in pending)) as advance:
            for landscape in pending:
                analyze_landscape(path, landscape)
                advance(landscape.n_subsets)
    for dataset in dict.fromkeys(each.dataset for each in chosen):
        _correlate(path, dataset)


def analyze_landscape(path: Path, landscape: Landscape) -> None:
    from fsl_duck.landscape.analysis import analyze_arrays

    with reading(path, memory_limit=_SQL_MEMORY) as db:
        fitness = landscapes.read_fitness(db, landscape)
        sql_measures, sql_tables, plateau = live_measures(db, landscape)
    empty = fitness[1:].min() if landscape.empty_fitness is None else landscape.empty_fitness
    with announce_compiling("the hill climber"):
        measures, tables = analyze_arrays(fitness, plateau, landscape.feature_names, empty)
    tables["stored_measures"] = pd.DataFrame([measures | sql_measures], dtype=float)
    with writing(path) as db:
        landscapes.replace_results(db, landscape, tables | sql_tables)


def _correlate(path: Path, dataset: str) -> None:
    with reading(path) as db:
        finished = landscapes.finished_landscapes(db, [dataset])
        done = db.rows("select landscape_id, other_digest from stored_correlations")

        @cache
        def ranks(place: int) -> np.ndarray:
            landscape = finished[place]
            return mid_ranks(landscapes.read_fitness(db, landscape)[landscape.masks.start :])

        # Ordered by digest, a pair is stored the same way round in every file.
        finished.sort(key=lambda each: each.digest)
        found = [
            (a, b.digest, rank_correlation(ranks(i), ranks(j)))
            for (i, a), (j, b) in combinations(enumerate(finished), 2)
            if _are_comparable(a, b) and (a.landscape_id, b.digest) not in done
        ]
    if found:
        with writing(path) as db:
            for landscape, other, spearman in found:
                rows = {"stored_correlations": pd.DataFrame({"spearman": [spearman]}, dtype=float)}
                landscapes.replace_results(db, landscape, rows, other_digest=other)


def _are_comparable(a: Landscape, b: Landscape) -> bool:
    """Models are compared on the same features and folds; a filter has no folds."""
    folds = {a.folds_digest, b.folds_digest} - {None}
    return a.layout_digest == b.layout_digest and len(folds) <= 1
