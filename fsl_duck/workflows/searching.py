"""Replaying searches on stored landscapes."""

import json
from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from fsl_duck.data.table import Table
from fsl_duck.errors import FslDuckError, unknown
from fsl_duck.progress import say
from fsl_duck.search.names import ALGORITHMS
from fsl_duck.search.replay import replay, success_probability
from fsl_duck.warehouse import landscapes
from fsl_duck.warehouse.connection import Connection, reading, writing
from fsl_duck.warehouse.datasets import has_cells, read_dataset
from fsl_duck.warehouse.landscapes import Landscape

DEFAULT_ALGORITHMS = ("sfs-forward", "sfs-backward", "ga")


def search(
    path: Path,
    chosen: Sequence[Landscape],
    algorithms: Sequence[str],
    runs: int = 31,
    seed: int = 0,
    replace: bool = True,
) -> None:
    """Replay each algorithm on each landscape, unless these very runs are stored.

    Stored runs of another number or seed give way only if `replace` is true.
    """
    algorithms = ALGORITHMS if "all" in algorithms else algorithms or DEFAULT_ALGORITHMS
    for algorithm in algorithms:
        if algorithm not in ALGORITHMS:
            raise unknown("algorithm", algorithm, [*ALGORITHMS, "all"])
    if runs < 1:
        raise FslDuckError(f"--runs is {runs}. Give 1 or more.")
    for landscape in chosen:
        with reading(path) as db:
            query = "select algorithm, n_runs, seed from stored_searches where landscape_id = ?"
            stored = db.rows(query, landscape.landscape_id)
            done = [row[0] for row in stored if row[1:] == (runs, seed) or not replace]
            pending = [algorithm for algorithm in algorithms if algorithm not in done]
            if not pending:
                continue
            fitness = landscapes.read_fitness(db, landscape)
            table = _feature_table(db, landscape) if {"ss", "pgss"} & set(pending) else None
        if table is None and "pgss" in pending:
            pending.remove("pgss")
            say(f"{landscape.title}: pgss skipped. It needs raw rows, classes, a column a feature.")
        results = {
            algorithm: {
                "stored_runs": replay(fitness, algorithm, runs, seed, table),
                "stored_searches": pd.DataFrame(
                    [(seed, runs, success_probability(fitness, algorithm))],
                    columns=["seed", "n_runs", "success_probability"],
                ),
            }
            for algorithm in pending
        }
        with writing(path) as db:
            for algorithm, tables in results.items():
                landscapes.replace_results(db, landscape, tables, algorithm=algorithm)


def _feature_table(db: Connection, landscape: Landscape) -> Table | None:
    """Return the rows and classes with one column a bit, where the warehouse can give that."""
    if not has_cells(db, landscape.dataset) or json.loads(landscape.protocol).get("bundles"):
        return None
    table = read_dataset(db, landscape.dataset).table
    columns = [table.position(name) for name in landscape.feature_names]
    return table.take_columns(columns) if table.classes else None
