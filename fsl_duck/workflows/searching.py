"""Replaying searches on stored landscapes."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path

import pandas as pd

from fsl_duck.data.table import Table
from fsl_duck.errors import FslDuckError, unknown
from fsl_duck.progress import say
from fsl_duck.scoring.scorer import Scorer
from fsl_duck.search.names import ALGORITHMS
from fsl_duck.search.objective import ModelObjective, Objective, RankedObjective
from fsl_duck.search.replay import replay, success_probability
from fsl_duck.search.sequential import forward
from fsl_duck.warehouse import landscapes, ledger
from fsl_duck.warehouse.connection import Connection, reading, writing
from fsl_duck.warehouse.datasets import has_cells, read_dataset
from fsl_duck.warehouse.landscapes import Landscape
from fsl_duck.workflows.jobs import stored_scorer

DEFAULT_ALGORITHMS = ("sfs-forward", "sfs-backward", "ga")


def search(
    path: Path,
    chosen: Sequence[Landscape],
    algorithms: Sequence[str],
    runs: int = 31,
    seed: int = 0,
    replace: bool = False,
    scorers: Mapping[str, Scorer] | None = None,
) -> None:
    """Replay each algorithm on each landscape, unless these very runs are stored.

    Stored runs of another number or seed give way only if `replace` is true. `scorers`, by
    digest, score the subsets that a landscape does not keep.
    """
    algorithms = ALGORITHMS if "all" in algorithms else algorithms or DEFAULT_ALGORITHMS
    for algorithm in algorithms:
        if algorithm not in ALGORITHMS:
            raise unknown("algorithm", algorithm, [*ALGORITHMS, "all"])
    if runs < 1:
        raise FslDuckError(f"--runs is {runs}. Give 1 or more.")
    for landscape in chosen:
        if landscape.max_features is not None:
            _select_forward(path, landscape, (scorers or {}).get(landscape.digest))
            continue
        with reading(path) as db:
            query = "select algorithm, n_runs, seed from stored_searches where landscape_id = ?"
            stored = db.rows(query, landscape.landscape_id)
            done = [row[0] for row in stored if row[1:] == (runs, seed) or not replace]
            pending = [algorithm for algorithm in algorithms if algorithm not in done]
            if not pending:
                continue
            fitness = ledger.read_fitness(db, landscape)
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


def _select_forward(path: Path, landscape: Landscape, scorer: Scorer | None) -> None:
    """Store the one search that stays within a bounded landscape: forward selection."""
    objective: Objective
    with reading(path) as db:
        if landscapes.count_rows(db, "stored_searches", landscape):
            return
        best = landscapes.best_fitness(db, landscape)
        if not landscape.n_best_kept:
            objective = RankedObjective(ledger.read_fitness(db, landscape), landscape.space)
        elif scorer := scorer or stored_scorer(db, landscape):
            objective = ModelObjective(scorer)
        else:
            say(f"{landscape.title}: no search. It keeps only its best, and lacks rows or a model.")
            return
    found = forward(objective, landscape.space.max_features).best
    seen = list(objective.scored.values())
    row = {
        "run": 0,
        "final_mask": found.mask if landscape.best_mask is not None else None,
        "final_fitness": found.fitness,
        "evaluations": len(seen),
        "evaluations_to_best": seen.index(best) + 1 if best in seen else None,
        "success": best in seen,
    }
    tables = {
        "stored_runs": pd.DataFrame([row]),
        "stored_searches": pd.DataFrame({"seed": [0], "n_runs": [1]}),
    }
    with writing(path) as db:
        landscapes.replace_results(db, landscape, tables, algorithm="sfs-forward")


def _feature_table(db: Connection, landscape: Landscape) -> Table | None:
    """Return the rows and classes with one column a bit, where the warehouse can give that."""
    if not has_cells(db, landscape.dataset) or json.loads(landscape.protocol).get("bundles"):
        return None
    table = read_dataset(db, landscape.dataset).table
    columns = [table.position(name) for name in landscape.feature_names]
    return table.take_columns(columns) if table.classes else None
