"""Measuring finished landscapes, one at a time."""

from collections.abc import Sequence
from functools import cache
from itertools import combinations
from pathlib import Path

import numpy as np
import pandas as pd

from fsl_duck.errors import FslDuckError
from fsl_duck.landscape.ranking import mid_ranks, rank_correlation
from fsl_duck.progress import announce_compiling, progress_bar
from fsl_duck.warehouse import landscapes, ledger, measures
from fsl_duck.warehouse.connection import reading, writing
from fsl_duck.warehouse.landscapes import Landscape

# Past this DuckDB spills to disk, which keeps 24 features within 8 GB.
_SQL_MEMORY = "4GB"


def analyze(path: Path, chosen: Sequence[Landscape]) -> None:
    """Fill the measures of those that lack them, and the correlations that involve any.

    A bounded landscape lacks neighbors, so it has none of these.
    """
    chosen = _complete(chosen)
    with reading(path) as db:
        done = measures.analyzed_ids(db)
    pending = [each for each in chosen if each.landscape_id not in done]
    if pending:
        with progress_bar("Analyzing", sum(each.n_subsets for each in pending)) as advance:
            for landscape in pending:
                analyze_landscape(path, landscape)
                advance(landscape.n_subsets)
    for dataset in dict.fromkeys(each.dataset for each in chosen):
        _correlate(path, dataset)


def _complete(found: Sequence[Landscape]) -> list[Landscape]:
    return [each for each in found if each.max_features is None]


def analyze_landscape(path: Path, landscape: Landscape) -> None:
    from fsl_duck.landscape.analysis import analyze_arrays
    from fsl_duck.landscape.network import MAX_EDGES, TooManyEdgesError

    stored = "Its scores are stored, and `fsl-duck best` lists the fittest."
    try:
        with reading(path, memory_limit=_SQL_MEMORY) as db:
            fitness = ledger.read_fitness(db, landscape)
            sql_measures, tables, plateau = measures.live_measures(db, landscape)
        empty = fitness[1:].min() if landscape.empty_fitness is None else landscape.empty_fitness
        with announce_compiling("the hill climber"):
            found = analyze_arrays(fitness, plateau, landscape.feature_names, empty)
        tables["stored_measures"] = pd.DataFrame([found.measures | sql_measures], dtype=float)
        with writing(path) as db:
            measures.store_analysis(db, landscape, found.tables | tables, found.edges)
    except TooManyEdgesError:
        raise FslDuckError(
            f"{landscape.title} is too rugged to analyze: its network of local optima has more "
            f"than {MAX_EDGES:,} edges. {stored} The views neutrality, ruggedness and fdc work too."
        ) from None
    except MemoryError as error:
        raise FslDuckError(
            f"There is not enough memory to analyze {landscape.title}, which can take 8 GB at 24 "
            f"features. {stored} Free some memory, or move the file, and run: fsl-duck analyze"
        ) from error


def _correlate(path: Path, dataset: str) -> None:
    with reading(path) as db:
        finished = _complete(landscapes.finished_landscapes(db, [dataset]))
        done = measures.correlated_pairs(db)

        @cache
        def ranks(place: int) -> np.ndarray:
            landscape = finished[place]
            return mid_ranks(ledger.read_fitness(db, landscape)[landscape.space.ranks.start :])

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
